"""Show findings. `causes` groups them once, for the `screen`, the `page` and `saving`."""

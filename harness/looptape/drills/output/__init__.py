"""Show findings. `causes` groups them once, for the `screen`, the JSON and the `page`, which draws a `timeline`."""

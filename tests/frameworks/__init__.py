"""The examples of docs/frameworks.md. `make test-frameworks` installs what they need, and runs them."""

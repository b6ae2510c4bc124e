"""`python -m looptape` is the `looptape` command."""

from looptape.cli import main

if __name__ == "__main__":
    main(prog_name="looptape")

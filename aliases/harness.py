"""`harness` is looptape's old import name. A module of the user's with this name wins."""

if __name__ == "__main__":
    from looptape.harness.old_names import run_as_main

    run_as_main("harness", __file__)
else:
    from looptape.harness.old_names import resolve

    resolve(__name__, __file__)

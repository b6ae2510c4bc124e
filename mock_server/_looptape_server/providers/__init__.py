"""What is true of each provider, and of each of its APIs.

A provider is one folder, which fills in the classes of `interface`. `registry` lists its APIs, and is the only module
that imports it: the rest of looptape asks the registry. The other modules here are what several providers share.
"""

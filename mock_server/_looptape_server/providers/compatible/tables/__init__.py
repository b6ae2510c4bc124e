"""One module for each server, with its `TABLE`. They are found by looking in this folder."""

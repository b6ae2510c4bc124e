"""Explain to a person what went wrong.

`failure` writes the report, from a `transcript` of the calls and an `excerpt` of the request around each problem.
"""

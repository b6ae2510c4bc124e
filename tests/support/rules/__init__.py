"""Requests that break each rule, and the page of the manual that lists the rules."""

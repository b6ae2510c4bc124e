"""Drive a program as its users do.

A `command` is played on a `stage`: one server, one port for the probe, and a fork server or a service. Each user has a
`chat` there, which starts `processes` and knows when a turn is over. In pytest, a `function` takes the place of these.
What is `inside` runs in the user's own interpreter.
"""

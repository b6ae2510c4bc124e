"""Find loop bugs with no assertion written: run the program while its provider, its tools and its users misbehave.

    plan -> run -> trace -> checks -> findings -> shrink -> baseline -> output

A `plan` is a few strikes from the catalogue in `faults`, each with its place. The `runner` first learns a `script` from
a plain run. It then gives each plan a `run`, in which the `director` chooses each reply as its request arrives, and one
of the `targets` drives the program: a command, a service or a test. What happened is a `trace`. The `checks` are pure
functions of that, and follow the model's words through it by their `marks`. The command and pytest share all of this.
"""

"""Write a first script from what a program asks for.

The `drafter` answers each request at once, and never with a call of the user's tools, so that none runs. `script` then
puts a call of each offered tool before the answer that the program took. The command and pytest share both.
"""

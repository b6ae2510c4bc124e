"""Lead this process's calls to the open tapes, and stop those that would leave for a provider.

The `Interceptor` holds all the state: which tapes are open, and whether an `offline_run` of tests is. It points the
`environment` at the innermost tape. `patches` asks it about each request from inside the HTTP libraries, and it tells a
model call from other traffic by `destinations`. Such a call takes a detour to the test's tape, or is stopped.
"""

from looptape.intercept.interceptor import Interceptor

__all__ = ["INTERCEPTOR"]

INTERCEPTOR = Interceptor()
"""There is one, since the environment and the HTTP libraries belong to the whole process."""

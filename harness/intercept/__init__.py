"""Lead this process's calls to the open tapes, and stop those that would leave for a provider.

The `Interceptor` holds all the state: which tapes are open, and what was changed for them. It points the `environment`
at the innermost tape, and decides which requests may go out. `patches` asks it from inside the HTTP libraries.
"""

from looptape.harness.intercept.interceptor import Interceptor

__all__ = ["INTERCEPTOR"]

INTERCEPTOR = Interceptor()
"""There is one, since the environment and the HTTP libraries belong to the whole process."""

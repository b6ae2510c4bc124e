from looptape.loop import *  # noqa: F403

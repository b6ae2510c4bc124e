from looptape.mock_server import *  # noqa: F403

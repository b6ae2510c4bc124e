"""The category of looptape's warnings. It stands alone, since pytest imports it to read a project's filters."""


class LooptapeWarning(UserWarning):
    """Something that the real API accepts, but that is likely a bug."""

    __module__ = "looptape"

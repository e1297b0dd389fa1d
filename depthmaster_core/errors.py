"""The one exception that means "your input or set-up is wrong", as opposed to a bug."""


class DepthMasterError(Exception):
    """A fault that the user can cure. The message gives the cause and the cure."""

"""The one exception for problems that the user can fix."""


class UserError(ValueError):
    """A mistake in the user's files or settings. Programs print it without a traceback."""

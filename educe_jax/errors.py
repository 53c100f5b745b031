"""The one exception for problems that the user can fix."""


class UserError(ValueError):
    """A mistake in the user's files or settings. Programs print it without a traceback."""


def require_readable(version: int, newest: int, what: str) -> None:
    if version > newest:
        raise UserError(
            f"{what} has format {version}, from a newer release; this one reads up to format "
            f"{newest}. Upgrade educe_jax."
        )

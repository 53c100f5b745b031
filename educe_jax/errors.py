"""The one exception for problems that the user can fix."""

import os

_computing_process: int | None = None


class UserError(ValueError):
    """A mistake in the user's files or settings. Programs print it without a traceback.

    >>> EduceClassifier(concepts=0).fit(texts, labels)
    UserError: --concepts must be at least 1 and finite, but is 0.
    """


def require_readable(version: int, newest: int, what: str) -> None:
    if version > newest:
        raise UserError(
            f"{what} has format {version}, from a newer release; this one reads up to format "
            f"{newest}. Upgrade educe_jax."
        )


def require_unforked() -> None:
    """Call it before JAX computes. A process forked after that lacks JAX's threads, and hangs."""
    global _computing_process
    _computing_process = _computing_process or os.getpid()
    if _computing_process != os.getpid():
        raise UserError(
            "This process was forked from one that had already used a model, and JAX would hang "
            'in it. Start workers with spawn instead: multiprocessing.get_context("spawn").'
        )

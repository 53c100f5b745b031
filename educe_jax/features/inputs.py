"""What a reader makes of the training inputs."""

import logging
from typing import Any, NamedTuple

from educe_jax.config.settings import Settings

logger = logging.getLogger(__name__)


class TrainingInputs(NamedTuple):
    reader: Any  # A `Reader` of the model's own kind,
    encoded: Any  # and the inputs as its kind of `Encoded`.
    settings: Settings  # With those of the reader resolved.
    facts: dict[str, Any]  # For metrics.json.
    hashes: dict[str, str]  # Of nothing whose rounding differs between machines.


def warn_of_cuts(cut: int, total: int, split: str) -> None:
    if cut:
        message = "%d of %d %s texts were cut at a length limit: --max_words, or the encoder's."
        logger.warning(message, cut, total, split)

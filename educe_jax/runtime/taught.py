"""Reads a file for a saved model as that model was taught to, unless a flag says otherwise."""

import dataclasses
import logging
from typing import Any, TypeVar

from educe_jax.data.tables.reading import TableOptions
from educe_jax.runtime.predictor import Predictor

logger = logging.getLogger(__name__)

AnyTable = TypeVar("AnyTable", bound=TableOptions)


def for_file(predictor: Predictor, flags: AnyTable) -> tuple[Predictor, AnyTable]:
    """The model to run, and how to read its file. A saved copy keeps what it was taught."""
    taught = predictor.settings
    if taught.reads_photos:
        return predictor, flags
    if flags.quoted_replies:
        reader: Any = predictor.reader
        drops_quoted = flags.quoted_replies == "drop"
        tokenizer = dataclasses.replace(reader.tokenizer, drops_quoted=drops_quoted)
        reader = dataclasses.replace(reader, tokenizer=tokenizer)
        predictor = dataclasses.replace(predictor, reader=reader)
    elif taught.quoted_replies:
        logger.info("Reading with --quoted_replies=%s, as in training.", taught.quoted_replies)
    replies = flags.quoted_replies or taught.quoted_replies
    return predictor, dataclasses.replace(
        flags, taught_column=taught.text_column, quoted_replies=replies
    )

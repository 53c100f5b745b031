"""Turns a prototype model into one that runs without JAX, and checks that they agree."""

import dataclasses
import logging
import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from educe_jax.data import sources
from educe_jax.data.examples import Corpus
from educe_jax.errors import UserError
from educe_jax.features.sentences import graph
from educe_jax.files import storage
from educe_jax.prototypes import leanings
from educe_jax.runtime import explanations
from educe_jax.runtime.encoder import exported
from educe_jax.runtime.encoder.exported import ExportedEncoder
from educe_jax.runtime.predictor import Predictor
from educe_jax.training import workdir
from educe_jax.workflows import corrected_runs, editing

logger = logging.getLogger(__name__)

FEWEST_FOR_INT8 = 300  # Among fewer texts, even no change at all does not show that 99% stay.
_MOST_TEXTS = 2_000
_SAME_VALUE = 0.1  # Of the values' spread. For ratings it is 0.1 before the sigmoid.


class Agreement(NamedTuple):
    """The shares of the texts for which each is the same in the export and in its source."""

    predictions: float
    reasons: float
    flags: float

    @property
    def passes(self) -> bool:
        return all(share >= floor for share, floor in zip(self, REQUIRED, strict=True))

    def __str__(self) -> str:
        return (
            f"{self.predictions:.1%} get the same prediction, {self.reasons:.1%} the same "
            f"reasons, and {self.flags:.1%} the same flags"
        )


REQUIRED = Agreement(0.99, 0.97, 0.99)


def export(predictor: Predictor, is_int8: bool) -> Predictor:
    source = editing.editable(predictor, "can be exported")
    encoder = source.reader.encoder
    table_only = dataclasses.replace(
        encoder.model, tensors={"table": encoder.model.tensors["table"]}
    )
    examples = [text for note in source.notes for text in note["examples"]] if is_int8 else []
    built = graph.build(encoder.model, encoder.unpooled, encoder.pieces_of(examples))
    light = ExportedEncoder(table_only, built, exported.requirements())
    reader = dataclasses.replace(source.reader, encoder=light)
    params = {name: part for name, part in source.params.items() if name != "unseen"}
    return dataclasses.replace(source, reader=reader, params=params)


def held_out_texts(model_dir: str, given: Sequence[str]) -> list[str]:
    """A sample of the given texts or, failing those, of the held-out rows of the model's run.

    Blank texts, copies and known training texts are left out, since they agree too easily.
    """
    corpus = _corpus_of_run(model_dir)
    trained = set(corpus.train.inputs if corpus else ())
    texts = [text for text in given if text.strip() and text not in trained]
    if corpus and not texts:
        texts = [text for part in corpus.held_out().values() for text in part.inputs]
    distinct = list(dict.fromkeys(texts))
    return random.Random(0).sample(distinct, min(len(distinct), _MOST_TEXTS))


def compared(
    source: Predictor, texts: Sequence[str], precisions: Sequence[str]
) -> Iterator[tuple[str, Predictor, Agreement]]:
    """An export in each precision, until one passes."""
    model = editing.editable(source, "can be exported")
    # If the final leanings learnt from these texts, only the blind ones meet them as new.
    is_learnt = leanings.are_known(model.unseen, model.reader.cut(texts).texts).mean() > 0.9

    def records(tried: Predictor) -> list[explanations.Record]:
        return explanations.explain(_flagging(tried.for_validation if is_learnt else tried), texts)

    expected = records(source)
    for precision in precisions:
        exported = export(source, precision == "int8")
        found = agreement(source, expected, records(exported))
        yield precision, exported, found
        if found.passes:
            return


def agreement(
    source: Predictor, expected: Sequence[explanations.Record], found: Sequence[explanations.Record]
) -> Agreement:
    def same(first: explanations.Record, second: explanations.Record) -> tuple[bool, bool, bool]:
        if source.task.has_labels:
            prediction = first["prediction"] == second["prediction"]
        else:
            moves = [first["logits"][label] - second["logits"][label] for label in source.labels]
            prediction = bool((np.abs(moves) < _SAME_VALUE * source.scale).all())
        flags = all(first.get(flag) == second.get(flag) for flag in explanations.FLAGS)
        return prediction, _reasons(first) == _reasons(second), flags

    return Agreement(*np.mean(list(map(same, expected, found)), 0).tolist())


def _reasons(record: explanations.Record) -> set[tuple[int, int, int]]:
    return {(place["id"], place["start"], place["end"]) for place in explanations.places_of(record)}


def _flagging(predictor: Predictor) -> Predictor:
    """A target accuracy can be set after the export, so a model without one is tried with one."""
    if predictor.review is None or predictor.marks_for_review:
        return predictor
    target = (1 + predictor.review.is_right.mean()) / 2  # Which halves its errors.
    return predictor.with_target(target)


def _corpus_of_run(model_dir: str) -> Corpus | None:
    run = storage.followed(storage.absolute(model_dir)).parent
    if not (run / workdir.METRICS_FILE).is_file():
        return None
    try:
        return corrected_runs.Finished.open(str(run), sources.DataOptions()).corpus
    except UserError as error:
        logger.warning("The rows of the run in %s cannot be read again. %s", run, error)
        return None

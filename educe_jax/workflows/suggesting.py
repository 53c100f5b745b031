"""Chooses the texts that are most worth labelling next."""

import heapq
import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from educe_jax.data.tables.columns import fold
from educe_jax.errors import UserError
from educe_jax.report.escaping import spreadsheet_text
from educe_jax.runtime import deferred
from educe_jax.runtime.encoded import unit
from educe_jax.runtime.novelty import Vectors
from educe_jax.runtime.predictor import Predictor
from educe_jax.tasks import Logits

logger = logging.getLogger(__name__)

Rows = Int[np.ndarray, " rows"]

_MOST_READ = 20_000  # Of more texts, a random sample is encoded.
_MOST_COMPARED = 8_000  # Their cosines with each other take 256 MB.
_UNSURE_PER_ROW = 10  # Chosen on held-out training rows of Banking77, where 3 and 5 did worse.


class Suggestion(NamedTuple):
    """A text to label: its position among those given, from 0, and the model's answer, if any."""

    row: int
    text: str
    guess: Any = None


def choose(
    texts: Sequence[str],
    count: int,
    model: Predictor | None = None,
    labelled: Sequence[str] = (),
    seed: int = 0,
    encoder: str | None = None,
) -> list[Suggestion]:
    """The most useful first. None is blank, a repeat, or among the `labelled` texts."""
    if count < 1:
        raise UserError(f"--rows must be at least 1, but is {count}.")
    rng = np.random.default_rng(seed)
    rows = rng.permutation(_new_rows(texts, labelled))[: max(_MOST_READ, 2 * count)]
    candidates = [texts[row] for row in rows]
    if not candidates:
        raise UserError("There is no text to label: each is blank, or has a label already.")
    known = [labelled[at] for at in rng.permutation(len(labelled))[:_MOST_COMPARED]]
    if model:
        chosen, guesses = _unsure(model, candidates, known, count)
    else:
        chosen, guesses = _typical(candidates, known, count, encoder), [None] * len(rows)
    if not len(chosen):
        raise UserError("There is no text to label: the model was trained on them all.")
    if len(chosen) < count:
        logger.warning("%d rows were asked for, but only %d texts are new.", count, len(chosen))
    return [Suggestion(int(rows[at]), candidates[at], guesses[at]) for at in chosen]


def representatives(vectors: Vectors, known: Vectors, count: int) -> Rows:
    """Greedy facility location: each choice most raises sum_i max_j cos(i, j) over chosen j.

    The `known` vectors count as chosen. Past `_MOST_COMPARED`, rows keep their order.
    """
    compared = vectors[:_MOST_COMPARED]
    covered = (compared @ known.T).max(1, initial=0)
    cosines = compared @ compared.T
    # A row's gain only falls, so one that still leads after an update is the best.
    queue, chosen = [(-np.inf, row) for row in range(len(compared))], list[int]()
    while queue and len(chosen) < count:
        _, row = heapq.heappop(queue)
        gain = float((cosines[row] - covered).clip(0).sum())
        if queue and gain < -queue[0][0]:
            heapq.heappush(queue, (-gain, row))
        else:
            chosen.append(row)
            covered = np.maximum(covered, cosines[row])
    return np.array([*chosen, *range(len(compared), len(vectors))], int)[:count]


def _new_rows(texts: Sequence[str], labelled: Sequence[str]) -> list[int]:
    first_rows: dict[str, int] = {}
    for row, text in enumerate(texts):
        first_rows.setdefault(fold(text), row)
    taken = {"", *map(fold, labelled)}
    return [row for text, row in first_rows.items() if text not in taken]


def _typical(texts: list[str], known: list[str], count: int, encoder: str | None) -> Rows:
    embed = deferred.load("prototypes.topics.unlabelled:embed")
    vectors = embed([*texts, *known], encoder)
    return representatives(vectors[: len(texts)], vectors[len(texts) :], count)


def _unsure(
    model: Predictor, texts: list[str], known: list[str], count: int
) -> tuple[Rows, list[Any]]:
    """Representatives of the least sure texts, and the model's answer to every text."""
    if model.settings.reads_photos:
        raise UserError("This model reads photos, and only texts can be suggested.")
    encoded = model.reader.encode([*texts, *known])
    logits = model.decide(encoded).logits[: len(texts)]
    means = model.reader.pretrained(encoded).means()
    centre = model.novelty.centre if model.novelty else means.mean(0)
    vectors, covering = np.split(unit(means - centre), [len(texts)])
    rows = np.argsort(_margins(model, logits), kind="stable")
    # A text such as "@support ..." came back from an earlier sheet with an apostrophe before it.
    is_learnt = model.was_trained_on(texts) | model.was_trained_on([*map(spreadsheet_text, texts)])
    rows = rows[~is_learnt[rows]]
    if model.novelty:
        rows = rows[~model.novelty.is_copy(means[rows])]
        covering = np.vstack([covering, model.novelty.known])
    # A text with nothing to read is the least sure of all, yet its label would teach nothing.
    is_readable = means[rows].any(1)
    rows = np.r_[rows[is_readable], rows[~is_readable]]
    if model.task.has_labels:
        rows = rows[: _UNSURE_PER_ROW * count]
    return rows[representatives(vectors[rows], covering, count)], model.predictions(logits)


def _margins(model: Predictor, logits: Logits) -> Float[np.ndarray, " texts"]:
    """How near each answer is to being another. A value has no margin, so only variety counts."""
    if model.task.is_exclusive:
        second, first = np.sort(model.task.link(logits))[:, -2:].T
        return first - second
    if model.task.has_labels:
        return np.abs(logits - model.thresholds).min(1)
    return np.zeros(len(logits))

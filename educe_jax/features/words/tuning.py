"""Tunes fixed word vectors to a task, by appending each word's score for each label.

The scores are those of a ridge regression over the words of a text. A word's score is a linear
function of its vector plus a weight of its own, so a word never seen in training has one too.
"""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from jaxtyping import Bool, Float
from scipy import sparse
from scipy.sparse import linalg

from educe_jax.data import copies, splits
from educe_jax.features.words.vectors import NORM, Covered, Table, WordVectors
from educe_jax.runtime.encoded import Encoded
from educe_jax.tasks import Targets

FOLDS = 5
MAX_SCORED_WORDS = 200_000
FILES = _SCORES_FILE, _WORDS_FILE = "scores.safetensors", "scored_words.json"
_SAMPLE = 8_000
_ITERATIONS = 16
_PENALTIES = (30.0, 10.0, 3.0, 1.0, 0.3)

PerWord = Float[np.ndarray, "words labels"]


class Scores(NamedTuple):
    own: PerWord
    slope: Float[np.ndarray, "dimension labels"]

    def of(self, vectors: Table, rows: np.ndarray | slice = slice(None)) -> PerWord:
        return self.own[rows] + vectors.astype(np.float32, copy=False) @ self.slope


@dataclasses.dataclass(frozen=True, eq=False)
class TunedVectors:
    """Row 0 of `scores.own` is zero, and serves every word that `rows` lacks."""

    pretrained: WordVectors
    rows: Mapping[str, int]
    scores: Scores
    scale: float  # Of the pretrained part. A smaller one is learnt more slowly, so overfits less.

    @property
    def dimension(self) -> int:
        return sum(self.scores.slope.shape)

    def lookup(self, words: Sequence[str]) -> tuple[Table, Covered]:
        vectors, covered = self.pretrained.lookup(words)
        rows = np.array([self.rows.get(word, 0) for word in words], int)
        return np.hstack([self.scale * vectors, self.scores.of(vectors, rows)]), covered

    def save(self, folder: Path) -> None:
        self.pretrained.save(folder)
        (folder / _SCORES_FILE).write_bytes(safetensors.numpy.save(self.scores._asdict()))
        (folder / _WORDS_FILE).write_text(json.dumps(list(self.rows)))

    @classmethod
    def restore(cls, pretrained: WordVectors, folder: Path, scale: float) -> "TunedVectors":
        words = json.loads((folder / _WORDS_FILE).read_bytes())
        scores = Scores(**safetensors.numpy.load_file(folder / _SCORES_FILE))
        return cls(pretrained, _numbered(words), scores, scale)


def tune(
    vectors: WordVectors,
    vocabulary: Sequence[str],
    train: Encoded,
    targets: Targets,
    scale: float,
    group: copies.Groups | None = None,
) -> tuple[TunedVectors, Encoded]:
    """Returns the tuned vectors, and the training texts with scores fitted on other folds only.

    Scores that had seen a text's label would look better in training than they ever are later,
    and the model would learn to trust nothing else. So the texts of a `group` share a fold.
    """
    counts, table = _weighted_counts(train), train.table.astype(np.float32)
    values = ((targets - targets.mean(0)) / _nonzero(targets.std(0))).astype(np.float32)
    group = np.arange(len(train)) if group is None else group
    fold = splits.folds_of(group, FOLDS)
    # The best penalty is the ratio of noise to signal, which a sample shows as well as all texts.
    sample = np.random.default_rng(0).permutation(len(train))[:_SAMPLE]
    is_scored = copies.in_order_of_appearance(group[sample]) % FOLDS == 0
    penalty = _best_penalty(counts[sample], table, values[sample], is_scored)
    full = ridge(counts, table, values, penalty)
    frequency = np.bincount(train.ids, minlength=len(table))
    # Together, a word's scores are about as long as its vector.
    mean_square = frequency @ full.of(table) ** 2 / len(train.ids)
    unit = (_nonzero(np.sqrt(mean_square * len(mean_square))) / NORM).astype(np.float32)

    ids, blocks = np.zeros_like(train.ids), [np.zeros((1, table.shape[1] + len(unit)), np.float16)]
    fold_of_word = np.repeat(fold.astype(np.int8), train.lengths)
    for held in np.unique(fold):
        others = ridge(counts[fold != held], table, values[fold != held], penalty)
        inside = fold_of_word == held
        used = np.bincount(train.ids[inside], minlength=len(table)) > 0
        ids[inside] = (np.cumsum(used) - 1 + sum(map(len, blocks)))[train.ids[inside]]
        scores = others.of(table[used], used) / unit
        blocks.append(np.hstack([scale * table[used], scores], dtype=np.float16))

    kept = np.sort(np.argsort(-frequency[1:], kind="stable")[:MAX_SCORED_WORDS])
    saved = Scores((full.own[np.r_[0, kept + 1]] / unit).astype(np.float16), full.slope / unit)
    return (
        TunedVectors(vectors, _numbered([vocabulary[row] for row in kept]), saved, scale),
        dataclasses.replace(train, table=np.concatenate(blocks), ids=ids),
    )


def ridge(counts: sparse.csr_array, table: Table, values: Targets, penalty: float) -> Scores:
    """Regresses `values` on TF-IDF weights and summed vectors, each of mean square norm 1."""
    texts, words = max(counts.shape[0], 1), len(table)
    idf = np.log((texts + 1) / ((counts > 0).sum(0) + 1), dtype=np.float32) + 1
    energy, mean_count = counts.power(2).sum(0), counts.sum(0) / np.float32(texts)
    sums = counts[:: texts // _SAMPLE + 1] @ table - mean_count @ table
    spread = sums.T @ sums / max(len(sums), 1)
    own_penalty = (penalty * _nonzero(energy @ idf**2 / texts) / idf**2)[:, None]
    slope_penalty = penalty * _nonzero(np.trace(spread))
    # Each block's own inverse cuts the conjugate gradient's iterations to about a third.
    own_inverse = 1 / (energy[:, None] + own_penalty)
    slope_inverse = np.linalg.inv(texts * spread + slope_penalty * np.eye(len(spread), dtype="f"))

    def unpacked(flat: np.ndarray) -> Scores:
        return Scores(*np.split(flat.reshape(-1, values.shape[1]), [words]))

    def pulled_back(residuals: Targets) -> Scores:
        by_word = counts.T @ (residuals - residuals.sum(0) / texts)
        return Scores(by_word, table.T @ by_word)

    def curvature(flat: np.ndarray) -> np.ndarray:
        scores = unpacked(flat)
        own, slope = pulled_back(counts @ scores.of(table))
        return np.vstack([own + own_penalty * scores.own, slope + slope_penalty * scores.slope])

    def precondition(flat: np.ndarray) -> np.ndarray:
        own, slope = unpacked(flat)
        return np.vstack([own_inverse * own, slope_inverse @ slope])

    goal = np.vstack(pulled_back(values)).ravel()
    system, inverse = (
        linalg.LinearOperator((len(goal),) * 2, function, dtype=np.float32)
        for function in (curvature, precondition)
    )
    return unpacked(linalg.cg(system, goal, M=inverse, maxiter=_ITERATIONS)[0])


def _best_penalty(
    counts: sparse.csr_array, table: Table, values: Targets, held: Bool[np.ndarray, " texts"]
) -> float:
    """Lowers the penalty until the error on a held-out fold stops falling by 1%."""
    used = np.unique(counts.indices)
    counts, table = counts[:, used], table[used]
    best, least, fitted = _PENALTIES[0], np.inf, counts[~held]
    for penalty in _PENALTIES:
        predicted = counts @ ridge(fitted, table, values[~held], penalty).of(table)
        error = np.mean((predicted - predicted.mean(0) - values)[held] ** 2)
        if error > 0.99 * least:
            break
        best, least = penalty, error
    return best


def _weighted_counts(encoded: Encoded) -> sparse.csr_array:
    """Texts by words. Dividing by the root of the length gives all texts a similar norm."""
    weights = np.repeat(np.maximum(encoded.lengths, 1).astype(np.float32) ** -0.5, encoded.lengths)
    counts = sparse.csr_array(
        (weights, encoded.ids.copy(), np.r_[encoded.offsets, len(encoded.ids)].astype(np.int32)),
        (len(encoded), len(encoded.table)),
    )
    counts.sum_duplicates()
    return counts


def _nonzero(values: np.ndarray) -> np.ndarray:
    return np.where(values > 0, values, 1)


def _numbered(words: Sequence[str]) -> dict[str, int]:
    return {word: row for row, word in enumerate(words, 1)}

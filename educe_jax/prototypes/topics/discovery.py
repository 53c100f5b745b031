"""Finds topics from the things that people name. A topic is a name and a few real examples.

Nouns that are used alike form a group, and the excerpts that hold them give its examples. Verdicts
that name no thing form one more. A mixed group joins the background, which stands for Other.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import stats
from scipy.cluster import hierarchy

from educe_jax.config.definitions import Topic
from educe_jax.config.models.prototypes import PrototypeConfig
from educe_jax.config.settings import MAX_CONCEPTS, Settings
from educe_jax.prototypes.topics import examples, nouns, view
from educe_jax.prototypes.topics.nouns import Phrase
from educe_jax.prototypes.topics.view import Vectors
from educe_jax.runtime.encoded import unit
from educe_jax.runtime.prototypes.parameters import Space, scalar
from educe_jax.runtime.prototypes.reader import ClauseReader, Clauses
from educe_jax.runtime.prototypes.sides import BLAME, PRAISE, Leanings, Sides

OVERALL = "Overall"

Rows = Int[np.ndarray, " rows"]


class Sample(NamedTuple):
    """Some training excerpts, no two alike, and their phrases."""

    rows: Rows  # Among all the excerpts.
    texts: list[str]
    vectors: Vectors
    phrases: list[Phrase]

    @classmethod
    def of(cls, clauses: Clauses, language: str, seed: int) -> "Sample":
        order = np.random.default_rng(seed).permutation(np.flatnonzero(clauses.ids))
        distinct = {clauses.texts[clauses.ids[row]]: row for row in order.tolist()}
        texts = list(distinct)[: PrototypeConfig.sampled_excerpts]
        rows = np.array([distinct[text] for text in texts])
        fewest = max(PrototypeConfig.fewest_texts, len(rows) // 1_000)
        phrases = nouns.phrases(texts, clauses.text_of_word()[rows], language, fewest)
        return cls(rows, texts, clauses.table[clauses.ids[rows]].astype(np.float32), phrases)


class _Group(NamedTuple):
    nouns: list[Phrase]  # The verdicts have none.
    rows: Rows


def find_topics(
    reader: ClauseReader, sample: Sample, sides: Sides, leanings: Leanings, settings: Settings
) -> tuple[Space, list[Topic]]:
    """The topics come commonest first. The `leanings` are those of the sample."""
    config, vectors = PrototypeConfig.of(settings), sample.vectors
    matrix = np.eye(vectors.shape[1], dtype=np.float32)
    if sides.are_scales and config.has("view"):
        matrix = view.without_tone(vectors, leanings)
    groups = _groups(reader, sample, matrix, sides, leanings, config)
    if not groups:
        return Space(matrix, 0 * vectors[:1], scalar(config.named_cosine)), []
    if config.has("view"):
        matrix = view.whitened(matrix, vectors, [group.rows for group in groups])
    seen = unit(vectors @ matrix)
    chosen = _examples(groups, sample, seen)
    centres = np.array([vectors[rows].mean(0) for rows in chosen])
    cosines = seen @ unit(centres @ matrix).T
    # A long passage is about several things, and so lies farther from any one of them.
    of_members = np.concatenate([cosines[group.rows, at] for at, group in enumerate(groups)])
    floor = np.clip(np.median(of_members), config.lowest_cosine, config.named_cosine)
    nearest = np.where(cosines.max(1) > floor, cosines.argmax(1), -1)
    topics, background = [], [0 * centres[0]]
    for at, (group, rows) in enumerate(zip(groups, chosen, strict=True)):
        if name := _name(group, sample, nearest == at):
            texts = dict.fromkeys(examples.redacted(sample.texts[row]) for row in rows)
            topics.append(Topic(name, tuple(texts), approved=False))
        else:
            background.append(centres[at])
    return Space(matrix, np.array(background), scalar(floor)), topics


def _groups(
    reader: ClauseReader,
    sample: Sample,
    matrix: view.View,
    sides: Sides,
    leanings: Leanings,
    config: PrototypeConfig,
) -> list[_Group]:
    seen, things, groups = unit(sample.vectors @ matrix), nouns.things(sample.phrases), []
    if sides.are_subjects:
        labels = np.eye(sides.labels)[leanings.argmax(1)]
        things = [noun for noun in things if _tells_the_label(noun, labels)]
    least = config.coherence_of_subjects if sides.are_subjects else config.least_coherence
    things = [noun for noun in things if _coherence(seen[noun.rows]) > least][: config.most_nouns]
    if sides.are_scales:
        anchors = unit(reader.vectors(PRAISE + BLAME) @ matrix)
        is_verdict = (seen @ anchors.T).max(1) > config.verdict_cosine
        things = [noun for noun in things if not _takes_a_side(noun, leanings, is_verdict)]
        groups.append(_Group([], np.setdiff1d(np.flatnonzero(is_verdict), _rows_of(things))))
    if things:
        words = reader.vectors([noun.written for noun in things]) @ matrix
        alike = config.link_cosine_of_subjects if sides.are_subjects else config.link_cosine
        linked = (
            _linked(things, seen, words, alike) if config.has("merging") else [[n] for n in things]
        )
        groups += [_Group(alike_nouns, _rows_of(alike_nouns)) for alike_nouns in linked]
    groups = [group for group in groups if len(group.rows) >= _fewest(len(seen))]
    return sorted(groups, key=lambda group: -len(group.rows))[: MAX_CONCEPTS // 4]


def _tells_the_label(noun: Phrase, labels: Float[np.ndarray, "rows labels"]) -> bool:
    """Where labels are subjects, a thing that comes up under all of them is no reason."""
    usual, with_noun = labels.mean(0), labels[noun.rows].mean(0)
    is_surer = stats.entropy(with_noun) < stats.entropy(usual) / 2
    return bool(is_surer or stats.entropy(with_noun, usual) > PrototypeConfig.least_information)


def _coherence(seen: Vectors) -> float:
    """The mean cosine among a noun's excerpts. Those of "way" have nothing in common."""
    total, count = seen.sum(0), len(seen)
    return float((total @ total - count) / (count * (count - 1)))


def _takes_a_side(noun: Phrase, tones: Leanings, is_verdict: Bool[np.ndarray, " rows"]) -> bool:
    """As "disappointment" does, which cannot name a topic that also holds praise."""
    share_for = ((tones[noun.rows].mean(1) > 0).sum() + 1) / (len(noun.rows) + 2)
    return bool(abs(share_for - 0.5) > 0.4 or is_verdict[noun.rows].mean() > 0.5)


def _linked(
    things: Sequence[Phrase], seen: Vectors, words: Vectors, alike: float
) -> list[list[Phrase]]:
    """Average linkage, on each noun's own vector and that of its neighbours.

    The neighbours are the nearest excerpts that lack the noun, and so hold its synonyms.
    """
    if len(things) == 1:
        return [list(things)]
    count, neighbours = int(np.clip(len(seen) // 100, 5, 30)), []
    for noun in things:
        cosines = seen @ seen[noun.rows].mean(0)
        cosines[noun.rows] = -np.inf
        neighbours.append(seen[np.argsort(-cosines)[:count]].mean(0))
    of_words = PrototypeConfig.word_weight * unit(words - words.mean(0))
    tree = hierarchy.linkage(np.hstack([unit(np.array(neighbours)), of_words]), "average", "cosine")
    group = hierarchy.fcluster(tree, 1 - alike, "distance")
    return [
        [things[at] for at in np.flatnonzero(group == one).tolist()] for one in np.unique(group)
    ]


def _rows_of(things: Sequence[Phrase]) -> Rows:
    return np.unique(np.concatenate([np.zeros(0, int), *(noun.rows for noun in things)]))


def _examples(groups: Sequence[_Group], sample: Sample, seen: Vectors) -> list[Rows]:
    """For each group, from the excerpts that are plainly about it and about little else."""
    means = np.array([seen[group.rows].mean(0) for group in groups])
    nearest, chosen = (seen @ unit(means).T).argmax(1), []
    subjects = np.bincount(np.concatenate([group.rows for group in groups]), minlength=len(seen))
    for at, (_, rows) in enumerate(groups):
        for is_plain in (nearest == at, subjects == 1):
            if is_plain[rows].sum() >= min(3 * PrototypeConfig.examples, len(rows) / 2):
                rows = rows[is_plain[rows]]
        texts = [sample.texts[row] for row in rows]
        chosen.append(rows[examples.pick(seen[rows], texts, PrototypeConfig.examples)])
    return chosen


def _name(group: _Group, sample: Sample, is_member: Bool[np.ndarray, " rows"]) -> str | None:
    """None for a mixed group, too few of whose excerpts say what its name would."""
    if is_member.sum() < _fewest(len(is_member)):
        return None
    if not group.nouns:
        return OVERALL
    name, is_covered = nouns.topic_name(group.nouns, sample.phrases, is_member)
    by_chance = is_covered[~is_member].mean() if (~is_member).any() else 0
    purity = is_covered[is_member].mean() - by_chance
    return name if purity >= PrototypeConfig.least_purity else None


def _fewest(excerpts: int) -> float:
    return max(PrototypeConfig.fewest_texts + 2, PrototypeConfig.least_share * excerpts)

"""Turns the texts of topics and corrections into the vectors that excerpts are compared with."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from educe_jax.config.definitions import Correction, Definitions, Topic, name_key
from educe_jax.config.models.prototypes import PrototypeConfig
from educe_jax.errors import UserError
from educe_jax.prototypes.topics.view import Vectors
from educe_jax.runtime.encoded import unit
from educe_jax.runtime.prototypes.parameters import Topics, scalar
from educe_jax.runtime.prototypes.predictor import PrototypePredictor
from educe_jax.runtime.prototypes.reader import Clauses

Aims = Int[np.ndarray, "corrections 2"]  # A topic and a side. -1 leaves one as it is.


class EncodedFile(NamedTuple):
    """A file's texts as the model reads them."""

    examples: Clauses
    owner: Int[np.ndarray, " examples"]  # The topic of each.
    corrected: Clauses
    aims: Aims

    @classmethod
    def of(cls, model: PrototypePredictor, file: Definitions) -> "EncodedFile":
        return cls(*_examples(model, file.topics), *_corrections(model, file))


def place(
    model: PrototypePredictor, file: Definitions, encoded: EncodedFile | None = None
) -> Topics:
    """Topics that offer every side, and have no concepts or floors yet. The file must list Other.

    A corrected excerpt also counts as an example of its topic, so that its paraphrases follow.
    """
    config, sides = PrototypeConfig.of(model.settings), model.sides
    examples, owner, corrected, aims = encoded or EncodedFile.of(model, file)
    centres = _centres(examples, owner, len(file.topics))
    vectors = corrected.table[corrected.ids].astype(np.float32)
    other = [topic.is_other for topic in file.topics].index(True)
    sizes = np.array([max(len(topic.examples), 1) for topic in file.topics])
    covered = covers(model.space.view, model.space.background, file.topics, centres)
    for (topic, _), vector in zip(aims, vectors, strict=True):
        if topic not in (-1, other):
            centres[topic] += vector * config.correction_weight / sizes[topic]
    shape = len(file.topics), len(sides.directions())
    return Topics(
        centres=centres,
        # A cluster gives way to a topic about the same thing.
        rivals=model.space.background * ~covered.any(1, keepdims=True) * config.has("background"),
        other=np.array([other], np.int32),
        offered=np.ones(shape, bool),
        owners=np.full(shape, -1, np.int32),
        ignored=np.array([topic.ignore for topic in file.topics]),
        # The latest correction comes first, and so wins.
        fixed=np.vstack([_completed(aims, vectors)[::-1], [-1, -1]]).astype(np.int32),
        fixed_vectors=np.pad(vectors[::-1], ((0, 1), (0, 0))),
        handicaps=_handicaps(file.topics) * ~covered.any(0),  # Unless a cluster bears it out.
        least_fit=model.space.floor * np.float32(config.topic_weight),
        leaning_weight=scalar(config.leaning_weight),
        rival_weight=scalar(config.rival_weight * sides.are_subjects),
        floors=np.array([0, -1], np.float32),
        typical=scalar(0),
        dilution=scalar(0),
    )


def _examples(model: PrototypePredictor, topics: Sequence[Topic]) -> tuple[Clauses, np.ndarray]:
    """All topics' examples, and the topic of each."""
    examples = model.reader.encode_whole([text for own in topics for text in own.examples])
    sizes = [len(topic.examples) for topic in topics]
    owner = np.repeat(np.arange(len(sizes)), sizes).astype(int)
    for topic in np.setdiff1d(owner, owner[examples.ids > 0]):
        raise UserError(f"The examples of the topic {topics[topic].name!r} hold no words.")
    return examples, owner


def centres_of(
    model: PrototypePredictor, topics: Sequence[Topic]
) -> Float[np.ndarray, "topics size"]:
    return _centres(*_examples(model, topics), len(topics))


def _centres(examples: Clauses, owner: np.ndarray, count: int) -> Float[np.ndarray, "topics size"]:
    centres = np.zeros((count, examples.table.shape[1]), np.float32)
    np.add.at(centres, owner, examples.table[examples.ids])
    return centres / np.bincount(owner, minlength=len(centres)).clip(1)[:, None].astype("f")


def _corrections(model: PrototypePredictor, file: Definitions) -> tuple[Clauses, Aims]:
    """The corrected excerpts, each as a text of its own, and what each is to get."""
    cut = [
        (text, correction)
        for correction in file.corrections
        for text in model.reader.cut([correction.text]).texts or [correction.text]
    ]
    corrected = model.reader.encode_whole([text for text, _ in cut])
    for row in np.flatnonzero(corrected.ids == 0):
        raise UserError(f"{cut[row][1].place}: its text holds no words.")
    return corrected, np.array([_aim(model, file, own) for _, own in cut], int).reshape(-1, 2)


def _aim(model: PrototypePredictor, file: Definitions, correction: Correction) -> tuple[int, int]:
    names = [name_key(topic.name) for topic in file.topics]
    topic = names.index(name_key(correction.topic)) if correction.topic else -1
    if correction.leaning is None:
        return topic, -1
    if (side := model.sides.find(correction.leaning, model.labels)) is None:
        known = ", ".join(model.sides.tags(model.labels)[:12])
        raise UserError(
            f"{correction.place}: there is no leaning {correction.leaning!r}. Use one of {known}."
        )
    return topic, side


def _completed(aims: Aims, vectors: Vectors) -> Aims:
    """What a correction leaves open, it takes from the nearest paraphrase that settles it."""
    likeness, completed = vectors @ vectors.T, aims.copy()
    for row, field in np.argwhere(aims < 0):
        cosines = np.where(aims[:, field] >= 0, likeness[row], -1)
        if cosines.max() >= PrototypeConfig.paraphrase_cosine:
            completed[row, field] = aims[cosines.argmax(), field]
    return completed


def covers(
    view: Vectors, clusters: Vectors, topics: Sequence[Topic], centres: Vectors
) -> Bool[np.ndarray, "clusters topics"]:
    """Whether a topic is about the same thing as a cluster, and not just about a part of it."""
    cosines = unit(clusters @ view) @ unit(centres @ view).T
    return cosines - _handicaps(topics) >= PrototypeConfig.covered_cosine


def _handicaps(topics: Sequence[Topic]) -> Float[np.ndarray, " topics"]:
    """The mean of few examples keeps their wording, which other excerpts share by chance."""
    sizes = np.array([len(topic.examples) for topic in topics], np.float32).clip(3)
    return PrototypeConfig.handicap * (1 / sizes - 1 / PrototypeConfig.examples).clip(0)

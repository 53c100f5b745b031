"""Turns the texts of topics and corrections into the vectors that clauses are compared with."""

import numpy as np

from educe_jax.config.definitions import Correction, Definitions
from educe_jax.errors import UserError
from educe_jax.models.decisions import Params
from educe_jax.models.prototypes import PrototypeConfig
from educe_jax.prototypes import leanings
from educe_jax.prototypes.predictor import PrototypePredictor


def place(model: PrototypePredictor, file: Definitions) -> tuple[Params, list[np.ndarray]]:
    """`centres`, `fixed_vectors` and `fixed`; and for each topic, its examples' strengths.

    A corrected clause also counts as an example of its topic, so that its paraphrases follow.
    """
    examples = model.reader.encode_whole([text for own in file.topics for text in own.examples])
    sizes = np.array([len(topic.examples) for topic in file.topics], int)
    owner, vectors = np.repeat(np.arange(len(sizes)), sizes), examples.table[examples.ids]
    for topic in np.setdiff1d(owner, owner[examples.ids > 0]):
        raise UserError(f"The examples of the topic {file.topics[topic].name!r} hold no words.")
    corrected = model.reader.encode([correction.text for correction in file.corrections])
    for row in np.setdiff1d(np.arange(len(corrected)), corrected.text_of_word()[corrected.ids > 0]):
        raise UserError(f"{file.corrections[row].place}: its text holds no words.")
    fixed = np.array([_aim(model, file, own) for own in file.corrections], int).reshape(-1, 2)
    fixed, fixed_vectors = fixed[corrected.text_of_word()], corrected.table[corrected.ids]
    centres, moved = np.zeros((len(sizes), vectors.shape[1]), np.float32), fixed[:, 0] >= 0
    np.add.at(centres, owner, vectors)
    np.add.at(centres, fixed[moved, 0], PrototypeConfig.correction_weight * fixed_vectors[moved])
    leaning = leanings.of_clauses(model.params["leanings"], examples, examples.ids)
    strengths = np.asarray(model.sides.strengths(leaning))
    params = {
        "centres": centres / sizes[:, None].astype(np.float32),
        # The latest correction comes first, and so wins. The last row stands for none.
        "fixed_vectors": np.pad(fixed_vectors[::-1].astype(np.float32), ((0, 1), (0, 0))),
        "fixed": np.vstack([fixed[::-1], [-1, -1]]).astype(np.int32),
    }
    return params, [strengths[owner == topic] for topic in range(len(sizes))]


def _aim(model: PrototypePredictor, file: Definitions, correction: Correction) -> tuple[int, int]:
    """Its topic and its side. -1 leaves one as it is."""
    topic = [own.name for own in file.topics].index(correction.topic) if correction.topic else -1
    if correction.leaning is None:
        return topic, -1
    if (side := model.sides.find(correction.leaning, model.labels)) is None:
        known = ", ".join(model.sides.tags(model.labels)[:12])
        raise UserError(
            f"{correction.place}: there is no leaning {correction.leaning!r}. Use one of {known}."
        )
    return topic, side

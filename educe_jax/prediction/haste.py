"""Encodes a few short texts in fewer and smaller batches, where that cannot change an answer.

Another shape of batch rounds otherwise, which moves a prototype's score by up to 0.004. A
text with a decision within `_SAFE_MARGIN` of going the other way is encoded again, as usual.
"""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool

from educe_jax.features.encoded import Encoded
from educe_jax.features.sentence_reader import SentenceReader
from educe_jax.models.prototypes import clustering
from educe_jax.prediction.predictor import Predictor

_FEW_CHARACTERS = 2_500
_SAFE_MARGIN = 0.02


def encode(predictor: Predictor, inputs: Sequence[str]) -> Encoded:
    reader = predictor.reader
    if not isinstance(reader, SentenceReader) or sum(map(len, inputs)) > _FEW_CHARACTERS:
        return reader.encode(inputs)
    encoded = reader.encode(inputs, in_haste=True)
    if len(encoded.ids) and (close := _is_close(predictor, encoded)).any():
        again = reader.encode([inputs[row] for row in np.flatnonzero(close).tolist()])
        encoded.table[1:][close[encoded.text_of_word()]] = again.table[1:]
    return encoded


def _is_close(predictor: Predictor, encoded: Encoded) -> Bool[np.ndarray, " texts"]:
    """In a winner's lead, in the choice between two excerpts, in being unfamiliar or in review."""
    gate, task, text = predictor.params["gate"], predictor.task, encoded.text_of_word()
    vectors, leanings = np.split(encoded.table[1:].astype("f"), [-len(predictor.labels)], axis=1)
    linked = task.link(leanings + gate["shift"]) if task.has_labels else leanings
    scores = np.pad(clustering.scores_of(gate, vectors, linked), ((0, 0), (0, 1)))
    top = np.argsort(-scores, axis=1)[:, :2]
    best, second = np.take_along_axis(scores, top, axis=1).T
    # A steep gate magnifies the rounding.
    steepness = np.append(np.maximum(gate["gain"], np.abs(gate["leaning"]).max(1)), 1)[top].max(1)
    margin = _SAFE_MARGIN * steepness
    owned = np.pad(predictor.params["head"]["owners"], ((0, 1), (0, 0)))[top[:, 0]]
    rivals = (text == text[:, None]) & (owned @ owned.T > np.eye(len(text)))
    is_tied = (rivals & (np.abs(best - best[:, None]) < margin)).any(1)
    close = np.bincount(text, (best - second < margin) | is_tied, len(encoded)) > 0
    if predictor.novelty:
        similarity = predictor.novelty.similarity(predictor.reader.pretrained(encoded).means())
        close |= np.abs(similarity - predictor.novelty.least) < _SAFE_MARGIN / 4
    if predictor.review and predictor.review.threshold is not None:
        logits = predictor.decide(encoded).logits
        trusted = predictor.confidence(logits) * predictor.backing(logits, encoded)
        close |= np.abs(trusted - predictor.review.threshold) < _SAFE_MARGIN / 2
    return close

"""A prototype model's parameters. A saved model holds each under the name of its field."""

import hashlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from educe_jax.config.models.prototypes import PrototypeConfig
from educe_jax.runtime.decisions import Params

Scalar = Float[Any, " 1"]


class Weights(NamedTuple):
    """Of the linear function that gives an excerpt's leaning."""

    vector: Float[Any, "dimension axes"]
    terms: Float[Any, "vocabulary axes"]
    bias: Float[Any, " axes"]


class Space(NamedTuple):
    """What discovery leaves, and no edit changes.

    Attributes:
        view: The linear map under which vectors are compared.
        background: The centres of clusters that have no name. They stand for Other.
        floor: The cosine with a topic below which an excerpt is in Other.
    """

    view: Float[Any, "dimension dimension"]
    background: Float[Any, "clusters dimension"]
    floor: Scalar


class Topics(NamedTuple):
    """What follows from the concept file.

    Attributes:
        centres: The mean vector of each topic's examples.
        rivals: Those of the background's centres that no topic covers, and a row of zeros.
        other: The index of the topic Other, or -1.
        offered: The sides that a topic's excerpts may take.
        owners: The concept of each topic and side, or -1.
        ignored: The topics whose excerpts are no reason.
        fixed: The topic and side of each corrected excerpt, or -1 for one that is left open.
        fixed_vectors: Those excerpts' vectors. In both, the last row stands for no correction.
        handicaps: What each topic's fit loses for having few examples.
        least_fit: A topic that fits no better than this loses to Other.
        leaning_weight: What a topic's fit loses for not offering the strongest side.
        rival_weight: The share of the next strongest side that a strength loses.
        floors: The strength, and the cosine with some topic, that a reason must exceed.
        typical: The mean strength of the training reasons, or 0 if each is to count 1.
        dilution: Amounts are divided by the text's number of reasons to this power.
    """

    centres: Float[Any, "topics dimension"]
    rivals: Float[Any, "clusters dimension"]
    other: Int[Any, " 1"]
    offered: Bool[Any, "topics sides"]
    owners: Int[Any, "topics sides"]
    ignored: Bool[Any, " topics"]
    fixed: Int[Any, "corrections 2"]
    fixed_vectors: Float[Any, "corrections dimension"]
    handicaps: Float[Any, " topics"]
    least_fit: Scalar
    leaning_weight: Scalar
    rival_weight: Scalar
    floors: Float[Any, " 2"]
    typical: Scalar
    dilution: Scalar


class Unseen(NamedTuple):
    """What is kept of training, so that the output can be fitted again after an edit.

    Attributes:
        keys, leanings: A hash of each excerpt, in order, and its leaning from a fit that did not
            see its text.
        tuned_on: The hashes of the texts that tuned layers learnt from.
        rows: A hash of the training texts and their targets, if known.
        taught: A hash of the owner's lessons that the leanings have learnt, if any.
    """

    keys: Int[np.ndarray, " excerpts"]
    leanings: Float[np.ndarray, "excerpts axes"]
    tuned_on: Int[np.ndarray, " texts"]
    rows: Int[np.ndarray, " known"]
    taught: Int[np.ndarray, " any"]


def keys_of(texts: Iterable[str]) -> Int[np.ndarray, " texts"]:
    hashes = (hashlib.sha256(text.encode(errors="replace")).digest()[:8] for text in texts)
    return np.frombuffer(b"".join(hashes), "<i8")


def scalar(value: float) -> Scalar:
    return np.array([value], np.float32)


def from_format_3(params: Params) -> Params:
    """Such a model has no Other and no background, and its sum is diluted by a root."""
    topics = dict(params["topics"])
    view = topics.pop("view")
    no_vector = np.zeros((1, len(view)), np.float32)
    added = {
        "rivals": no_vector,
        "other": np.array([-1], np.int32),
        "ignored": np.zeros(len(topics["centres"]), bool),
        "handicaps": np.zeros(len(topics["centres"]), np.float32),
        "least_fit": scalar(0),
        "leaning_weight": scalar(0),  # A tuned model has its own.
        "rival_weight": scalar(0),
        "dilution": scalar(0.5),
    }
    space = Space(view, no_vector, scalar(PrototypeConfig.named_cosine))
    params = params | {"space": space._asdict(), "topics": added | topics}
    if "unseen" in params:  # An export has none.
        params["unseen"] = dict.fromkeys(Unseen._fields, np.zeros(0, np.int64)) | params["unseen"]
    return params

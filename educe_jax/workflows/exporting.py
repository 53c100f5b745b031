"""Turns a prototype model into one that runs without JAX, and checks that they agree."""

import dataclasses
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from educe_jax.features.sentences import graph
from educe_jax.features.sentences.exported import ExportedEncoder
from educe_jax.prediction.predictor import Predictor
from educe_jax.prototypes.exported import ExportedPredictor, ExportedReader
from educe_jax.workflows import editing

Kind = TypeVar("Kind")

_SAME_VALUE = 0.1  # Of the values' spread. For ratings it is 0.1 before the sigmoid.


def export(predictor: Predictor, is_int8: bool) -> ExportedPredictor:
    source = editing.editable(predictor, "can be exported")
    encoder = source.reader.encoder
    table_only = dataclasses.replace(
        encoder.model, tensors={"table": encoder.model.tensors["table"]}
    )
    light = ExportedEncoder(table_only, graph.build(encoder.model, encoder.unpooled, is_int8))
    reader = _recast(source.reader, ExportedReader, encoder=light)
    params = {name: part for name, part in source.params.items() if name != "unseen"}
    return _recast(source, ExportedPredictor, reader=reader, params=params)


def agreement(source: Predictor, exported: Predictor, texts: Sequence[str]) -> tuple[float, float]:
    """The shares of the texts that get the same prediction, and the same concepts."""
    first, second = (model.decide(model.reader.encode(texts)) for model in (source, exported))
    if source.task.has_labels:
        pairs = zip(*(source.predictions(own.logits) for own in (first, second)), strict=True)
        same = np.array([one == other for one, other in pairs])
    else:
        same = (np.abs(first.logits - second.logits) < _SAME_VALUE * source.scale).all(1)
    return float(same.mean()), float(((first.amounts > 0) == (second.amounts > 0)).all(1).mean())


def _recast(instance: Any, subclass: type[Kind], **changes: Any) -> Kind:
    fields = {field.name: getattr(instance, field.name) for field in dataclasses.fields(instance)}
    return subclass(**fields | changes)

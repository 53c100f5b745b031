"""A record as one flat row, for `sheets` to write. What a person reads comes first."""

import numpy as np

from educe_jax.report import reasons, wording
from educe_jax.runtime.explanations import Record
from educe_jax.runtime.predictor import Predictor

Row = dict[str, str | float]


def row(predictor: Predictor, text: str, record: Record, is_compact: bool = False) -> Row:
    """Every record of a model gives the same keys. A compact row has none by label or concept."""
    cells: Row = {"text": text, "prediction": wording.prediction(record["prediction"])}
    if predictor.task.has_labels:
        cells["confidence"] = confidence(predictor, record)
    doubt = wording.doubt(record)
    cells["needs_review"] = _truth(record.get("needs_review", doubt))
    cells["review_cause"] = doubt
    if "concepts" in record or "spans" in record:
        top = dict(enumerate(reasons.in_words(record)))
        cells |= {f"reason_{at + 1}": top.get(at, "") for at in range(reasons.TOP_REASONS)}
    cells |= _summary(record) if is_compact else _details(record)
    if "spans" in record:
        cells["spans"] = " | ".join(span["excerpt"] for span in record["spans"])
    flags = "no_evidence", "truncated", "unfamiliar"
    return cells | {flag: _truth(record.get(flag)) for flag in flags}


def confidence(predictor: Predictor, record: Record) -> float:
    """The probability that the whole prediction is right."""
    return predictor.confidence(np.array([list(record["logits"].values())])).item()


def _details(record: Record) -> Row:
    """An absent concept's cell is empty."""
    if "probabilities" in record:
        cells = {f"probability: {label}": p for label, p in record["probabilities"].items()}
    else:
        cells = {f"value: {column}": value for column, value in record["prediction"].items()}
    for concept in record.get("concepts", ()):
        found = reasons.evidence(concept, record) if concept["present"] else ""
        cells[f"concept {concept['id']}: {concept['name']}"] = found
    if "flips" in record:
        cells["flips"] = "; ".join(reasons.switch(at, record) for at in record["flips"] or ())
    if "forced" in record:
        cells["forced"] = "; ".join(map(str, record["forced"]))
    return cells


def _summary(record: Record) -> Row:
    if "concepts" not in record:
        return {}
    found = reasons.strongest_first(record)
    return {
        "concepts": " | ".join(concept["name"] for concept in found),
        "excerpts": " | ".join(reasons.evidence(concept, record) for concept in found),
    }


def _truth(value: object) -> str:
    return "true" if value else "false"

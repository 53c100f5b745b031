"""A record as one flat row, for `sheets` to write."""

from educe_jax.report import highlights, wording
from educe_jax.runtime.explanations import Record

Row = dict[str, str | float]


def row(text: str, record: Record) -> Row:
    """Every record of a model gives the same keys. An absent concept's cell is empty."""
    cells: Row = {
        "text": text,
        "prediction": wording.prediction(record["prediction"]),
    }
    if "probabilities" in record:
        cells |= {f"probability: {label}": p for label, p in record["probabilities"].items()}
    else:
        cells |= {f"value: {column}": value for column, value in record["prediction"].items()}
    for concept in record.get("concepts", ()):
        found = wording.evidence(concept, record) if concept["present"] else ""
        cells[f"concept {concept['id']}: {concept['name']}"] = found
    if "spans" in record:
        cells["spans"] = " | ".join(span["excerpt"] for span in record["spans"])
    if "flips" in record:
        cells["flips"] = "; ".join(wording.switches(record))
    if "forced" in record:
        cells["forced"] = "; ".join(map(str, record["forced"]))
    return _finished(cells, record)


def compact_row(text: str, record: Record) -> Row:
    """The answer and its grounds, in a few columns however many labels and concepts there are."""
    cells: Row = {"text": text, "prediction": wording.prediction(record["prediction"])}
    if isinstance(record["prediction"], str):
        cells["probability"] = record["probabilities"][record["prediction"]]
    if "concepts" in record:
        found = highlights.present(record)
        cells["concepts"] = " | ".join(concept["name"] for concept in found)
        cells["excerpts"] = " | ".join(wording.evidence(concept, record) for concept in found)
    elif "spans" in record:
        cells["spans"] = " | ".join(span["excerpt"] for span in record["spans"])
    return _finished(cells, record)


def _finished(cells: Row, record: Record) -> Row:
    flags = [
        "no_evidence",
        "truncated",
        "unfamiliar",
        *["needs_review"] * ("needs_review" in record),
    ]
    return cells | {flag: "true" if record.get(flag) else "false" for flag in flags}

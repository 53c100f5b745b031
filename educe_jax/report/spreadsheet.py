"""A record as one flat row, for CSV."""

from educe_jax.prediction.explanations import Record
from educe_jax.report import wording
from educe_jax.report.escaping import spreadsheet_text


def row(text: str, record: Record) -> dict[str, str | float]:
    """Every record of a model gives the same keys. An absent concept's cell is empty."""
    cells: dict[str, str | float] = {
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
    for flag in ("no_evidence", "truncated"):
        cells[flag] = "true" if record.get(flag) else "false"
    return {
        spreadsheet_text(key): spreadsheet_text(cell) if isinstance(cell, str) else cell
        for key, cell in cells.items()
    }

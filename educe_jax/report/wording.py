"""Figures and records in words, the same in the page, the terminal and notebooks."""

from typing import Any

from educe_jax.prediction.explanations import Record
from educe_jax.report.highlights import present

SCORES = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
    "mse": "Mean squared error",
    "rationale_precision": "Rationale precision",
    "rationale_recall": "Rationale recall",
    "rationale_f1": "Rationale F1",
}
_MOST_LABELS = 5


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def number(value: float | None) -> str:
    if value is None:
        return "n/a"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def signed(value: float) -> str:
    """Two decimals, unless the user's units make that too many or too few."""
    if abs(value) >= 100:
        return f"{value:+,.0f}"
    return f"{value:+.1g}" if 0 < abs(value) < 0.01 else f"{value:+.2f}"


def score(name: str, value: float | None) -> str:
    return number(value) if name == "mse" else percent(value)


def headline(metrics: dict[str, Any]) -> list[tuple[str, str]]:
    """One split's main figures. Concept accuracy rises as concepts die, so never stands alone."""
    figures = [(title, score(key, metrics[key])) for key, title in SCORES.items() if key in metrics]
    if "concepts" in metrics:
        figures += [
            ("Concept accuracy", percent(metrics["concept_accuracy"])),
            ("Live concepts", f"{metrics['live_concepts']} of {len(metrics['concepts'])}"),
            ("Commonest concept's share", percent(metrics["commonest_concept_share"])),
            ("Concepts per input", f"{metrics['concepts_per_text']:.1f}"),
        ]
    if "selected_fraction" in metrics:
        figures.append(("Share of input selected", percent(metrics["selected_fraction"])))
    return figures


def health(concept: dict[str, Any]) -> str:
    """Empty for a live concept."""
    if concept["live"]:
        return ""
    return "always on" if concept["frequency"] > 0.5 else "dead"


def favoured(weights: dict[str, float], is_regression: bool) -> str:
    """The label that a concept does most for; in a regression, the column that it moves most."""
    label = max(weights, key=lambda name: abs(weights[name]) if is_regression else weights[name])
    return f"{label} {signed(weights[label])}"


def prediction(value: str | list[str] | dict[str, float]) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{column}: {number(figure)}" for column, figure in value.items())
    return value if isinstance(value, str) else "; ".join(value) or "(no label)"


def outcome(record: Record) -> str:
    """The prediction, with the probability of each predicted label."""
    if "probabilities" not in record:
        return prediction(record["prediction"])
    shares = record["probabilities"]
    return prediction([f"{label} ({percent(shares[label])})" for label in predicted_labels(record)])


def labels_at_stake(record: Record, true: list[str] | None = None) -> list[str]:
    """The few labels worth showing contributions to: the predicted, the true, or the likeliest."""
    labels = list(dict.fromkeys(predicted_labels(record) + (true or [])))
    return labels[:_MOST_LABELS] or [max(record["logits"], key=record["logits"].get)]


def evidence(concept: Record, record: Record) -> str:
    """Where a present concept was found."""
    if concept["id"] in record.get("forced", ()):
        return "(forced on)"
    return f"box {concept['box']}" if "box" in concept else concept["excerpt"]


def switches(record: Record) -> list[str]:
    """The flips, each as a concept's id and the state that it would need."""
    on = {concept["id"] for concept in present(record)}
    return [f"{concept} {'off' if concept in on else 'on'}" for concept in record["flips"] or ()]


def notes(record: Record) -> list[str]:
    """What a reader must know of a prediction, besides its grounds."""
    said = []
    if record.get("no_evidence"):
        said.append("No evidence: nothing in this input counted, so this is the model's default.")
    if record.get("truncated"):
        said.append("Truncated: the model did not read past its length limit.")
    if forced := record.get("forced"):
        states = (f"{c} {'on' if record['concepts'][c]['present'] else 'off'}" for c in forced)
        said.append(f"What if: forced concept {', '.join(states)}.")
    if record.get("flips"):
        said.append(f"To change the prediction, switch concept {', '.join(switches(record))}.")
    elif "flips" in record:
        said.append("No switching of concepts would change the prediction.")
    return said


def predicted_labels(record: Record) -> list[str]:
    value = record["prediction"]
    return [value] if isinstance(value, str) else list(value)

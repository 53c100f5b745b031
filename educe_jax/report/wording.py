"""Figures and records in words, the same in the page, the terminal and notebooks."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

from educe_jax.config import kinds
from educe_jax.config.settings import Settings
from educe_jax.runtime.explanations import Record
from educe_jax.runtime.predictor import Predictor

# By a record's `review_cause`.
DOUBTS = {
    "unsure": "The model is not sure enough for the accuracy asked of it.",
    "unnamed": "None of the model's reasons belongs to a named topic.",
    "torn": "The model has strong reasons for two different answers.",
    "unfamiliar": "The input is unlike any that the model learnt from.",
    "no_evidence": "The input holds no evidence, so the model gives its default.",
}

# By its path in a split's metrics: a figure's name, and what it means.
_FIGURES = {
    "accuracy": ("Accuracy", "The share of inputs whose whole answer is right."),
    "macro_f1": ("Macro-F1", "The mean over labels of the harmonic mean of precision and recall."),
    "mse": ("Mean squared error", "The square of the typical error."),
    "calibration.error": ("Calibration error", "The mean gap between confidence and accuracy."),
    "review.automatic_share": ("Handled automatically", "The share that needs no review."),
    "review.automatic_accuracy": ("Accuracy on those", "To set beside --target_accuracy."),
    "unfamiliar_share": ("Unfamiliar", "The share of inputs unlike any training input."),
    "named_share": ("Named reasons", "The share of reasons whose topic is not Other."),
    "effective_concepts": ("Effective concepts", "How many there would be, if all were as common."),
    "live_concepts": ("Live concepts", "Those that are neither very rare nor nearly always on."),
    "concepts_per_text": ("Concepts per input", "Fewer are easier to read."),
    "reader": (
        "Reader",
        "How often another encoder, shown names and examples, sorts excerpts as the model does.",
    ),
    "aspects.recovery": ("Recovery", "The mean F1 of the concepts against people's marks."),
    "name_fit.own_name_nearest": (
        "Own name nearest",
        "The share of excerpts that are nearer to their own concept's name than to every other.",
    ),
    "name_fit.nearer_than_same_label": (
        "Nearer than a same-label name",
        "The same, against one other concept that favours the same label. Chance is 50%.",
    ),
    "concept_accuracy": (
        "Concept accuracy",
        "How often a new classifier can tell an excerpt's concept. It rises as concepts die.",
    ),
    "commonest_concept_share": ("Commonest concept's share", "Of all the excerpts."),
    "selected_fraction": ("Share of input selected", "The part of the input within excerpts."),
    "rationale_precision": ("Rationale precision", "Selected words that annotators marked."),
    "rationale_recall": ("Rationale recall", "Marked words that were selected."),
    "rationale_f1": ("Rationale F1", "The harmonic mean of those two."),
    **{
        f"marked_rationales.{part}{against}.{score}": (f"{whose}: {score}", meaning)
        for part, name in (("excerpts", "Excerpts"), ("marked_words", "Marked words"))
        for against, whose in (("", name), (".random", f"Random {name.lower()}"))
        for score, meaning in (
            ("precision", "The share of their words that people marked."),
            ("recall", "The share of people's marked words that they cover."),
            ("f1", "The harmonic mean of those two."),
        )
    },
}
_COUNTS = ("mse", "effective_concepts", "live_concepts", "concepts_per_text")


def percent(share: float | None) -> str:
    """Only all is 100%."""
    if share is None:
        return "n/a"
    return f"{min(share, 0.999) if share < 1 - 1e-9 else share:.1%}"


def number(value: float | None, digits: int = 4) -> str:
    if value is None:
        return "n/a"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.{digits}g}"


def signed(value: float) -> str:
    """Two decimals, unless the user's units make that too many or too few."""
    if abs(value) >= 100:
        return f"{value:+,.0f}"
    return f"{value:+.1g}" if 0 < abs(value) < 0.01 else f"{value:+.2f}"


def effect(value: float, is_chance: bool) -> str:
    size = f"{100 * abs(value):.0f} points" if is_chance else number(abs(value), 2)
    return ("−" if value < 0 else "+") + size


def research_figures(metrics: dict[str, Any]) -> list[tuple[str, str, str]]:
    """Each figure that a split has: its name, its value, and a line that explains it."""
    figures = []
    for path, (name, meaning) in _FIGURES.items():
        *outer, key = path.split(".")
        part = functools.reduce(lambda found, name: found.get(name) or {}, outer, metrics)
        if key in part:
            shown = number(part[key], 3) if path in _COUNTS else percent(part[key])
            figures.append((name, shown, meaning))
    return figures


def flags(settings: Settings) -> list[str]:
    ignored, values = kinds.ignored_settings(settings), dataclasses.asdict(settings)
    return [f"--{k}={v}" for k, v in values.items() if k not in ignored and v not in (None, "")]


def numbered(names: Sequence[str], order: Sequence[int] | None = None) -> list[tuple[int, str]]:
    return [(at, names[at]) for at in order or range(len(names))]


def prediction(value: str | list[str] | dict[str, float]) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{column}: {number(figure)}" for column, figure in value.items())
    return value if isinstance(value, str) else "; ".join(value) or "(no label)"


def doubt(record: Record) -> str:
    """Why a person should look at this answer, if at all. Two causes need no target accuracy."""
    flags = filter(record.get, ("no_evidence", "unfamiliar"))
    cause = record.get("review_cause") or next(flags, None)
    return DOUBTS[cause] if cause else ""


def approval(predictor: Predictor) -> str:
    """Empty for a model that has no topics."""
    topics = predictor.file.topics
    approved = sum(bool(topic.approved) for topic in topics)
    verb = "is" if approved == 1 else "are"
    return f"{approved} of {len(topics)} topics {verb} approved." if topics else ""


def noun(predictor: Predictor) -> str:
    return "photo" if predictor.settings.reads_photos else "text"


def shortened(text: str, most: int = 90) -> str:
    """On one line."""
    line = " ".join(text.split())
    return line if len(line) <= most else line[: most - 1].rstrip() + "…"

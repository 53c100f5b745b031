"""The results of runs and checks, on standard output."""

import shlex
from collections.abc import Sequence
from typing import Any

from rich.console import Console
from rich.text import Text

from educe_jax.evaluation.assessment import Assessment
from educe_jax.evaluation.breakdown import Breakdown
from educe_jax.report import legend, samples, verdict, wording
from educe_jax.report.answer import new_table, numbered, plain, style_of

_TOP_CONCEPTS, _SHOWN_CHANGES = 12, 5
_TONES = {"good": ("✓", "green"), "warn": ("!", "yellow"), "bad": ("✗", "red")}


def print_summary(
    assessment: Assessment, metrics: dict[str, Any], workdir: str | None, has_report: bool
) -> None:
    """The end of a run: its main concepts, the verdict, and what to type next."""
    console, breakdown = Console(), Breakdown(assessment)
    if assessment.predictor.has_concepts:
        _print_concepts(console, breakdown)
    _print_concept_changes(console, metrics.get("concept_changes"))
    found = verdict.of(breakdown, metrics)
    sign, style = _TONES[found.tone]
    console.print(plain(f"\n{sign} {found.judgement}.", f"bold {style}"))
    _print_verdict(console, found, [*found.comparison, *found.weaknesses])
    folder, is_photos = (workdir or ".").rstrip("/"), assessment.predictor.settings.reads_photos
    example = "--input=PHOTO" if is_photos else '--text="A text of your own."'
    command = f"educe predict --model_dir={shlex.quote(folder + '/model')} {example}"
    console.print(
        plain(f"\nRead:  {folder}/{'report.html' if has_report else 'metrics.json'}"),
        soft_wrap=True,
    )
    if "suspect_rows" in metrics:
        review = f"educe review --run={shlex.quote(folder)}"
        console.print(plain(f"Edit:  {folder}/concepts.yaml, or {review}"), soft_wrap=True)
    if suspects := metrics.get("suspect_rows"):
        doubted = f"{suspects:,} training labels that may be wrong"
        console.print(plain(f"Check: {folder}/suspect_rows.csv, with {doubted}"), soft_wrap=True)
    console.print(plain(f"Next:  {command}"), soft_wrap=True)


def print_changed_answers(answers: dict[str, Any]) -> None:
    """The result of `editing.changed_answers`."""
    console = Console()
    console.print(f"\n{answers['changed']:,} of {answers['texts']:,} held-out answers changed.")
    for change in answers["examples"][:_SHOWN_CHANGES]:
        moved = " → ".join(wording.prediction(change[key]) for key in ("before", "after"))
        console.print(plain(f"  {moved}: “{_shortened(change['text'])}”", "dim"), soft_wrap=True)


def print_evaluation(assessment: Assessment, scores: dict[str, Any]) -> None:
    """A saved model's figures on given rows, of which it may have seen some."""
    console, breakdown = Console(), Breakdown(assessment)
    if assessment.predictor.has_concepts:
        _print_concepts(console, breakdown)
    table = new_table("Figure", "Value")
    for name, value, _ in wording.research_figures(scores):
        table.add_row(name, value)
    for name, f1 in scores.get("aspects", {}).get("f1", {}).items():
        table.add_row(plain(f"F1 for {name}"), wording.percent(f1))
    console.print(table)
    found = verdict.of(breakdown, {"on_given_rows": True})
    _print_verdict(console, found, found.weaknesses)


def print_review(rows: Sequence[dict[str, Any]]) -> None:
    """Rows of `reliability.expected_review`."""
    table = new_table("Accuracy asked", "Threshold", "Handled automatically", "Accuracy on those")
    table.caption = "Each held-out row is judged by a threshold that the other rows chose."
    for row in rows:
        threshold = "out of reach" if row["threshold"] is None else f"{row['threshold']:.4f}"
        shares = (row[key] for key in ("automatic_share", "automatic_accuracy"))
        table.add_row(
            wording.percent(row["target_accuracy"]), threshold, *map(wording.percent, shares)
        )
    Console().print(table)


def print_swaps(groups: Sequence[dict[str, Any]]) -> None:
    """The results of `swaps.check`, with the first few changes of each group."""
    console = Console()
    for group in groups:
        tried, changed = group["texts_tried"], group["texts_changed"]
        outcome = f"the answer changes for {changed:,} of {tried:,} texts"
        outcome = (
            f"{outcome} ({wording.percent(group['changed_share'])})" if tried else "in no text"
        )
        console.print(plain(f"{', '.join(group['terms'])}: {outcome}.", "bold"))
        table = new_table("Text", "Swap", "Answer", "Concepts")
        for change in list({one["row"]: one for one in group["changes"]}.values())[:_SHOWN_CHANGES]:
            moved = [
                f"{sign} {name}"
                for sign, key in (("-", "concepts_lost"), ("+", "concepts_gained"))
                for name in change.get(key, ())
            ]
            answers = " → ".join(wording.prediction(change[key]) for key in ("before", "after"))
            cells = _shortened(change["text"]), f"{change['term']} → {change['replacement']}"
            table.add_row(*map(plain, (*cells, answers, "\n".join(moved))), end_section=True)
        if changed:
            console.print(table)


def print_patterns(rows: Sequence[dict[str, Any]], concept_names: Sequence[str]) -> None:
    """The rows of `breakdown.pattern_table`."""
    table = new_table("Concepts present", "Prediction", "Support")
    for row in rows:
        names = Text("\n").join(numbered(c, concept_names[c]) for c in row["concepts"])
        predicted = plain(wording.prediction(row["prediction"]))
        table.add_row(names or "(none)", predicted, f"{row['support']:,}", end_section=True)
    Console().print(table)


def _print_concept_changes(console: Console, changes: dict[str, Any] | None) -> None:
    if not changes:
        return
    lines = {
        "New topics": changes["new"],
        "Not approved, and so found anew": changes["replaced"],
        "Faded": [
            f"{own['topic']} ({own['before']:.1%} → {own['after']:.1%} of texts)"
            for own in changes["faded"]
        ],
        "Changed in effect": [
            f"{own['topic']}, {own['leaning']} ({own['before']:+.2g} → {own['after']:+.2g})"
            for own in changes["effects"]
        ],
    }
    console.print(plain("\nAgainst the topics that you gave:", "bold"))
    for title, listed in lines.items():
        if listed or not title.startswith("Not"):
            console.print(plain(f"{title}: {'; '.join(listed) or 'none'}."))


def _print_verdict(console: Console, found: verdict.Verdict, lines: Sequence[str]) -> None:
    console.print(plain(found.headline, "bold"))
    for line in (found.certainty, *lines):
        console.print(plain(line))
    for warning in found.warnings:
        console.print(plain(f"Warning: {warning}", "yellow"))


def _print_concepts(console: Console, breakdown: Breakdown) -> None:
    """A list, since on 80 columns a table would break every name and excerpt into scraps."""
    assessment, ranked = breakdown.assessment, breakdown.ranked_concepts
    predictor, excerpts = assessment.predictor, samples.concept_excerpts(assessment, 1)
    title = f"The {_TOP_CONCEPTS} most important of {len(ranked)} concepts"
    title = title if len(ranked) > _TOP_CONCEPTS else "Concepts, the most important first"
    console.print(plain(f"\n{title}:", "bold"))
    indent = len(f"#{len(predictor.concept_names) - 1} ")
    for concept in ranked[:_TOP_CONCEPTS]:
        frequency = wording.percent(assessment.metrics["concepts"][concept]["frequency"])
        number = plain("\n" + f"#{concept} ".rjust(indent), style_of(concept))
        console.print(number + plain(predictor.concept_names[concept], "bold"))
        console.print(
            plain(f"{' ' * indent}Found in {frequency}. Effect: {_effect(breakdown, concept)}.")
        )
        for excerpt in excerpts[concept]:
            shown = _shortened(excerpt, max(console.width - indent - 2, 40))
            console.print(plain(f"{' ' * indent}“{shown}”", "dim"))


def _effect(breakdown: Breakdown, concept: int) -> str:
    predictor = breakdown.assessment.predictor
    if scale := legend.scale(predictor):
        return f"{wording.effect(breakdown.effects[concept] @ scale.values, False)} on the rating"
    ((label, size),) = breakdown.main_effects(concept, 1)
    return f"{wording.effect(size, predictor.task.has_labels)} for “{predictor.labels[label]}”"


def _shortened(text: str, most: int = 90) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else line[: most - 1].rstrip() + "…"

"""The results of runs and checks, on standard output."""

import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from rich.console import Console
from rich.text import Text

from educe_jax.evaluation.assessment import Assessment
from educe_jax.evaluation.breakdown import Breakdown
from educe_jax.report import samples, topics, verdict, wording
from educe_jax.report.answer import new_table, numbered, plain
from educe_jax.runtime.predictor import Predictor

_TOP_CONCEPTS, _SHOWN_CHANGES = 12, 5
_TONES = {"good": ("✓", "green"), "warn": ("!", "yellow"), "bad": ("✗", "red")}


def print_summary(
    assessment: Assessment, metrics: dict[str, Any], workdir: str | None, has_report: bool
) -> None:
    """The end of a run: its main concepts, the verdict, and what to type next."""
    breakdown = Breakdown(assessment)
    _print_concepts(breakdown)
    if changes := metrics.get("concept_changes"):
        _print_concept_changes(changes)
    found = verdict.of(breakdown, metrics)
    sign, style = _TONES[found.tone]
    _say(f"\n{sign} {found.judgement}.", f"bold {style}")
    _print_verdict(found)
    steps = _next_steps((workdir or ".").rstrip("/"), metrics, has_report, assessment.predictor)
    # Without breaks, so that a command or a path can be copied whole.
    Console().print(plain("\n" + "\n".join(steps)), soft_wrap=True)


def print_changed_answers(answers: dict[str, Any]) -> None:
    """The result of `editing.changed_answers`."""
    _say(f"\n{answers['changed']:,} of {answers['texts']:,} held-out answers changed.")
    if answers["changed"]:
        chance = "may be chance" if answers["may_be_chance"] else "is unlikely to be chance"
        _say(f"{answers['fixed']:,} got better and {answers['broken']:,} worse, which {chance}.")
    for change in answers["examples"][:_SHOWN_CHANGES]:
        _say(f"  {_before_and_after(change)}: “{wording.shortened(change['text'])}”", "dim")


def print_evaluation(assessment: Assessment, scores: dict[str, Any]) -> None:
    """A saved model's figures on given rows, of which it may have seen some."""
    breakdown = Breakdown(assessment)
    _print_concepts(breakdown)
    table = new_table("Figure", "Value")
    for name, value, _ in wording.research_figures(scores):
        table.add_row(name, value)
    for name, f1 in scores.get("aspects", {}).get("f1", {}).items():
        table.add_row(plain(f"F1 for {name}"), wording.percent(f1))
    Console().print(table)
    _print_verdict(verdict.of(breakdown, {"on_given_rows": True}))


def print_review(rows: Sequence[dict[str, Any]]) -> None:
    """Rows of `reliability.expected_review`."""
    table = new_table("Accuracy asked", "Threshold", "Handled automatically", "Accuracy on those")
    table.caption = "Each held-out row is judged by a threshold that the other rows chose."
    for row in rows:
        threshold = "out of reach" if row["threshold"] is None else f"{row['threshold']:.4f}"
        handled = map(wording.percent, (row["automatic_share"], row["automatic_accuracy"]))
        table.add_row(wording.percent(row["target_accuracy"]), threshold, *handled)
    Console().print(table)


def print_swaps(groups: Sequence[dict[str, Any]]) -> None:
    """The results of `swaps.check`, with the first few changes of each group."""
    for group in groups:
        tried, changed = group["texts_tried"], group["texts_changed"]
        share = wording.percent(group["changed_share"])
        outcome = f"the answer changes for {changed:,} of {tried:,} texts ({share})"
        _say(f"{', '.join(group['terms'])}: {outcome if tried else 'in no text'}.", "bold")
        table = new_table("Text", "Swap", "Answer", "Concepts")
        one_a_text = {change["row"]: change for change in group["changes"]}
        for change in list(one_a_text.values())[:_SHOWN_CHANGES]:
            moved = [f"- {name}" for name in change.get("concepts_lost", ())]
            moved += [f"+ {name}" for name in change.get("concepts_gained", ())]
            swap = f"{change['term']} → {change['replacement']}"
            text = wording.shortened(change["text"])
            cells = text, swap, _before_and_after(change), "\n".join(moved)
            table.add_row(*map(plain, cells), end_section=True)
        if changed:
            Console().print(table)


def print_patterns(rows: Sequence[dict[str, Any]], concept_names: Sequence[str]) -> None:
    """The rows of `breakdown.pattern_table`."""
    table = new_table("Concepts present", "Prediction", "Support")
    for row in rows:
        names = Text("\n").join(numbered(c, concept_names[c]) for c in row["concepts"])
        predicted = plain(wording.prediction(row["prediction"]))
        table.add_row(names or "(none)", predicted, f"{row['support']:,}", end_section=True)
    Console().print(table)


def _next_steps(
    folder: str, metrics: dict[str, Any], has_report: bool, predictor: Predictor
) -> Iterator[str]:
    yield f"Read:  {folder}/{'report.html' if has_report else 'metrics.json'}"
    if "suspect_rows" in metrics:
        review = f"educe review --run={shlex.quote(folder)}"
        yield f"Edit:  {folder}/concepts.yaml, or {review}"
    if count := metrics.get("suspect_rows"):
        yield f"Check: {folder}/suspect_rows.csv, with {count:,} training labels that may be wrong"
    model = shlex.quote(f"{folder}/model")
    example = "--input=PHOTO" if predictor.settings.reads_photos else '--text="A text of your own."'
    yield f"Next:  educe predict --model_dir={model} {example}"


def _print_concept_changes(changes: dict[str, Any]) -> None:
    faded = "{topic} ({before:.1%} → {after:.1%} of texts)".format_map
    moved = "{topic}, {leaning} ({before:+.2g} → {after:+.2g})".format_map
    _say("\nAgainst the topics that you gave:", "bold")
    _say(f"New topics: {'; '.join(changes['new']) or 'none'}.")
    if changes["replaced"]:
        _say(f"Not approved, and so found anew: {'; '.join(changes['replaced'])}.")
    _say(f"Faded: {'; '.join(map(faded, changes['faded'])) or 'none'}.")
    _say(f"Changed in effect: {'; '.join(map(moved, changes['effects'])) or 'none'}.")


def _print_verdict(found: verdict.Verdict) -> None:
    _say(found.headline, "bold")
    lines = [found.certainty, *found.comparison, *found.weaknesses, found.approval]
    _say("\n".join(filter(None, lines)))
    for warning in found.warnings:
        _say(f"Warning: {warning}", "yellow")


def _print_concepts(breakdown: Breakdown) -> None:
    """A list, since on 80 columns a table would break every name and excerpt into scraps."""
    assessment, ranked = breakdown.assessment, breakdown.ranked_concepts
    if len(ranked) > _TOP_CONCEPTS:
        _say(f"\nThe {_TOP_CONCEPTS} most important of {len(ranked)} concepts:", "bold")
    elif ranked:
        _say("\nConcepts, the most important first:", "bold")
    console, indent = Console(), " " * len(f"#{len(ranked) - 1} ")
    for concept in ranked[:_TOP_CONCEPTS]:
        padding = "\n" + indent[len(f"#{concept} ") :]
        name = numbered(concept, assessment.predictor.concept_names[concept])
        console.print(plain(padding) + name, style="bold")
        frequency = wording.percent(assessment.metrics["concepts"][concept]["frequency"])
        (effect,) = topics.effects(breakdown, concept, 1)
        moved = "on the rating" if effect.label is None else f"for “{effect.label}”"
        _say(f"{indent}Found in {frequency}. Effect: {effect.shown} {moved}.")
        room = max(console.width - len(f"{indent}“”"), 40)
        for excerpt in samples.typical_excerpts(assessment, concept, 1):
            _say(f"{indent}“{wording.shortened(excerpt, room)}”", "dim")


def _before_and_after(change: dict[str, Any]) -> str:
    return f"{wording.prediction(change['before'])} → {wording.prediction(change['after'])}"


def _say(line: str, style: str = "") -> None:
    Console().print(plain(line, style))

"""Results on standard output. Users' strings go in as `Text`, which is never read as markup."""

import shlex
from collections.abc import Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from educe_jax.evaluation.assessment import Assessment
from educe_jax.evaluation.breakdown import Breakdown
from educe_jax.prediction.explanations import Record
from educe_jax.report import highlights, legend, samples, verdict, wording
from educe_jax.report.escaping import printable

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
    console.print(_text(f"\n{sign} {found.judgement}.", f"bold {style}"))
    _print_verdict(console, found, [*found.comparison, *found.weaknesses])
    folder, is_photos = (workdir or ".").rstrip("/"), assessment.predictor.settings.reads_photos
    example = "--input=PHOTO" if is_photos else '--text="A text of your own."'
    command = (
        f"python -m experiments.predict --model_dir={shlex.quote(folder + '/model')} {example}"
    )
    console.print(
        _text(f"\nRead:  {folder}/{'report.html' if has_report else 'metrics.json'}"),
        soft_wrap=True,
    )
    if "suspect_rows" in metrics:
        review = f"python -m experiments.review --run={shlex.quote(folder)}"
        console.print(_text(f"Edit:  {folder}/concepts.yaml, or {review}"), soft_wrap=True)
    if suspects := metrics.get("suspect_rows"):
        doubted = f"{suspects:,} training labels that may be wrong"
        console.print(_text(f"Check: {folder}/suspect_rows.csv, with {doubted}"), soft_wrap=True)
    console.print(_text(f"Next:  {command}"), soft_wrap=True)


def print_changed_answers(answers: dict[str, Any]) -> None:
    """The result of `editing.changed_answers`."""
    console = Console()
    console.print(f"\n{answers['changed']:,} of {answers['texts']:,} held-out answers changed.")
    for change in answers["examples"][:_SHOWN_CHANGES]:
        moved = " → ".join(wording.prediction(change[key]) for key in ("before", "after"))
        console.print(_text(f"  {moved}: “{_shortened(change['text'])}”", "dim"), soft_wrap=True)


def print_evaluation(assessment: Assessment, scores: dict[str, Any]) -> None:
    """A saved model's figures on given rows, of which it may have seen some."""
    console, breakdown = Console(), Breakdown(assessment)
    if assessment.predictor.has_concepts:
        _print_concepts(console, breakdown)
    table = _table("Figure", "Value")
    for name, value, _ in wording.research_figures(scores):
        table.add_row(name, value)
    for name, f1 in scores.get("aspects", {}).get("f1", {}).items():
        table.add_row(_text(f"F1 for {name}"), wording.percent(f1))
    console.print(table)
    found = verdict.of(breakdown, {"on_given_rows": True})
    _print_verdict(console, found, found.weaknesses)


def print_review(rows: Sequence[dict[str, Any]]) -> None:
    """Rows of `reliability.expected_review`."""
    table = _table("Accuracy asked", "Threshold", "Handled automatically", "Accuracy on those")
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
        console.print(_text(f"{', '.join(group['terms'])}: {outcome}.", "bold"))
        table = _table("Text", "Swap", "Answer", "Concepts")
        for change in list({one["row"]: one for one in group["changes"]}.values())[:_SHOWN_CHANGES]:
            moved = [
                f"{sign} {name}"
                for sign, key in (("-", "concepts_lost"), ("+", "concepts_gained"))
                for name in change.get(key, ())
            ]
            answers = " → ".join(wording.prediction(change[key]) for key in ("before", "after"))
            cells = _shortened(change["text"]), f"{change['term']} → {change['replacement']}"
            table.add_row(*map(_text, (*cells, answers, "\n".join(moved))), end_section=True)
        if changed:
            console.print(table)


def print_explanation(text: str, record: Record) -> None:
    """One record of `explanations.explain`. For a photo, `text` is its path."""
    _print_record(highlights.pieces(text, record), record)


def print_patterns(rows: Sequence[dict[str, Any]], concept_names: Sequence[str]) -> None:
    """The rows of `corrections.pattern_table`."""
    table = _table("Concepts present", "Prediction", "Support")
    for row in rows:
        names = Text("\n").join(_concept(c, concept_names[c]) for c in row["concepts"])
        predicted = _text(wording.prediction(row["prediction"]))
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
    console.print(_text("\nAgainst the topics that you gave:", "bold"))
    for title, listed in lines.items():
        if listed or not title.startswith("Not"):
            console.print(_text(f"{title}: {'; '.join(listed) or 'none'}."))


def _print_verdict(console: Console, found: verdict.Verdict, lines: Sequence[str]) -> None:
    console.print(_text(found.headline, "bold"))
    for line in (found.certainty, *lines):
        console.print(_text(line))
    for warning in found.warnings:
        console.print(_text(f"Warning: {warning}", "yellow"))


def _print_concepts(console: Console, breakdown: Breakdown) -> None:
    """A list, since on 80 columns a table would break every name and excerpt into scraps."""
    assessment, ranked = breakdown.assessment, breakdown.ranked_concepts
    predictor, excerpts = assessment.predictor, samples.concept_excerpts(assessment, 1)
    title = f"The {_TOP_CONCEPTS} most important of {len(ranked)} concepts"
    title = title if len(ranked) > _TOP_CONCEPTS else "Concepts, the most important first"
    console.print(_text(f"\n{title}:", "bold"))
    indent = len(f"#{len(predictor.concept_names) - 1} ")
    for concept in ranked[:_TOP_CONCEPTS]:
        frequency = wording.percent(assessment.metrics["concepts"][concept]["frequency"])
        number = _text("\n" + f"#{concept} ".rjust(indent), _style(concept))
        console.print(number + _text(predictor.concept_names[concept], "bold"))
        console.print(
            _text(f"{' ' * indent}Found in {frequency}. Effect: {_effect(breakdown, concept)}.")
        )
        for excerpt in excerpts[concept]:
            shown = _shortened(excerpt, max(console.width - indent - 2, 40))
            console.print(_text(f"{' ' * indent}“{shown}”", "dim"))


def _effect(breakdown: Breakdown, concept: int) -> str:
    predictor = breakdown.assessment.predictor
    if scale := legend.scale(predictor):
        return f"{wording.effect(breakdown.effects[concept] @ scale.values, False)} on the rating"
    ((label, size),) = breakdown.main_effects(concept, 1)
    return f"{wording.effect(size, predictor.task.has_labels)} for “{predictor.labels[label]}”"


def _shortened(text: str, most: int = 90) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else line[: most - 1].rstrip() + "…"


def _print_record(pieces: list[highlights.Piece], record: Record) -> None:
    console = Console()
    console.print(_highlighted(pieces), soft_wrap=True)
    console.print(_text(f"Prediction: {wording.outcome(record)}", "bold"), soft_wrap=True)
    if "concepts" in record:
        console.print(_contribution_table(record))
    for note in wording.notes(record):
        console.print(_text(note), soft_wrap=True)


def _highlighted(pieces: list[highlights.Piece]) -> Text:
    """Brackets carry the concept's id, as in `[#3 an excerpt #3]`, so overlaps need no colour."""
    text = Text()
    for piece in pieces:
        for concept in piece.opens:
            text.append("[" if concept is None else f"[#{concept} ", _style(concept))
        style = f"underline {highlights.colour(piece.inside[-1])}" if piece.inside else ""
        text.append(_text(piece.text, f"bold {style}" if piece.is_marked else style))
        for concept in reversed(piece.closes):
            text.append("]" if concept is None else f" #{concept}]", _style(concept))
    return text


def _contribution_table(record: Record) -> Table:
    labels = wording.labels_at_stake(record)
    table = _table("Concept", "Evidence", *(f"Adds to “{label}”" for label in labels))

    def figures(by_label: dict[str, float]) -> list[str]:
        return [wording.signed(by_label[label]) for label in labels]

    for concept in highlights.present(record):
        evidence = _text(wording.evidence(concept, record))
        name = _concept(concept["id"], concept["name"])
        if "leaning" in concept and not concept["name"].endswith(f"({concept['leaning']})"):
            name.append(_text(f"\nspeaks for “{concept['leaning']}”", "dim"))
        if words := ", ".join(word["excerpt"] for word in concept.get("marked", ())):
            evidence.append(_text(f"\nmost of all: {words}", "dim"))
        table.add_row(name, evidence, *figures(concept["contribution"]))
    table.add_row("base", "", *figures(record["base"]), style="dim")
    table.add_row("total", "", *figures(record["logits"]), style="bold")
    return table


def _table(*headers: str) -> Table:
    table = Table(box=box.ROUNDED, border_style="dim")
    for header in headers:
        table.add_column(_text(header), overflow="fold")
    return table


def _concept(concept: int, name: str) -> Text:
    return Text.assemble((f"#{concept}", _style(concept)), " ", _text(name))


def _style(concept: int | None) -> str:
    return f"bold {highlights.colour(concept)}"


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text.replace("\r\n", "\n")), style)

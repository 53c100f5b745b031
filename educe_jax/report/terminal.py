"""Results on standard output. Users' strings go in as `Text`, which is never read as markup."""

from collections.abc import Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from educe_jax.evaluation.assessment import Assessment
from educe_jax.prediction.explanations import Record
from educe_jax.report import highlights, samples, wording
from educe_jax.report.escaping import printable


def print_summary(assessment: Assessment) -> None:
    """The scores, the concepts and three explained predictions."""
    console, metrics = Console(), assessment.metrics
    scores = _table("Score", f"On {metrics['examples']:,} examples")
    for title, figure in wording.headline(metrics):
        scores.add_row(title, figure)
    console.print(scores)
    if "concepts" in metrics:
        console.print(_concept_table(assessment))
    for sample in samples.explained(assessment, samples.shuffled_rows(assessment)[:3].tolist()):
        pieces = highlights.pieces(sample.text, sample.record)
        _print_record(highlights.abridged(pieces), sample.record)
        console.print(_text(f"True: {wording.prediction(sample.truth)}\n"))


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


def _concept_table(assessment: Assessment) -> Table:
    concepts, is_regression = assessment.metrics["concepts"], assessment.label_targets is None
    excerpts = samples.concept_excerpts(assessment, 3 if len(concepts) <= 20 else 2)
    table = _table("Concept", "Present", "Moves" if is_regression else "Favours")
    if any(excerpts):
        table.add_column("Excerpts", overflow="fold")
    for concept, own in zip(concepts, excerpts, strict=True):
        table.add_row(
            _concept(concept["id"], concept["name"]),
            f"{wording.percent(concept['frequency'])} {wording.health(concept)}".strip(),
            _text(wording.favoured(concept["weights"], is_regression)),
            *([_text("\n".join(f'"{excerpt}"' for excerpt in own))] if own else []),
        )
    return table


def _print_record(pieces: list[highlights.Piece], record: Record) -> None:
    console = Console()
    console.print(_highlighted(pieces), soft_wrap=True)
    console.print(_text(f"Prediction: {wording.outcome(record)}", "bold"), soft_wrap=True)
    if "concepts" in record:
        console.print(_contribution_table(record))
    for note in wording.notes(record):
        console.print(_text(note), soft_wrap=True)


def _highlighted(pieces: list[highlights.Piece]) -> Text:
    """Brackets carry the concept's id, as in `[3: an excerpt :3]`, so overlaps need no colour."""
    text = Text()
    for piece in pieces:
        for concept in piece.opens:
            text.append("[" if concept is None else f"[{concept}: ", _style(concept))
        style = f"underline {highlights.colour(piece.inside[-1])}" if piece.inside else ""
        text.append(_text(piece.text, "dim" if piece.omitted else style))
        for concept in reversed(piece.closes):
            text.append("]" if concept is None else f" :{concept}]", _style(concept))
    return text


def _contribution_table(record: Record) -> Table:
    labels = wording.labels_at_stake(record)
    table = _table("Concept", "Evidence", *labels)

    def figures(by_label: dict[str, float]) -> list[str]:
        return [wording.signed(by_label[label]) for label in labels]

    for concept in highlights.present(record):
        evidence = _text(wording.evidence(concept, record))
        name = _concept(concept["id"], concept["name"])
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
    return Text.assemble((str(concept), _style(concept)), " ", _text(name))


def _style(concept: int | None) -> str:
    return f"bold {highlights.colour(concept)}"


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text.replace("\r\n", "\n")), style)

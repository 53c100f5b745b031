"""One answer in the terminal. Users' strings go in as `Text`, which is never read as markup."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from educe_jax.report import highlights, wording
from educe_jax.report.escaping import printable
from educe_jax.runtime.explanations import Record


def print_explanation(text: str, record: Record) -> None:
    """One record of `explanations.explain`. For a photo, `text` is its path."""
    console = Console()
    console.print(_highlighted(highlights.pieces(text, record)), soft_wrap=True)
    console.print(plain(f"Prediction: {wording.outcome(record)}", "bold"), soft_wrap=True)
    if "concepts" in record:
        console.print(_contribution_table(record))
    for note in wording.notes(record):
        console.print(plain(note), soft_wrap=True)


def _highlighted(pieces: list[highlights.Piece]) -> Text:
    """Brackets carry the concept's id, as in `[#3 an excerpt #3]`, so overlaps need no colour."""
    text = Text()
    for piece in pieces:
        for concept in piece.opens:
            text.append("[" if concept is None else f"[#{concept} ", style_of(concept))
        style = f"underline {highlights.colour(piece.inside[-1])}" if piece.inside else ""
        text.append(plain(piece.text, f"bold {style}" if piece.is_marked else style))
        for concept in reversed(piece.closes):
            text.append("]" if concept is None else f" #{concept}]", style_of(concept))
    return text


def _contribution_table(record: Record) -> Table:
    labels = wording.labels_at_stake(record)
    table = new_table("Concept", "Evidence", *(f"Adds to “{label}”" for label in labels))

    def figures(by_label: dict[str, float]) -> list[str]:
        return [wording.signed(by_label[label]) for label in labels]

    for concept in highlights.present(record):
        evidence = plain(wording.evidence(concept, record))
        name = numbered(concept["id"], concept["name"])
        if "leaning" in concept and not concept["name"].endswith(f"({concept['leaning']})"):
            name.append(plain(f"\nspeaks for “{concept['leaning']}”", "dim"))
        if (sentence := concept.get("sentence")) and sentence["excerpt"] != concept["excerpt"]:
            evidence.append(plain(f"\nabove all: {sentence['excerpt']}", "dim"))
        if words := ", ".join(word["excerpt"] for word in concept.get("marked", ())):
            evidence.append(plain(f"\nmost of all: {words}", "dim"))
        table.add_row(name, evidence, *figures(concept["contribution"]))
    table.add_row("base", "", *figures(record["base"]), style="dim")
    table.add_row("total", "", *figures(record["logits"]), style="bold")
    return table


def new_table(*headers: str) -> Table:
    table = Table(box=box.ROUNDED, border_style="dim")
    for header in headers:
        table.add_column(plain(header), overflow="fold")
    return table


def numbered(concept: int, name: str) -> Text:
    return Text.assemble((f"#{concept}", style_of(concept)), " ", plain(name))


def style_of(concept: int | None) -> str:
    return f"bold {highlights.colour(concept)}"


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text.replace("\r\n", "\n")), style)

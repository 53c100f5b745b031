"""One answer, for a terminal or a notebook. Users' strings go in as `Text`, never as markup."""

import io
import itertools
from collections.abc import Iterator

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from educe_jax.report import legend, reasons, wording
from educe_jax.report.escaping import printable
from educe_jax.runtime.explanations import Record, places_of

_MOST_LABELS, _NOTEBOOK_COLUMNS = 5, 100
_FRAGMENT = '<pre style="white-space: pre-wrap; line-height: 1.2">{code}</pre>'


def print_explanation(text: str, record: Record, console: Console | None = None) -> None:
    """One record of `explanations.explain`. For a photo, `text` is its path."""
    console = console or Console()
    console.print(highlighted(text, record), soft_wrap=True)
    console.print(plain(f"Prediction: {_outcome(record)}", "bold"), soft_wrap=True)
    if "concepts" in record:
        console.print(_contribution_table(record))
    for note in _notes(record):
        console.print(plain(note), soft_wrap=True)


def explanation_html(text: str, record: Record) -> str:
    """What the terminal shows, with inline styles, which reach nothing else in a notebook."""
    console = Console(file=io.StringIO(), record=True, width=_NOTEBOOK_COLUMNS, force_jupyter=False)
    print_explanation(text, record, console)
    return console.export_html(inline_styles=True, code_format=_FRAGMENT)


def highlighted(text: str, record: Record) -> Text:
    """Brackets carry the concept's id, as in `[#3 an excerpt #3]`, so overlaps need no colour."""
    places = [place for place in places_of(record) if "start" in place]
    edges = {0, len(text)} | {place[edge] for place in places for edge in ("start", "end")}
    drawn = Text()
    for left, right in itertools.pairwise(sorted(edges)):
        over = [place for place in places if place["start"] <= left and right <= place["end"]]
        for place in over:
            if place["start"] == left:
                drawn.append(f"[#{place['id']} " if "id" in place else "[", _style(place))
        style = f"underline {legend.colour(over[-1].get('id', 0))}" if over else ""
        drawn.append(plain(text[left:right], style))
        for place in reversed(over):
            if place["end"] == right:
                drawn.append(f" #{place['id']}]" if "id" in place else "]", _style(place))
    return drawn


def _outcome(record: Record) -> str:
    """The prediction, with the probability of each predicted label."""
    if "probabilities" not in record:
        return wording.prediction(record["prediction"])
    shares, labels = record["probabilities"], _predicted_labels(record)
    return wording.prediction([f"{label} ({wording.percent(shares[label])})" for label in labels])


def _contribution_table(record: Record) -> Table:
    """It has a column for each predicted label, or else for the likeliest."""
    likeliest = max(record["logits"], key=record["logits"].get)
    labels = _predicted_labels(record)[:_MOST_LABELS] or [likeliest]
    table = new_table("Concept", "Evidence", *(f"Adds to “{label}”" for label in labels))

    def figures(by_label: dict[str, float]) -> list[str]:
        return [wording.signed(by_label[label]) for label in labels]

    for concept in reasons.strongest_first(record):
        evidence = plain(reasons.evidence(concept, record))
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


def _notes(record: Record) -> Iterator[str]:
    """What a reader must know of a prediction, besides its reasons."""
    if doubt := wording.doubt(record):
        yield f"Needs review. {doubt}" if record.get("needs_review", True) else doubt
    if record["truncated"]:
        yield "Truncated: the model did not read past its length limit."
    concepts = record.get("concepts", ())
    if forced := record.get("forced"):
        states = [f"{at} {'on' if concepts[at]['present'] else 'off'}" for at in forced]
        yield f"What if: forced concept {', '.join(states)}."
    if flips := record.get("flips"):
        steps = [f"#{reasons.switch(at, record)} (“{concepts[at]['name']}”)" for at in flips]
        yield f"To change the prediction, switch concept {', '.join(steps)}."
    elif "flips" in record:
        yield "No switching of concepts would change the prediction."


def _predicted_labels(record: Record) -> list[str]:
    value = record["prediction"]
    return [value] if isinstance(value, str) else list(value)


def _style(place: Record) -> str:
    return f"bold {legend.colour(place.get('id', 0))}"


def new_table(*headers: str) -> Table:
    table = Table(box=box.ROUNDED, border_style="dim")
    for header in headers:
        table.add_column(plain(header), overflow="fold")
    return table


def numbered(concept: int, name: str) -> Text:
    return Text.assemble((f"#{concept}", f"bold {legend.colour(concept)}"), " ", plain(name))


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text.replace("\r\n", "\n")), style)

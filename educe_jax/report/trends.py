"""Topics by group or by period, as a table and as a page."""

import dataclasses
import datetime
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from educe_jax.data.tables.dates import NO_DATE
from educe_jax.evaluation.shares import wilson
from educe_jax.evaluation.tally import Group, Series
from educe_jax.files import storage
from educe_jax.report import sheets, templating


class Change(NamedTuple):
    """A share that differs between `groups` and all the others. `words` are some inside Other."""

    topic: str
    leaning: str | None
    words: str | None
    direction: str  # For periods that last to the end, rose or fell. Otherwise higher or lower.
    groups: list[str]
    share: float
    share_elsewhere: float
    p_value: float
    quotes: list[str]


@dataclasses.dataclass(frozen=True, repr=False)
class Trends:
    """What `topics` found. Its `changes` list the differences that are more than chance."""

    period: str | None
    groups: list[Group]
    topics: list[str]
    colours: Mapping[str, int | None]  # By leaning.
    changes: list[Change]
    approval: str
    score: str | None  # "accuracy", or "rmse" for values. None where there is no model.

    def rows(self) -> Iterator[dict[str, Any]]:
        """The rows of the table, one for each group and topic, as `pandas.DataFrame` takes them."""
        whole = (change for change in self.changes if not (change.leaning or change.words))
        directions = {(name, one.topic): one.direction for one in whole for name in one.groups}
        is_scored = any(group.labelled for group in self.groups)
        for group in self.groups:
            for topic in self.topics:
                texts = group.counts[Series(topic)]
                low, high = wilson(texts / group.size, group.size)
                split = group.split(topic, self.colours)
                yield {
                    "group": group.name,
                    "topic": topic,
                    "texts": texts,
                    "share": texts / group.size,
                    "share_low": low,
                    "share_high": high,
                    "group_texts": group.size,
                    "change": directions.get((group.name, topic), ""),
                    **{f"leaning: {leaning}": share for leaning, share in split.items()},
                    **(self._scores(group) if is_scored else {}),
                }

    def headlines(self) -> list[Change]:
        """The changes, less those that only retell a surer one of the same topic."""
        kept: dict[tuple[Any, ...], Change] = {}
        for change in self.changes:
            if len(self.groups) == 2 and change.direction == "lower":
                continue  # It is higher in the other group.
            place = change.groups[-1]
            kept.setdefault((change.topic, change.words, change.direction, place), change)
        return list(kept.values())

    def save(self, path: storage.Location, by: str = "group") -> None:
        """Writes the table as `.csv`, or the page as `.html`, which calls the groups `by`."""
        is_page = storage.ending(path, ".csv", ".html") == ".html"
        with storage.atomic_file(path) as file:
            if is_page:
                helpers = {"Series": Series, "wilson": wilson, "start": self._start}
                whole = Group.joined(self.groups)
                file.write(
                    templating.fill("trends.html", trends=self, by=by, whole=whole, **helpers)
                )
            else:
                sheets.write_csv(map(_rounded, self.rows()), file)

    def _scores(self, group: Group) -> dict[str, Any]:
        if not group.labelled:
            return {"labelled": 0, str(self.score): None}
        error = group.errors / group.labelled
        score = 1 - error if self.score == "accuracy" else error**0.5
        return {"labelled": group.labelled, str(self.score): score}

    def _start(self, name: str) -> datetime.date | None:
        if not self.period or name == NO_DATE:
            return None
        return datetime.date.fromisoformat(name if self.period == "week" else f"{name}-01")


def _rounded(row: dict[str, Any]) -> dict[str, Any]:
    figures = {key: round(value, 6) for key, value in row.items() if isinstance(value, float)}
    return row | figures | {key: "" for key, value in row.items() if value is None}

"""Counts what texts are about by group or by period, and finds what differs."""

import functools
import logging
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from tqdm import tqdm

from educe_jax.config.definitions import OTHER, Definitions, tidy
from educe_jax.data.tables import answers, dates, measurements
from educe_jax.data.tables.answers import Row
from educe_jax.data.tables.columns import fold
from educe_jax.errors import UserError
from educe_jax.evaluation import shares
from educe_jax.evaluation.tally import Group, Mention, Reservoir, Series, best_first, unnamed_part
from educe_jax.prototypes.topics import nouns
from educe_jax.report import legend, wording
from educe_jax.report.trends import Change, Trends
from educe_jax.runtime import comparison, deferred, explanations
from educe_jax.runtime.predictor import Predictor
from educe_jax.runtime.text import languages

logger = logging.getLogger(__name__)

Rows = Callable[[], Iterable[Row]]  # They are read more than once, and never held.
# Each text's mentions, and the error of its answer, or None where that is unknown.
Read = Callable[[list[Row]], Iterable[tuple[list[Mention], float | None]]]

_LEVEL = comparison.SIGNIFICANCE / 2  # Half for the topics, and half for the words in Other.
_FITTED_TEXTS, _SEARCHED_TEXTS = 10_000, 20_000  # The sizes of the samples.
_QUOTES = 3
_MOST_PHRASES, _FEWEST_USES = 2_000, 4


def of_model(model: Predictor, rows: Rows, period: str | None, order: str | None) -> Trends:
    if not model.has_concepts or model.settings.reads_photos:
        raise UserError("This model finds no topics in texts. Train one with --model=prototypes.")
    entries, naming = legend.entries(model), _naming(rows, period, order)
    is_scored = _has_labels_of(model, rows)

    def mentions(record: explanations.Record) -> list[Mention]:
        found = []
        for place in explanations.places_of(record):
            entry = entries[place["id"]]
            topic = entry.topic or entry.title  # Each of EDUCE's concepts is a topic.
            found.append(Mention(place.get("strength", 1), place["excerpt"], topic, entry.leaning))
        return found

    def read(chunk: list[Row]) -> Iterable[tuple[list[Mention], float | None]]:
        records = explanations.explain(model, [row.text for row in chunk])
        errors = _errors(model, chunk, records) if is_scored else [None] * len(chunk)
        return zip(map(mentions, records), errors, strict=True)

    groups, changes = _counted(rows, naming, read, period)
    topics = dict.fromkeys(entry.topic or entry.title for entry in entries)
    colours = {entry.leaning: entry.colour for entry in entries if entry.leaning}
    score = "accuracy" if model.task.has_labels else "rmse"
    return Trends(period, groups, list(topics), colours, changes, wording.approval(model), score)


def read_concepts(path: str) -> Definitions:
    return deferred.load("workflows.owner_files").read_concepts(path)


def of_concept_file(
    file: Definitions, rows: Rows, period: str | None, order: str | None, encoder: str | None = None
) -> Trends:
    unlabelled = deferred.load("prototypes.topics.unlabelled")
    naming, sample = _naming(rows, period, order), Reservoir[str](_FITTED_TEXTS)
    for row in _with_text(rows):
        sample.add(row.text)
    model = unlabelled.with_topics(file, sample.items, encoder)

    def read(chunk: list[Row]) -> Iterable[tuple[list[Mention], None]]:
        for found in unlabelled.mentions(model, [row.text for row in chunk]):
            yield list(map(Mention._make, found)), None

    groups, changes = _counted(rows, naming, read, period)
    topics = [topic.name for topic in model.file.topics if not topic.ignore]
    colours = dict(zip(unlabelled.TONES, (1, 0, None), strict=True))
    return Trends(period, groups, topics, colours, changes, wording.approval(model), None)


def _naming(rows: Rows, period: str | None, order: str | None) -> Callable[[str], str]:
    """Dates are checked before any text is encoded, so that a mistake costs no time."""
    if period:
        return dates.periods((row.group for row in _with_text(rows)), period, order)
    return lambda cell: tidy(cell) or "(blank)"


def _with_text(rows: Rows) -> Iterable[Row]:
    is_empty = True
    for row in rows():
        if row.text.strip():
            is_empty = False
            yield row
    if is_empty:
        raise UserError("There are no texts to count.")


def _has_labels_of(model: Predictor, rows: Rows) -> bool:
    """A column called `label` may be about something else, and would give an accuracy of 0."""
    for chunk in answers.in_chunks(_with_text(rows)):
        if not chunk[0].labels:
            return False
        if answers.are_of(answers.true_answers(chunk, model.task, model.labels), model.labels):
            return True
    logger.warning("No row has one of the model's labels, so its answers are not scored.")
    return False


def _errors(model: Predictor, rows: list[Row], records: list[Any]) -> Iterable[float | None]:
    true_answers = answers.true_answers(rows, model.task, model.labels)
    for record, true in zip(records, true_answers, strict=True):
        yield None if true is None else comparison.errors(model, [record["prediction"]], [true])[0]


def _counted(
    rows: Rows, naming: Callable[[str], str], read: Read, period: str | None
) -> tuple[list[Group], list[Change]]:
    by_key: dict[str, Group] = {}
    unnamed = Reservoir[tuple[str, str]](_SEARCHED_TEXTS)
    progress = tqdm(_with_text(rows), "Reading", unit=" texts", leave=False, delay=3, disable=None)
    for chunk in answers.in_chunks(progress):
        for row, (mentions, error) in zip(chunk, read(chunk), strict=True):
            name = naming(row.group)
            group = by_key.setdefault(fold(name), Group(name))
            group.add(mentions, error)
            unnamed.add((group.name, unnamed_part(row.text, mentions)))
    groups = sorted(by_key.values(), key=_by_date if period else _by_number_or_size)
    tested = [group for group in groups if not period or group.name != dates.NO_DATE]
    changes = _topic_changes(tested, bool(period))
    return groups, changes + _word_changes(tested, unnamed.items, bool(period))


def _by_date(group: Group) -> tuple[Any, ...]:
    return group.name == dates.NO_DATE, group.name


def _by_number_or_size(group: Group) -> tuple[Any, ...]:
    number = measurements.parse(group.name, ".")
    return number is None, number or 0, -group.size, group.name


def _topic_changes(groups: Sequence[Group], are_periods: bool) -> list[Change]:
    """Leanings are tested too, since blame may replace praise while a topic's share stays."""
    totals = Group.joined(groups).counts
    listed = [one for one in totals if not one.leaning or totals[one] < totals[Series(one.topic)]]
    counts = np.array([[group.counts[series] for group in groups] for series in listed])
    sizes, changes = np.array([group.size for group in groups]), []
    for shift in shares.find_shifts(counts, sizes, are_periods, _LEVEL):
        series, inside = listed[shift.series], groups[shift.start : shift.stop]
        has_risen = shift.share > shift.share_elsewhere
        quoted = inside if has_risen else [*groups[: shift.start], *groups[shift.stop :]]
        quotes = best_first(quote for group in quoted for quote in group.quotes_of(series))
        excerpts = [quote.excerpt for quote in quotes]
        changes.append(_change(shift, groups, are_periods, series, excerpts))
    return sorted(changes, key=lambda change: change.p_value)


def _word_changes(
    groups: Sequence[Group], sample: list[tuple[str, str]], are_periods: bool
) -> list[Change]:
    """Words in Other whose share rises. They are chosen blind to the groups, or tests would err."""
    places = {group.name: at for at, group in enumerate(groups)}
    texts = [text for name, text in sample if name in places]
    place = np.array([places[name] for name, _ in sample if name in places])
    language = languages.find(list(filter(None, texts)))[0]
    phrases = nouns.phrases(texts, np.arange(len(texts)), language, _FEWEST_USES)[:_MOST_PHRASES]
    tally = functools.partial(np.bincount, minlength=len(groups))
    counts = np.array([tally(place[phrase.rows]) for phrase in phrases])
    found = shares.find_shifts(counts, tally(place), are_periods, _LEVEL)
    changes, reported = [], set[int]()
    for shift in sorted(found, key=lambda one: (one.p_value, -len(phrases[one.series].words))):
        phrase = phrases[shift.series]
        rows = [row for row in phrase.rows.tolist() if shift.start <= place[row] < shift.stop]
        # "Car", "park" and "car park" rise in the same texts, and are one piece of news.
        if shift.share > shift.share_elsewhere and 2 * len(reported.intersection(rows)) < len(rows):
            reported.update(rows)
            quotes = sorted((texts[row] for row in rows), key=len)
            changes.append(
                _change(shift, groups, are_periods, Series(OTHER), quotes)._replace(
                    words=phrase.written
                )
            )
    return changes


def _change(
    shift: shares.Shift,
    groups: Sequence[Group],
    are_periods: bool,
    series: Series,
    quotes: list[str],
) -> Change:
    is_lasting = are_periods and shift.stop == len(groups)
    up, down = ("rose", "fell") if is_lasting else ("higher", "lower")
    return Change(
        topic=series.topic,
        leaning=series.leaning,
        words=None,
        direction=up if shift.share > shift.share_elsewhere else down,
        groups=[group.name for group in groups[shift.start : shift.stop]],
        share=shift.share,
        share_elsewhere=shift.share_elsewhere,
        p_value=shift.p_value,
        quotes=list(dict.fromkeys(quotes))[:_QUOTES],
    )

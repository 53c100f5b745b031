"""Sets two models' answers to the same texts side by side, before one replaces the other."""

import collections
import itertools
import logging
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from educe_jax.config.definitions import Definitions, Topic, name_key
from educe_jax.data.examples import COLUMN_END
from educe_jax.data.tables import answers
from educe_jax.data.tables.answers import Row
from educe_jax.errors import UserError
from educe_jax.files import storage
from educe_jax.report import reasons, templating
from educe_jax.runtime import comparison, explanations
from educe_jax.runtime.explanations import Record
from educe_jax.runtime.predictor import Predictor

logger = logging.getLogger(__name__)


class Comparison(dict[str, Any]):
    """What `compare` found, with the keys of the JSON file."""

    def save(self, path: storage.Location) -> None:
        """Writes the figures as `.json`, or the page as `.html`."""
        if storage.ending(path, ".json", ".html") == ".json":
            storage.write_json(path, self)
            return
        with storage.atomic_file(path) as file:
            file.write(templating.fill("comparison.html", **self))


def compare(
    old: Predictor, new: Predictor, rows: Sequence[Row], new_texts: list[str]
) -> Comparison:
    """The new model reads `new_texts`, since it may have been trained on other columns."""
    _require_comparable(old, new)
    if not any(row.text.strip() for row in rows):
        raise UserError("There are no texts to compare the models on.")
    texts, labels = [row.text for row in rows], list(dict.fromkeys([*old.labels, *new.labels]))
    before, after = _answers(old, texts, labels), _answers(new, new_texts, old.labels)
    was, now = ([record["prediction"] for record in side] for side in (before, after))
    true = answers.true_answers(rows, old.task, labels)
    if not answers.are_of(true, labels):
        if rows[0].labels:
            logger.warning("No row has one of the models' labels, so no answer is scored.")
        true = [None] * len(rows)
    scored = [at for at, text in enumerate(texts) if text.strip() and true[at] is not None]
    sides = [[side[at] for at in scored] for side in (was, now, true)]
    tested = comparison.compare(old, *sides)
    outcomes = dict.fromkeys(itertools.compress(scored, tested.fixed), "fixed")
    outcomes |= dict.fromkeys(itertools.compress(scored, tested.broken), "broken")
    changes = [
        {
            "row": at,
            "text": texts[at].replace(COLUMN_END, " "),
            "label": true[at],
            "outcome": outcomes.get(at, "changed"),
            "old": before[at],
            "new": after[at],
        }
        for at in np.flatnonzero(comparison.differ(old, was, now)).tolist()
    ]
    figures = tested.summary() if scored else dict.fromkeys(tested.summary())
    return Comparison(
        {"texts": len(rows), "labelled": len(scored)} | figures,
        changed=len(changes),
        old=_described(old, texts, sides[0], sides[2]),
        new=_described(new, new_texts, sides[1], sides[2]),
        labels=_added_and_lost(old.labels, answers.respelt(list(new.labels), old.labels)),
        topics=_topic_edits(old.file, new.file),
        changes=changes,
    )


def _require_comparable(old: Predictor, new: Predictor) -> None:
    if old.settings.reads_photos or new.settings.reads_photos:
        raise UserError("Only models that read texts can be compared.")
    if (old.task.has_labels, old.task.is_exclusive) != (new.task.has_labels, new.task.is_exclusive):
        raise UserError(
            f"The old model has --task={old.task_name} and the new one --task={new.task_name}, so "
            "their answers cannot be compared. Score each with educe evaluate."
        )
    if not old.task.has_labels and set(old.labels) != set(new.labels):
        raise UserError(f"The old model predicts {old.labels}, but the new one {new.labels}.")


def _answers(model: Predictor, texts: list[str], labels: Sequence[str]) -> list[Record]:
    """Only this much of each record is kept, since a whole one may take many kilobytes."""
    return [
        {
            "prediction": answers.respelt(record["prediction"], labels),
            "reasons": reasons.in_words(record),
        }
        for chunk in answers.in_chunks(texts)
        for record in explanations.explain(model, chunk)
    ]


def _described(
    model: Predictor, texts: list[str], found: list[Any], true: list[Any]
) -> dict[str, Any]:
    topics = model.file.topics
    described = {
        "topics": len(topics),
        "approved": sum(bool(topic.approved) for topic in topics),
        "trained_on": int(model.was_trained_on(texts).sum()),
    }
    if not true:
        return described
    error = float(comparison.errors(model, found, true).mean())
    if model.task.has_labels:
        return described | {"accuracy": 1 - error, "by_label": _scores_by_label(found, true)}
    by_label = {}
    for column in model.labels:
        misses = np.array([a[column] - b[column] for a, b in zip(found, true, strict=True)])
        by_label[column] = {"examples": len(true), "mse": float(np.mean(misses**2))}
    return described | {"mse": error, "by_label": by_label}


def _scores_by_label(found: list[Any], true: list[Any]) -> dict[str, dict[str, Any]]:
    predicted, given, right = (collections.Counter[str]() for _ in range(3))
    for pair in zip(found, true, strict=True):
        answer, truth = map(answers.names_in, pair)
        predicted.update(answer)
        given.update(truth)
        right.update(answer & truth)
    return {
        label: {
            "examples": examples,
            "precision": right[label] / predicted[label] if predicted[label] else None,
            "recall": right[label] / examples,
            "f1": 2 * right[label] / (predicted[label] + examples),
        }
        for label, examples in sorted(given.items())
    }


def _added_and_lost(old: Iterable[str], new: Iterable[str]) -> dict[str, list[str]]:
    return {"added": sorted(set(new) - set(old)), "lost": sorted(set(old) - set(new))}


def _topic_edits(old: Definitions, new: Definitions) -> dict[str, list[Any]]:
    """A topic stays the same one while it keeps its name, or else most of its examples."""
    unmatched = {name_key(topic.name): topic for topic in new.topics}
    namesakes = [unmatched.pop(name_key(topic.name), None) for topic in old.topics]
    lost, edited = [], []
    for topic, namesake in zip(old.topics, namesakes, strict=True):
        renamed = (key for key, other in unmatched.items() if _share_examples(topic, other))
        if not (successor := namesake or unmatched.pop(next(renamed, ""), None)):
            lost.append(topic.name)
            continue
        was, now = _definition(topic, old), _definition(successor, new)
        if parts := [part for part in was if was[part] != now[part]]:
            examples = _added_and_lost(topic.examples, successor.examples)
            edited.append(
                {"topic": successor.name, "was": topic.name, "parts": parts, "examples": examples}
            )
    return {"added": [topic.name for topic in unmatched.values()], "lost": lost, "edited": edited}


def _share_examples(old: Topic, new: Topic) -> bool:
    return 2 * len(set(old.examples) & set(new.examples)) > len(old.examples)


def _definition(topic: Topic, file: Definitions) -> dict[str, Any]:
    corrections = {(one.text, one.leaning) for one in file.corrections if one.topic == topic.name}
    return {
        "name": topic.name,
        "examples": set(topic.examples),
        "corrections": corrections,
        "ignore": topic.ignore,
    }

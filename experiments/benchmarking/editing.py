"""Measures how well a prototype model follows its owner, on CEBaB and Banking77.

    python -m experiments.benchmarking.editing --data_dir=data --seeds=0,1,2

docs/results.md explains each figure.
"""

import dataclasses
import itertools
import json
import random
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from educe_jax import EduceClassifier, EduceRegressor
from educe_jax.config.definitions import Correction, Definitions
from educe_jax.config.options import Options, option
from educe_jax.data.tables import reading
from educe_jax.evaluation import aspects
from educe_jax.prototypes import suspects
from educe_jax.prototypes.editing import concept_file, edits
from educe_jax.runtime.prototypes.predictor import PrototypePredictor
from educe_jax.workflows import editing
from experiments import program

Rows = list[dict[str, str]]
Figures = dict[str, float]

ASPECTS = ("food", "service", "ambiance", "noise")
_OWN_TOPICS = str(Path(__file__).with_name("restaurant_topics.yaml"))
_LEANINGS = {"positive": "for", "negative": "against"}
_CORRECTIONS, _TIMED, _SWAPPED = 50, 5, 0.05


@dataclasses.dataclass(frozen=True, kw_only=True)
class EditingOptions(Options):
    data_dir: str = option("data", "Holds a folder for each data set.")
    seeds: str = option("0,1,2", "Comma-separated.")
    parts: str = option("", "What to measure, comma-separated. Unset: everything.")


def correcting(data: Path, seed: int) -> Figures:
    """An owner's four topics, and then corrections of clauses in dev's first half."""
    train, dev, test = (cebab(data, name) for name in ("train_small", "dev", "test"))
    model = trained(train, dev, seed=seed, concept_file=_OWN_TOPICS)
    editor = editing.Editor(
        inner_of(model), *(model._examples(*texts_and_labels(own)) for own in (train, dev))
    )
    wrong = list(_wrong_clauses(editor.model, dev[: len(dev) // 2]))
    chosen, file = random.Random(seed).sample(wrong, _CORRECTIONS), editor.model.exported()
    before, kept, seconds = topics_of(model, test), [], []
    for correction in chosen[:_TIMED]:
        start = time.perf_counter()
        after = model._wrapping(editor.rebuild(file._replace(corrections=(correction,))))
        seconds.append(time.perf_counter() - start)
        kept.append(np.mean([a == b for a, b in zip(before, topics_of(after, test), strict=True)]))
    corrected = model._wrapping(editor.rebuild(file._replace(corrections=tuple(chosen))))
    figures = {"texts_unmoved_by_one": float(np.mean(kept)), "seconds_for_one": max(seconds)}
    for name, own in (("own_topics", model), ("corrected", corrected)):
        matching, scored = marked(own, dev), marked(own, test)
        figures |= {
            f"{name}_accuracy": own.score(*texts_and_labels(test)),
            f"{name}_recovery": aspects.recovery(matching, scored)["recovery"],
            f"{name}_dev_recovery": aspects.recovery(*matching.halves())["recovery"],
        }
    return figures


def retraining(data: Path, seed: int) -> Figures:
    """Approves every topic, and trains on as many other reviews with another seed."""
    train, dev, test = (cebab(data, name) for name in ("train_small", "dev", "test"))
    used = {row["text"] for row in train}
    others = [row for row in cebab(data, "train") if row["text"] not in used]
    first = trained(train, dev, seed=seed)
    approved: Definitions = edits.approve(inner_of(first).exported(), None, True)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "concepts.yaml")).write_text(concept_file.write(approved), "utf-8")
        rows = random.Random(seed).sample(others, len(train))
        second = trained(rows, dev, seed=seed + 100, concept_file=str(path))
    old, new = (_clause_topics(inner_of(own), test) for own in (first, second))
    return {
        "names_kept": float(np.isin(first.concept_names_, second.concept_names_).mean()),
        "clauses_kept": float(np.mean(old == new)),
        "retrained_accuracy": second.score(*texts_and_labels(test)),
    }


def find_suspects(data: Path, seed: int) -> Figures:
    """The share of swapped rows among as many top suspects: ours, and cleanlab's best."""
    from cleanlab.rank import get_label_quality_scores
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    rows, draw = read_rows(data / "banking77/train.csv", ["category"]), random.Random(seed)
    texts, labels = [row["text"] for row in rows], [row["category"] for row in rows]
    classes, swapped = sorted(set(labels)), draw.sample(range(len(rows)), int(_SWAPPED * len(rows)))
    for row in swapped:
        labels[row] = draw.choice([label for label in classes if label != labels[row]])
    model = EduceClassifier(model="prototypes", seed=seed)
    model.fit(texts, labels, validation=(texts[::20], labels[::20]))
    inner, ids = inner_of(model), np.searchsorted(classes, labels)
    found = suspects.find(inner, model._examples(texts, labels), inner.reader.encode(texts))
    vectors, theirs = inner.reader.vectors(texts).astype(np.float32), []
    for c in (1, 10, 100):
        probe = LogisticRegression(C=c, max_iter=300)
        odds = cross_val_predict(probe, vectors, ids, cv=5, method="predict_proba")
        for method in ("self_confidence", "normalized_margin"):
            theirs.append(get_label_quality_scores(ids, odds, method=method).argsort())

    def precision(ranked: Any) -> float:
        return len(set(ranked[: len(swapped)]) & set(swapped)) / len(swapped)

    ours = [int(suspect.row) - 1 for suspect in found]
    return {"suspects": precision(ours), "cleanlab": max(map(precision, theirs))}


def _wrong_clauses(model: PrototypePredictor, rows: Rows) -> Iterator[Correction]:
    """CEBaB's edits change one aspect. A review's one new clause is therefore about that aspect."""
    originals = {row["original_id"]: row["text"] for row in rows if not row["edited_aspect"]}
    for row in rows:
        aspect, original = row["edited_aspect"], originals.get(row["original_id"])
        if not (original and row.get(aspect) in _LEANINGS):
            continue
        new = set(model.reader.cut([row["text"]]).texts) - set(model.reader.cut([original]).texts)
        if len(new) == 1:
            right = Correction(new.pop(), aspect.capitalize(), _LEANINGS[row[aspect]])
            found = model.decide(model.reader.encode([right.text])).concepts
            assert found is not None
            names = itertools.compress(model.concept_names, found.present[0])
            if f"{right.topic} ({right.leaning})" not in names:
                yield right


def topics_of(model: EduceClassifier, rows: Rows) -> list[set[str]]:
    names = [note["topic"] for note in inner_of(model).notes]
    return [
        set(itertools.compress(names, own)) for own in model.transform(texts_and_labels(rows)[0])
    ]


def _clause_topics(model: PrototypePredictor, rows: Rows) -> np.ndarray:
    names = np.array([topic.name for topic in model.file.topics])
    clauses = model.reader.encode(texts_and_labels(rows)[0])
    return names[model.placer(model.topics).place(clauses, model.leanings(clauses)).topic]


def marked(model: EduceClassifier, rows: Rows) -> aspects.Marked:
    cells = {aspect: [row[aspect] for row in rows] for aspect in ASPECTS}
    return aspects.Marked(model.transform(texts_and_labels(rows)[0]) > 0, cells)


def trained(train: Rows, dev: Rows, **settings: Any) -> EduceClassifier:
    return EduceClassifier(model="prototypes", **settings).fit(
        *texts_and_labels(train), validation=texts_and_labels(dev)
    )


def inner_of(model: EduceClassifier | EduceRegressor) -> PrototypePredictor:
    inner = editing.editable(model._fitted)
    inner.reader.encoder.remember(True)
    return inner


def cebab(data: Path, name: str) -> Rows:
    return read_rows(
        data / f"cebab/{name}.csv", ["label", *ASPECTS, "original_id", "edited_aspect"]
    )


def banking(data: Path, name: str) -> Rows:
    rows = read_rows(data / f"banking77/{name}.csv", ["category"])
    return [{"text": row["text"], "label": row["category"]} for row in rows]


def read_rows(path: Path, columns: list[str]) -> Rows:
    found = reading.read_texts(str(path), reading.TableOptions(text_column="text"), columns)
    return [{"text": text, **cells} for text, cells in found]


def texts_and_labels(rows: Rows) -> tuple[list[str], list[str]]:
    return [row["text"] for row in rows], [row["label"] for row in rows]


def main(options: EditingOptions) -> None:
    measure(
        {"correcting": correcting, "retraining": retraining, "suspects": find_suspects}, options
    )


def measure(parts: Mapping[str, Callable[[Path, int], Figures]], options: EditingOptions) -> None:
    program.tune_process()
    for part, seed in itertools.product(
        program.items(options.parts) or parts, program.items(options.seeds)
    ):
        figures = parts[part](Path(options.data_dir), int(seed))
        print(json.dumps({"part": part, "seed": int(seed), **figures}), flush=True)


if __name__ == "__main__":
    program.run(main, EditingOptions)

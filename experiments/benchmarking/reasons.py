"""Measures a prototype model where a single training command cannot.

    python -m experiments.benchmarking.reasons --data_dir=data --seeds=0,1,2

docs/results.md explains each figure.
"""

import collections
import random
import tempfile
from pathlib import Path

import numpy as np

from educe_jax import EduceClassifier, EduceRegressor
from educe_jax.config.definitions import Definitions, Topic
from educe_jax.data import published, splits
from educe_jax.data.examples import Corpus, Examples
from educe_jax.evaluation import aspects, baselines
from educe_jax.evaluation.assessment import Assessment
from educe_jax.evaluation.gold import Gold
from educe_jax.prototypes.editing import concept_file
from educe_jax.prototypes.topics.discovery import OVERALL
from educe_jax.runtime.explanations import selected_ranges
from educe_jax.workflows import editing
from experiments import program
from experiments.benchmarking import editing as owner
from experiments.benchmarking.editing import Figures, Rows, inner_of, texts_and_labels

_OFF_TOPIC = Path(__file__).with_name("off_topic.csv")  # Model-written, and used for no choice.
_FOLDS, _ROWS_A_CLASS, _INTENTS, _EXAMPLES = 5, 10, 15, 4
_BEER_TRAINING, _BEER_VALIDATION = 1_000, 200
# The owner keeps a topic whose name has one of these words.
_BEER_WORDS = {
    "appearance": "appearance color colour foam glass head hue lace lacing look pour retention",
    "smell": "aroma aromas nose scent smell",
    "palate": "body carbonation feel mouth mouthfeel palate texture",
}


def restaurants(data: Path, seed: int) -> Figures:
    train, dev, test = (owner.cebab(data, name) for name in ("train_small", "dev", "test"))
    model = owner.trained(train, dev, seed=seed)
    scores = model.evaluate(*texts_and_labels(test))
    strange = owner.topics_of(model, owner.read_rows(_OFF_TOPIC, ["label"]))
    return {
        "accuracy": scores["accuracy"],
        "named": scores["named_share"],
        "recovery": aspects.recovery(owner.marked(model, dev), owner.marked(model, test))[
            "recovery"
        ],
        "off_topic_unnamed": float(np.mean([own <= {"Other", OVERALL} for own in strange])),
    }


def few_rows(data: Path, seed: int) -> Figures:
    draw, classes = random.Random(seed), _by_label(owner.banking(data, "train"))
    train = [row for rows in classes.values() for row in draw.sample(rows, _ROWS_A_CLASS)]
    return _beside_simple_models(train, owner.banking(data, "test"), seed)


def complaints(data: Path, seed: int) -> Figures:
    rows = owner.read_rows(data / "complaints/train.csv", ["label"])
    texts, labels = texts_and_labels(rows)
    targets = np.array(labels)[:, None] == np.unique(labels)
    fold = splits.folds_of_examples(Examples(texts, targets), _FOLDS, seed)
    parts = [(np.array(rows)[fold != at], np.array(rows)[fold == at]) for at in range(_FOLDS)]
    found = [_beside_simple_models(list(train), list(test), seed) for train, test in parts]
    sizes = np.bincount(fold)
    return {key: float(np.average([own[key] for own in found], weights=sizes)) for key in found[0]}


def intents(data: Path, seed: int) -> Figures:
    """Some intents are the owner's only topics, each with a few training texts as examples."""
    draw, train, test = (
        random.Random(seed),
        owner.banking(data, "train"),
        owner.banking(data, "test"),
    )
    chosen = draw.sample(sorted(_by_label(train).items()), _INTENTS)
    topics = (
        Topic(label, tuple(row["text"].strip() for row in draw.sample(rows, _EXAMPLES)))
        for label, rows in chosen
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "concepts.yaml")
        path.write_text(concept_file.write(Definitions(tuple(topics), discover=False)), "utf-8")
        model = EduceClassifier(model="prototypes", seed=seed, concept_file=str(path))
        model.fit(*texts_and_labels(train))
    found = [own - {"Other"} for own in owner.topics_of(model, test)]
    hits = sum(row["label"] in own for row, own in zip(test, found, strict=True))
    due = sum(row["label"] in dict(chosen) for row in test)
    return {"precision": hits / sum(map(len, found)), "recall": hits / due}


def beer(data: Path, seed: int) -> Figures:
    """The precision of the reasons, before and after the owner ignores the other topics."""
    figures = {}
    for aspect, words in _BEER_WORDS.items():
        corpus = published.load("beer", str(data), aspect)
        train = splits.subset(corpus.train, _BEER_TRAINING, seed=0)
        held = splits.subset(corpus.validation, _BEER_VALIDATION, seed=0)
        fitted = EduceRegressor(model="prototypes", seed=seed)
        model = inner_of(
            fitted.fit(train.inputs, train.targets, validation=(held.inputs, held.targets))
        )
        file = model.exported()
        topics = tuple(
            topic._replace(
                ignore=set(words.split()).isdisjoint(topic.name.lower().replace(",", "").split())
            )
            for topic in file.topics
        )
        edited = editing.Editor(model, train, held).rebuild(file._replace(topics=topics))
        assert corpus.test
        gold = Gold(corpus.test.inputs, corpus.test.annotations or ())
        encoded, spans = (
            model.reader.encode(corpus.test.inputs),
            model.reader.spans(corpus.test.inputs),
        )
        for name, own in (("unedited", model), ("edited", edited)):
            scores = gold.rationale_scores(
                selected_ranges(spans, encoded, np.asarray(own.decide(encoded).selected))
            )
            figures[f"{aspect}_{name}_precision"] = scores["rationale_precision"]
            figures[f"{aspect}_{name}_words"] = scores["selected_fraction"]
    return figures


def _beside_simple_models(train: Rows, test: Rows, seed: int) -> Figures:
    model = EduceClassifier(model="prototypes", seed=seed).fit(*texts_and_labels(train))
    inner, (seen, unseen) = (
        inner_of(model),
        (model._examples(*texts_and_labels(own)) for own in (train, test)),
    )
    assessment = Assessment(inner, unseen, inner.reader.encode(unseen.inputs))
    simple = baselines.simple_models(
        Corpus("classes", inner.labels, seen, unseen, unseen), assessment
    )
    return {name: own["accuracy"] for name, own in ({"ours": assessment.scores} | simple).items()}


def _by_label(rows: Rows) -> dict[str, Rows]:
    classes = collections.defaultdict(list)
    for row in rows:
        classes[row["label"]].append(row)
    return classes


def main(options: owner.EditingOptions) -> None:
    parts = restaurants, few_rows, complaints, intents, beer
    owner.measure({part.__name__: part for part in parts}, options)


if __name__ == "__main__":
    program.run(main, owner.EditingOptions)

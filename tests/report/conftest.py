"""Models set by hand, whose every decision a test can work out for itself."""

import dataclasses
import tempfile
import types

import numpy as np
import pytest
import yaml

from educe_jax import EduceClassifier
from educe_jax.config.settings import Settings
from educe_jax.data import photos
from educe_jax.data.examples import Corpus, Examples
from educe_jax.evaluation import baselines
from educe_jax.evaluation.assessment import Assessment
from educe_jax.features.photos.reader import PhotoReader
from educe_jax.features.words.reader import WordReader
from educe_jax.features.words.vectors import ListedVectors
from educe_jax.networks.predictor import NetworkPredictor
from educe_jax.runtime.decisions import Concepts, Decision
from educe_jax.runtime.text.tokens import Tokenizer
from tests import photo_fixtures


class CuePredictor(NetworkPredictor):
    """Concept c is present if a word's vector is 1 at c. Its excerpt is that word and the next."""

    def decide(self, encoded):
        shape = len(encoded), len(self.weights)
        present, start, stop = np.zeros(shape, bool), np.zeros(shape, int), np.zeros(shape, int)
        selected, width = np.zeros(len(encoded.ids), bool), 1 if self.settings.backbone else 2
        is_cue = encoded.table[:, : shape[1]] == 1
        for row, (offset, length) in enumerate(zip(encoded.offsets, encoded.lengths, strict=True)):
            if length:
                cues = is_cue[encoded.ids[offset : offset + length]]
                present[row], start[row] = cues.any(0), cues.argmax(0)
                stop[row] = np.minimum(start[row] + width, length)
            for concept in np.flatnonzero(present[row]):
                selected[offset + start[row, concept] : offset + stop[row, concept]] = True
        found = Concepts(present, start, stop, present)
        parts = self.logits(present), selected, found, None, present.astype(float)
        return Decision(*parts[: {"educe": 5, "rationale": 2, "baseline": 1}[self.settings.model]])


class ColourBackbone:
    """A region's vector says which shape's colour lies at its centre."""

    grid = 7

    def features(self, paths, cache):
        return np.array([self._regions(photos.open_photo(path)) for path in paths], np.float16)

    def _regions(self, photo):
        boxes = [photos.region_box(photo.size, region, self.grid) for region in range(self.grid**2)]
        pixels = [photo.getpixel(((a + c) // 2, (b + d) // 2)) for a, b, c, d in boxes]
        return [[pixel == colour for colour in photo_fixtures.SHAPES.values()] for pixel in pixels]


def cue_predictor(cues, labels, weights, task="classes", model="educe", names=None, max_words=4000):
    vectors = ListedVectors(np.eye(len(cues), dtype=np.float16), {w: i for i, w in enumerate(cues)})
    zeros = np.zeros(len(labels))
    return CuePredictor(
        Settings(model=model, concepts=len(cues), tune_vectors=False),
        task,
        tuple(labels),
        WordReader(vectors, Tokenizer(), max_words),
        {"head": {"output": np.array(weights, float), "base": zeros}},
        offset=zeros,
        scale=zeros + 1,
        thresholds=zeros,
        concept_names=tuple(names or cues) if model == "educe" else (),
    )


def assess(predictor, inputs, targets, annotations=None):
    """An assessment, and the least of metrics.json that a page needs."""
    examples = Examples(inputs, targets, annotations)
    assessment = Assessment(predictor, examples, predictor.reader.encode(inputs))
    corpus = Corpus(predictor.task_name, predictor.labels, examples, examples)
    constant = baselines.constant(corpus, examples)
    return assessment, {"test": assessment.metrics, "baselines": {"constant": constant}}


NEWS = [
    ("the goal came late", "sport"),
    ("a goal and a goal", "sport"),
    ("one goal came early", "sport"),
    ("the bank goal today", "sport"),
    ("the bank shut down", "money"),
    ("a bank of england", "money"),
    ("their goal is profit", "money"),
    ("nothing to see", "arts"),
]


def news(task="classes", model="educe", labels=("sport", "money", "arts"), names=None, suffix=""):
    """`goal` adds 2 to sport and takes 1 from money; `bank` adds 4 to money; `zebra` is dead."""
    weights = [[2, -1, 0], [0, 4, 0], [0, 0, 1]]
    predictor = cue_predictor(["goal", "bank", "zebra"], labels, weights, task, model, names)
    columns = [("sport", "money", "arts").index(label) for _, label in NEWS]
    kind = float if task in ("regression", "ratings") else np.uint8
    return assess(predictor, [text + suffix for text, _ in NEWS], np.eye(3, dtype=kind)[columns])


def shapes(folder):
    examples = photos.load_examples(
        photo_fixtures.write_class_photos(folder, 4), tuple(photo_fixtures.SHAPES)
    )
    predictor = dataclasses.replace(
        cue_predictor(["red", "green", "blue"], photo_fixtures.SHAPES, 3 * np.eye(3) - 1),
        settings=Settings(backbone="colours", concepts=3, tune_vectors=False),
        reader=PhotoReader(ColourBackbone()),
    )
    return assess(predictor, examples.inputs, examples.targets)


def crowd(rows=400, words=12, labels=77, concepts=83):
    """Random texts with the cue of their label and three others."""
    rng = np.random.default_rng(0)
    cues, truth = [f"cue{c}" for c in range(concepts)], rng.integers(labels, size=rows)
    weights = 2 * np.eye(concepts, labels) + rng.normal(0, 0.2, (concepts, labels))
    texts = rng.choice(["my", "card", "payment", "was", "not", "accepted", "today"], (rows, words))
    for text, label in zip(texts, truth, strict=True):
        text[rng.choice(words, 4, replace=False)] = [cues[label], *rng.choice(cues, 3)]
    names = [f"card_payment_not_recognised_{label}" for label in range(labels)]
    predictor = cue_predictor(cues, names, weights)
    return assess(predictor, list(map(" ".join, texts)), np.eye(labels, dtype=np.uint8)[truth])


@pytest.fixture(scope="session")
def stars():
    """A real prototype model, assessed on made-up reviews whose labels sort out of order."""
    remarks = {
        "Food": ("The food was {}.", "The pasta tasted {}."),
        "Service": ("The service was {}.", "Our waiter was {}."),
    }
    tones = [("awful", "terrible", "bad", "poor"), ("great", "lovely", "superb", "excellent")]
    rng, texts, labels = np.random.default_rng(0), [], []
    for _ in range(200):
        sides = rng.integers(2, size=2)
        said = zip(remarks.values(), sides, strict=True)
        texts.append(" ".join(rng.choice(f).format(rng.choice(tones[side])) for f, side in said))
        labels.append(("8", "9", "10")[sides.sum()])
    topics = [
        {"name": name, "examples": [form.format(tone[0]) for form in forms for tone in tones]}
        for name, forms in remarks.items()
    ]
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        yaml.safe_dump({"discover": False, "topics": topics}, file)
        file.flush()
        model = EduceClassifier(model="prototypes", concept_file=file.name).fit(texts, labels)
    labels[:4] = ["8", "10", "8", "10"]
    return assess(model._fitted, texts, model._examples(texts, labels).targets)


@pytest.fixture(scope="session")
def build():
    return types.SimpleNamespace(
        predictor=cue_predictor, assess=assess, news=news, shapes=shapes, crowd=crowd
    )

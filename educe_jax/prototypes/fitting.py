"""Trains a prototype model: leanings, topics, concepts, the output layer, and then names."""

import dataclasses
import logging
from typing import Any

import numpy as np

from educe_jax.data.examples import example_weights
from educe_jax.errors import UserError
from educe_jax.features.encoded import unit
from educe_jax.models.concepts.seeds import parse_seeds
from educe_jax.models.interface import Params, Reasons
from educe_jax.models.prototypes import PrototypeConfig
from educe_jax.prototypes import concepts, discovery, leanings, names, output, shortcuts, topics
from educe_jax.prototypes.predictor import PrototypePredictor
from educe_jax.prototypes.reader import ClauseReader, Clauses
from educe_jax.prototypes.sides import Sides
from educe_jax.prototypes.topics import Topic
from educe_jax.training import loop
from educe_jax.training.checkpoints import Progress
from educe_jax.training.prepared import Prepared

logger = logging.getLogger(__name__)

_DESCRIBED_CLAUSES = 12_000  # A random sample, from which names and keywords are taken.


def fit(prepared: Prepared, hooks: loop.Hooks) -> tuple[PrototypePredictor, Progress]:
    corpus, settings, clauses = prepared.corpus, prepared.settings, prepared.train
    assert isinstance(clauses, Clauses) and isinstance(prepared.reader, ClauseReader)
    model = PrototypePredictor.untrained(settings, corpus, prepared.reader)
    sides = Sides(model.task, len(corpus.labels))
    if PrototypeConfig.of(settings).has("order"):
        sides = Sides.of(model.task, corpus.labels, corpus.train.targets, clauses.means())
    if len(sides.positions) > 2:
        ordered = (corpus.labels[label] for label in np.argsort(sides.positions))
        logger.info("The classes lie on a scale: %s.", " < ".join(ordered))
    weights, out_of_fold, progress = leanings.fit(prepared, sides, hooks)

    logger.info("Finding the topics.")
    given = [Topic(name, tuple(own)) for name, own in parse_seeds(settings.seed_concepts).items()]
    seen = leanings.of_clauses(weights, clauses, clauses.ids)
    placed = _placed(given, model.reader, weights, sides)
    found = discovery.find_topics(clauses, seen, sides, placed, settings)
    paired = discovery.pair_up(found, clauses, out_of_fold, sides, settings, len(given))
    if not len(pairs := _pairs(paired["owners"])):
        raise UserError("No concept is left. Lower --min_effect.")

    reasons = concepts.reasons(paired, clauses, concepts.read(paired, sides, clauses, out_of_fold))
    targets = model.network_targets(corpus.train.targets)
    emphasis = example_weights(targets, settings.balance_classes, corpus.train.weights)
    directions = sides.directions()[pairs[:, 1]]
    head = output.fit(reasons, clauses, directions, sides, targets, emphasis, settings)
    model = dataclasses.replace(
        model,
        settings=dataclasses.replace(settings, concepts=len(pairs)),
        params={"leanings": weights, "topics": paired, "head": head},
        positions=sides.positions,
    )
    return _described(model, clauses, reasons, given, found.examples), progress


def _placed(
    given: list[Topic], reader: ClauseReader, weights: Params, sides: Sides
) -> discovery.Given:
    centres, taken = np.zeros((len(given), len(reader.centre)), np.float32), []
    for row, topic in enumerate(given):
        examples = reader.encode(topic.examples)
        if not examples.ids.any():
            raise UserError(f"The examples of the topic {topic.name!r} hold no words.")
        centres[row] = examples.table[examples.ids].mean(0, np.float32)
        leaning = leanings.of_clauses(weights, examples, examples.ids).mean(0)
        taken.append(sides.strengths(leaning).argmax())
    return discovery.Given(centres, np.array(taken, int))


def _pairs(owners: np.ndarray) -> np.ndarray:
    """Each concept's topic and side."""
    return np.argwhere(owners >= 0)[np.argsort(owners[owners >= 0])]


def _described(
    model: PrototypePredictor,
    clauses: Clauses,
    reasons: Reasons,
    given: list[Topic],
    examples: dict[tuple[int, int], list[str]],
) -> PrototypePredictor:
    """The same model with its topics, and each concept's name and notes."""
    owners, sides, language = (
        model.params["topics"]["owners"],
        model.sides,
        model.reader.languages[0],
    )
    pairs, rng = _pairs(owners).tolist(), np.random.default_rng(0)
    sample = rng.permutation(np.flatnonzero(reasons.concept >= 0))[:_DESCRIBED_CLAUSES]
    members = [sample[reasons.concept[sample] == concept] for concept in range(len(pairs))]
    texts = [[clauses.texts[row] for row in clauses.ids[rows]] for rows in members]
    listed = [list(topic.examples) for topic in given] + [[] for _ in owners[len(given) :]]
    for (topic, _), own in examples.items():
        listed[topic] += own
    by_topic = [[text for concept in row[row >= 0] for text in texts[concept]] for row in owners]
    by_hand = [topic.name for topic in given]
    titles = names.name_topics(names.Index(by_topic, language), listed, by_hand, sides.are_scales)
    index, at_ends = names.Index(texts, language), shortcuts.places(clauses.lengths)
    towards, tags = sides.names(model.labels), sides.tags(model.labels)
    notes, concept_names = list[dict[str, Any]](), list[str]()
    for concept, (topic, side) in enumerate(pairs):
        is_main = concept == owners[topic][owners[topic] >= 0].min()
        own = listed[topic] if is_main and topic < len(given) else examples.get((topic, side), [])
        wanted = [f"{titles[topic]} ({tags[side]})"]
        if is_main and (topic < len(given) or not sides.are_scales):
            wanted.insert(0, titles[topic])
        elif sides.are_scales and titles[topic] in map(names.as_name, listed[topic]):
            wanted[:0] = filter(None, map(names.as_name, own))  # The title takes one side only.
        concept_names.append(next(name for name in wanted if name not in concept_names))
        note = {
            "topic": titles[topic],
            "leaning": towards[side],
            "examples": own or _typical(model, clauses, members[concept]),
            "keywords": index.keywords(concept),
            "sentences": int((reasons.concept == concept).sum()),
        }
        sign = shortcuts.sign(texts[concept], at_ends[members[concept]])
        notes.append(note | ({"shortcut": sign} if sign else {}))
    return dataclasses.replace(
        model,
        topics=tuple(Topic(name, tuple(own)) for name, own in zip(titles, listed, strict=True)),
        concept_names=tuple(concept_names),
        concept_notes=tuple(notes),
    )


def _typical(model: PrototypePredictor, clauses: Clauses, rows: np.ndarray) -> list[str]:
    """Stand-ins, for a concept whose side none of its topic's examples takes."""
    texts = [clauses.texts[row] for row in clauses.ids[rows]]
    seen = unit(clauses.table[clauses.ids[rows]] @ model.params["topics"]["view"])
    chosen = topics.pick_examples(seen, texts, PrototypeConfig.examples) if texts else []
    return [texts[at] for at in chosen]

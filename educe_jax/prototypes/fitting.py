"""Trains a prototype model: its leanings, then its topics, and then all that follows from them."""

import dataclasses
import logging
import time

import numpy as np

from educe_jax.config.definitions import Definitions, Entry, Topic, name_key
from educe_jax.config.settings import MAX_CONCEPTS
from educe_jax.features.encoded import unit
from educe_jax.models.concepts.seeds import parse_seeds
from educe_jax.models.prototypes import PrototypeConfig
from educe_jax.prototypes import discovery, examples, leanings, placing, reading, tuning
from educe_jax.prototypes.assembly import Builder
from educe_jax.prototypes.parameters import Unseen, Weights
from educe_jax.prototypes.predictor import PrototypePredictor
from educe_jax.prototypes.reader import Clauses
from educe_jax.prototypes.sides import Leanings
from educe_jax.training import loop
from educe_jax.training.checkpoints import Checkpoints, Progress
from educe_jax.training.prepared import Prepared

logger = logging.getLogger(__name__)


def fit(prepared: Prepared, hooks: loop.Hooks) -> tuple[PrototypePredictor, Progress, Prepared]:
    """Also returns the corpus as the model reads it, which tuning changes."""
    started, corpus, settings = time.monotonic(), prepared.corpus, prepared.settings
    model = PrototypePredictor.untrained(settings, corpus, prepared.reader)
    model = dataclasses.replace(model, positions=tuple(prepared.facts["scale"]))
    tuned = tuning.tune(prepared, model.sides, hooks) if settings.tune_layers else None
    if tuned:
        prepared = tuned.prepared
        model = dataclasses.replace(model, reader=prepared.reader)  # type: ignore[arg-type]
    learner = tuning.learner_of(prepared, model.sides)

    logger.info("Fitting the leanings.")
    out_of_fold, start = learner.out_of_fold()
    model = model.with_params(**learner.fit(start if tuned else _resumed(hooks.checkpoints, start)))
    train, held = learner.train.clauses, learner.validation.clauses
    held_leanings = model.leanings(held)
    nothing = np.zeros(0, np.int64)
    unseen = Unseen(
        *leanings.remembered([(train, out_of_fold), (held, held_leanings)]),
        tuned_on=tuned.seen if tuned else nothing,
        rows=leanings.key_of_rows(corpus.train),
        taught=nothing,
    )
    builder = Builder.of(model.with_params(unseen=unseen), learner)

    logger.info("Finding the topics.")
    builder, file = _with_topics(builder, prepared.given.for_training())
    built = builder.build(file)
    if tuned:
        return built, tuned.progress, prepared
    scores = leanings.of_texts(held_leanings, model.leaning_weights(is_blind=True).bias, held)
    record = {
        "epoch": 1,
        **leanings.figures_of(model.sides, scores, learner.targets[0][len(train) :]),
    }
    hooks.on_epoch(record)
    return (
        built,
        Progress(seconds=time.monotonic() - started, history=[record], best_epoch=0),
        prepared,
    )


def _resumed(checkpoints: Checkpoints | None, start: Weights) -> Weights:
    """A run of format 3 kept the weights of its folds side by side. Its terms were other ones."""
    if not (loaded := checkpoints and checkpoints.load()):
        return start
    logger.info("Resuming from the checkpoint's weights.")
    vector, (size, axes) = loaded[0]["0-params-head-vector"], start.vector.shape
    if vector.shape[1] % axes:  # It took two subjects for a scale.
        return start
    return start._replace(vector=vector.reshape(size, -1, axes).mean(1))


def _with_topics(builder: Builder, given: Definitions) -> tuple[Builder, Definitions]:
    """The owner's topics, and those that are found beside them. Other takes all the rest."""
    model, sample = builder.model, builder.sample
    clauses = builder.learner.train.clauses
    given = _with_seeds(model, given, clauses)
    # These know even a label whose rows all fell into one fold.
    seen = model.leanings(clauses)
    space, found = discovery.find_topics(
        model.reader, sample, model.sides, seen[sample.rows], model.settings
    )
    centres, owners = (placing.centres_of(model, own) for own in (Definitions(tuple(found)), given))
    cosines = unit(centres @ space.view) @ unit(owners @ space.view).T
    is_new = cosines.max(1, initial=0) < PrototypeConfig.covered_cosine
    taken = {name_key(topic.name) for topic in given.with_other().topics}
    new = [t for t, own in zip(found, is_new, strict=True) if own and name_key(t.name) not in taken]
    new = (
        _with_concepts(model.with_params(space=space), clauses, seen, given, new)
        if given.discover
        else []
    )
    # A topic that gets no name of its own must still keep its excerpts from the others.
    named = {topic.name for topic in new}
    unnamed = centres[[topic.name not in named for topic in found]]
    space = space._replace(background=np.vstack([space.background, unnamed]))
    builder = dataclasses.replace(builder, model=model.with_params(space=space))
    return builder, given._replace(topics=(*given.topics, *new))


def _with_concepts(
    model: PrototypePredictor,
    clauses: Clauses,
    seen: Leanings,
    given: Definitions,
    new: list[Topic],
) -> list[Topic]:
    """Lists the sides that new topics' excerpts take, the commonest first, while there is room."""
    sides = model.sides
    topics = placing.place(model, given._replace(topics=(*new, *given.topics)).with_other())
    found, counts = (
        reading.read(model.space.view, topics, sides, clauses, seen),
        np.zeros(topics.offered.shape, int),
    )
    np.add.at(counts, (found.topic, found.side), clauses.ids > 0)
    # A side counts if it is a fair part of the topic, or the topic a fair part of the side.
    sizes = np.minimum(counts.sum(0), counts.sum(1, keepdims=True))
    is_wanted = counts >= np.maximum(PrototypeConfig.least_side_share * sizes, 3)
    if sides.are_scales:  # A topic gets all sides or none.
        counts = np.broadcast_to(counts.sum(1, keepdims=True), counts.shape)
        is_wanted = counts >= 3
    usual = len(sides.directions()) if sides.are_scales else 1
    listed = sum(len(topic.concepts) or usual for topic in given.topics if not topic.is_other)
    room = max((model.settings.concepts or MAX_CONCEPTS) - listed, 0)
    pairs = np.argwhere(is_wanted[: len(new)]).tolist()
    pairs = sorted(pairs, key=lambda pair: -counts[tuple(pair)])[: room // usual * usual]
    tags = sides.tags(model.labels)
    entries = (tuple(Entry(tags[s]) for t, s in pairs if t == at) for at in range(len(new)))
    return [topic._replace(concepts=own) for topic, own in zip(new, entries, strict=True) if own]


def _with_seeds(model: PrototypePredictor, file: Definitions, clauses: Clauses) -> Definitions:
    """`--seed_concepts` as the first topics, each with a concept under its own name.

    A keyword's vector is far from any excerpt's, so excerpts that hold it join its examples.
    """
    seeds, words = parse_seeds(model.settings.seed_concepts), model.reader.tokenizer.plain_words

    def spaced(text: str) -> str:
        return f" {' '.join(words(text))} "

    texts, topics = list(map(spaced, clauses.texts)) if seeds else [], []
    for at, (name, phrases) in enumerate(seeds.items()):
        wanted = list(map(spaced, phrases))
        rows = [row for row, text in enumerate(texts) if any(own in text for own in wanted)]
        vectors, found = clauses.table[rows].astype(np.float32), [clauses.texts[r] for r in rows]
        chosen = examples.picked(vectors, found, PrototypeConfig.examples)
        own = tuple(dict.fromkeys([*phrases, *chosen]))
        strengths = model.sides.strengths(model.leanings(model.reader.encode_whole(own))).mean(0)
        tags = model.sides.tags(model.labels)
        first, *others = (tags[side] for side in np.argsort(-strengths))
        entries = Entry(first, at - len(seeds), name), *map(Entry, others * model.sides.are_scales)
        topics.append(Topic(name, own, concepts=entries))
    return file._replace(topics=(*topics, *(t for t in file.topics if t.name not in seeds)))

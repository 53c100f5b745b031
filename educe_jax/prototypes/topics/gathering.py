"""Puts a new model's topics together: the owner's, the seeded ones, and those found beside them."""

import numpy as np
from jaxtyping import Int

from educe_jax.config.definitions import Definitions, Entry, Topic, name_key
from educe_jax.config.models.prototypes import PrototypeConfig
from educe_jax.config.settings import MAX_CONCEPTS
from educe_jax.models.concepts.seeds import parse_seeds
from educe_jax.prototypes import placing
from educe_jax.prototypes.topics import discovery, examples
from educe_jax.prototypes.topics.discovery import Sample
from educe_jax.runtime.prototypes.parameters import Space
from educe_jax.runtime.prototypes.predictor import PrototypePredictor
from educe_jax.runtime.prototypes.reader import Clauses
from educe_jax.runtime.prototypes.sides import Leanings

_FEWEST_EXCERPTS = 3  # For a concept.


def gather(
    model: PrototypePredictor, given: Definitions, train: Clauses, sample: Sample
) -> tuple[Space, Definitions]:
    given = _with_seeds(model, given, train)
    # Unlike those out of fold, these know even a label whose rows all fell into one fold.
    leanings = model.leanings(train)
    space, found = discovery.find_topics(
        model.reader, sample, model.sides, leanings[sample.rows], model.settings
    )
    model, centres = model.with_params(space=space), placing.centres_of(model, found)
    owners_centres = placing.centres_of(model, given.topics)
    owned = {
        name_key(topic.name): centre
        for topic, centre in zip(given.topics, owners_centres, strict=True)
    }
    for at, topic in enumerate(found):  # A namesake of the owner's topic is that topic.
        centres[at] = owned.get(name_key(topic.name), centres[at])
    covered = placing.covers(space.view, centres, given.topics, owners_centres)
    taken = {name_key(topic.name) for topic in given.with_other().topics}
    new = [
        topic
        for topic, by in zip(found, covered, strict=True)
        if given.discover and not by.any() and name_key(topic.name) not in taken
    ]
    counts = _counts(model, given._replace(topics=(*new, *given.topics)), train, leanings)
    new = _with_concepts(model, new, counts, _room(model, given))
    # A topic that gets no name of its own must still keep its excerpts from the others.
    named = {topic.name for topic in new}
    unnamed = centres[[topic.name not in named for topic in found]]
    space = space._replace(background=np.vstack([space.background, unnamed]))
    return space, given._replace(topics=(*given.topics, *new))


def _counts(
    model: PrototypePredictor, file: Definitions, train: Clauses, leanings: Leanings
) -> Int[np.ndarray, "topics sides"]:
    topics = placing.place(model, file.with_other())
    found = model.placer(topics).place(train, leanings)
    counts = np.zeros(topics.offered.shape, int)
    np.add.at(counts, (found.topic, found.side), train.ids > 0)
    return counts


def _room(model: PrototypePredictor, given: Definitions) -> int:
    """How many concepts `--concepts` leaves for new topics. On scales, each gets all sides."""
    usual = len(model.sides.directions()) if model.sides.are_scales else 1
    listed = sum(len(topic.concepts) or usual for topic in given.topics if not topic.is_other)
    return max((model.settings.concepts or MAX_CONCEPTS) - listed, 0) // usual * usual


def _with_concepts(
    model: PrototypePredictor, new: list[Topic], counts: Int[np.ndarray, "topics sides"], room: int
) -> list[Topic]:
    """Lists the sides that the first topics' excerpts take, the commonest first."""
    of_topics = np.broadcast_to(counts.sum(1, keepdims=True), counts.shape)
    counts = of_topics if model.sides.are_scales else counts
    # A side counts if it is a fair part of the topic, or the topic a fair part of the side.
    least = PrototypeConfig.least_side_share * np.minimum(counts.sum(0), of_topics)
    pairs = np.argwhere((counts >= np.maximum(least, _FEWEST_EXCERPTS))[: len(new)]).tolist()
    pairs = sorted(pairs, key=lambda pair: -counts[tuple(pair)])[:room]
    tags, listed = model.sides.tags(model.labels), []
    for at, topic in enumerate(new):
        if entries := tuple(Entry(tags[side]) for owner, side in pairs if owner == at):
            listed.append(topic._replace(concepts=entries))
    return listed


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
        rows = [row for row, text in enumerate(texts) if any(phrase in text for phrase in wanted)]
        vectors, found = clauses.table[rows].astype(np.float32), [clauses.texts[r] for r in rows]
        chosen = examples.picked(vectors, found, PrototypeConfig.examples)
        listed = tuple(dict.fromkeys([*phrases, *chosen]))
        strengths = model.sides.strengths(model.leanings(model.reader.encode_whole(listed))).mean(0)
        tags = model.sides.tags(model.labels)
        first, *others = (tags[side] for side in np.argsort(-strengths))
        entries = Entry(first, at - len(seeds), name), *map(Entry, others * model.sides.are_scales)
        topics.append(Topic(name, listed, concepts=entries))
    return file._replace(topics=(*topics, *(t for t in file.topics if t.name not in seeds)))

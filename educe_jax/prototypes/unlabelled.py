"""Finds the topics of texts that have no labels yet."""

import numpy as np

from educe_jax.config.definitions import Definitions
from educe_jax.config.settings import Settings
from educe_jax.data.examples import Corpus, Examples
from educe_jax.features.encoded import unit
from educe_jax.prototypes import discovery, names
from educe_jax.prototypes.reader import ClauseReader, Clauses
from educe_jax.prototypes.sides import Sides
from educe_jax.tasks import TASKS

# With no labels to learn a tone from, these stand in, so that praise and blame share a topic.
_PRAISE = ("It was great.", "Very good.", "I loved it.", "That is excellent.", "They were lovely.")
_BLAME = ("It was awful.", "Very bad.", "I hated it.", "That is terrible.", "They were horrible.")


def discover(texts: list[str], settings: Settings) -> tuple[Definitions, dict[str, int]]:
    """The topics, the commonest first, and the number of texts that have each."""
    rows = Examples(texts, np.zeros((len(texts), 1)))
    reader, clauses, settings, *_ = ClauseReader.for_training(
        Corpus("regression", ("tone",), rows, rows), settings
    )
    assert isinstance(reader, ClauseReader) and isinstance(clauses, Clauses)
    vectors = clauses.table[clauses.ids].astype(np.float32)
    tone = (reader.vectors(_PRAISE) - reader.vectors(_BLAME)).mean(0, np.float32)
    nothing = discovery.Given(vectors[:0], np.zeros(0, int))
    view, topics = discovery.find_topics(
        clauses, vectors @ tone[:, None], Sides(TASKS["regression"], 1), nothing, settings
    )
    centres = np.array([reader.vectors(topic.examples).mean(0, np.float32) for topic in topics])
    nearest = np.where(clauses.ids, (vectors @ view @ unit(centres @ view).T).argmax(1), -1)
    members = [np.flatnonzero(nearest == topic) for topic in range(len(topics))]
    groups = [[clauses.texts[row] for row in clauses.ids[own][:1_000]] for own in members]
    are_for = [(vectors[own[:1_000]] @ tone > 0).tolist() for own in members]
    titles = names.name_topics(topics, groups, reader.languages[0], are_for)
    counts = {
        title: len(set(clauses.text_of_word()[own]))
        for title, own in zip(titles, members, strict=True)
    }
    named = (t._replace(name=title, approved=None) for t, title in zip(topics, titles, strict=True))
    return Definitions(tuple(sorted(named, key=lambda topic: -counts[topic.name]))), counts

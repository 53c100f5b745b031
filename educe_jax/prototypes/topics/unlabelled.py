"""Finds the topics of texts that have no labels yet."""

import numpy as np

from educe_jax.config.definitions import Definitions
from educe_jax.config.settings import Settings
from educe_jax.data.examples import Corpus, Examples
from educe_jax.prototypes import excerpts, placing
from educe_jax.prototypes.topics import discovery
from educe_jax.runtime.prototypes.predictor import PrototypePredictor


def discover(
    texts: list[str], settings: Settings, most: int | None
) -> tuple[Definitions, dict[str, int]]:
    """The topics, the commonest first and Other last, and the number of texts that have each."""
    rows = Examples(texts, np.zeros((len(texts), 1)))
    corpus = Corpus("regression", ("tone",), rows, rows)
    reader, clauses, settings, *_ = excerpts.for_training(corpus, settings)
    # With no labels, stock verdicts give the tone, so that praise and blame share a topic.
    tones = clauses.table[clauses.ids] @ reader.tone()[:, None]
    sample = discovery.Sample.of(clauses, reader.languages[0], settings.seed)
    model = PrototypePredictor.untrained(settings, corpus, reader)
    space, found = discovery.find_topics(reader, sample, model.sides, tones[sample.rows], settings)
    left_out = placing.centres_of(model, found[most or len(found) :])
    model = model.with_params(space=space._replace(background=np.r_[space.background, left_out]))
    file = Definitions(tuple(found[:most])).with_other()
    topic = model.placer(placing.place(model, file)).place(clauses, tones).topic
    text = clauses.text_of_word()
    counts = {
        listed.name: len(set(text[(topic == at) & (clauses.ids > 0)]))
        for at, listed in enumerate(file.topics)
    }
    ranked = sorted(file.topics, key=lambda listed: (listed.is_other, -counts[listed.name]))
    return Definitions(tuple(listed._replace(approved=None) for listed in ranked)), counts

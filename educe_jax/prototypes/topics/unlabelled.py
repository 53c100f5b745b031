"""Finds and counts the topics of texts that have no labels yet."""

import dataclasses

import numpy as np
from jaxtyping import Float

from educe_jax.config import defaults
from educe_jax.config.definitions import Definitions, Topic
from educe_jax.config.settings import Settings
from educe_jax.data.examples import Corpus, Examples
from educe_jax.features.sentences import pretrained
from educe_jax.features.sentences.encoder import SentenceEncoder
from educe_jax.prototypes import excerpts, placing
from educe_jax.prototypes.topics import discovery
from educe_jax.runtime.encoded import unit
from educe_jax.runtime.prototypes.predictor import PrototypePredictor
from educe_jax.runtime.prototypes.reader import Clauses
from educe_jax.runtime.text import languages, splitting
from educe_jax.runtime.text.tokens import Tokenizer

TONES = ("negative", "positive", "neutral")
_CLEAR_TONE = 0.1  # A clause's cosine with the direction from blame to praise.


def discover(
    texts: list[str], settings: Settings, most: int | None
) -> tuple[Definitions, dict[str, int]]:
    """The topics, the commonest first and Other last, and the number of texts that have each."""
    model, clauses, found = _explored(texts, settings, Definitions())
    model = _placed(model, Definitions(tuple(found[:most])), found[most or len(found) :])
    topic = model.placer(model.topics).place(clauses, _tones(model, clauses)).topic
    text = clauses.text_of_word()
    counts = {
        one.name: len(set(text[(topic == at) & (clauses.ids > 0)]))
        for at, one in enumerate(model.file.topics)
    }
    ranked = sorted(model.file.topics, key=lambda one: (one.is_other, -counts[one.name]))
    return Definitions(tuple(one._replace(approved=None) for one in ranked)), counts


def with_topics(file: Definitions, texts: list[str], encoder: str | None) -> PrototypePredictor:
    """A model that has the file's topics and predicts nothing. `texts` are a sample of the data."""
    words = ", ".join(file.ignore_words)
    settings = Settings(model="prototypes", vectors=encoder, ignore_words=words)
    # A leaning names a label, and there are none.
    moves = tuple(one._replace(leaning=None) for one in file.corrections if one.topic)
    # Vectors are centred, so a few texts on one subject would otherwise have nothing left of it.
    examples = [example for topic in file.topics for example in topic.examples]
    model, _, found = _explored([*texts, *examples], settings, file)
    model.reader.remember(False)
    return _placed(model, file._replace(corrections=moves), found)


def mentions(
    model: PrototypePredictor, texts: list[str]
) -> list[list[tuple[float, str, str, str]]]:
    """For each text, its clauses: how well each fits its topic, its words, the topic and a tone."""
    clauses = model.reader.encode(texts)
    tones = _tones(model, clauses)
    placed = model.placer(model.topics).place(clauses, tones)
    tone = np.select([tones[:, 0] < -_CLEAR_TONE, tones[:, 0] > _CLEAR_TONE], TONES[:2], TONES[2])
    found: list[list[tuple[float, str, str, str]]] = [[] for _ in texts]
    for at, row in enumerate(clauses.text_of_word()):
        topic = model.file.topics[placed.topic[at]]
        if clauses.ids[at] and not topic.ignore:
            excerpt = texts[row][slice(*clauses.ranges[clauses.ids[at]])]
            found[row].append((float(placed.lead[at]), excerpt, topic.name, str(tone[at])))
    return found


def embed(texts: list[str], encoder: str | None) -> Float[np.ndarray, "texts dimension"]:
    """A centred unit vector for each whole text. The default encoder is that of training."""
    model = pretrained.fetch(encoder or defaults.sentence_encoder(languages.find(texts)))
    tokenizer = Tokenizer(normalises=True)
    plain = [" ".join(splitting.encodable(tokenizer.clean(text).text).split()) for text in texts]
    vectors = SentenceEncoder(model, remember=True).encode(plain).astype(np.float32)
    return unit(vectors - vectors.mean(0))


def _explored(
    texts: list[str], settings: Settings, given: Definitions
) -> tuple[PrototypePredictor, Clauses, list[Topic]]:
    rows = Examples(texts, np.zeros((len(texts), 1)))
    corpus = Corpus("regression", ("tone",), rows, rows)
    reader, clauses, settings, *_ = excerpts.for_training(corpus, settings, given)
    sample = discovery.Sample.of(clauses, reader.languages[0], settings.seed)
    model = PrototypePredictor.untrained(settings, corpus, reader)
    tones = _tones(model, clauses)[sample.rows]
    space, found = discovery.find_topics(reader, sample, model.sides, tones, settings)
    return model.with_params(space=space), clauses, found


def _placed(
    model: PrototypePredictor, file: Definitions, rivals: list[Topic]
) -> PrototypePredictor:
    """What the `rivals` are about goes to Other, unless one of the file's topics covers it."""
    background = np.r_[model.space.background, placing.centres_of(model, rivals)]
    model = model.with_params(space=model.space._replace(background=background))
    model = dataclasses.replace(model, file=file.with_other())
    return model.with_params(topics=placing.place(model, model.file))


def _tones(model: PrototypePredictor, clauses: Clauses) -> Float[np.ndarray, "clauses 1"]:
    """With no labels, stock verdicts give the tone, so that praise and blame share a topic."""
    return clauses.table[clauses.ids] @ model.reader.tone()[:, None]

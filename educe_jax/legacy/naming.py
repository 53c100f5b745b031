"""Drops a trained model's unused concepts, and names the others by their sentences' keywords."""

import collections
import dataclasses

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from educe_jax.evaluation.keywords import concept_keywords
from educe_jax.models.concepts.seeds import parse_seeds
from educe_jax.runtime.encoded import Encoded
from educe_jax.runtime.predictor import Predictor
from educe_jax.training.prepared import Prepared


def finish(prepared: Prepared, predictor: Predictor) -> Predictor:
    """Seeded concepts stay, under their given names."""
    reader, train = prepared.reader, prepared.train
    ones = np.ones(len(train.ids), int)
    found = predictor.decide(Encoded(train.table, train.ids, ones, ones == 0)).concepts
    assert found is not None  # Its rows are sentences, each read as a text of its own.
    sentences = reader.cut(prepared.corpus.train.inputs).sentences
    words = _nameable([reader.tokenizer.words(sentence) for sentence in sentences])
    lengths = np.array([len(sentence) for sentence in words])
    keywords = concept_keywords(words, found._replace(stop=found.present * lengths[:, None]))

    seeds, sizes = list(parse_seeds(predictor.settings.seed_concepts)), found.present.sum(0)
    kept = [at for at, size in enumerate(sizes) if size or at < len(seeds)] or [0]
    names, notes = list(seeds), []
    for number, concept in enumerate(kept):
        notes.append({"keywords": keywords[concept], "sentences": int(sizes[concept])})
        if number >= len(seeds):
            name = ", ".join(keywords[concept][:3])
            names.append(name if name and name not in names else f"{name} #{number}".strip())
            notes[-1]["leaning"] = _leaning(predictor, concept)
    return dataclasses.replace(
        predictor,
        settings=dataclasses.replace(predictor.settings, concepts=len(kept)),
        params=predictor.with_concepts(kept),
        concept_names=tuple(names),
        concept_notes=tuple(notes),
    )


def _nameable(sentences: list[list[str]]) -> list[list[str]]:
    """Without marks, numbers and function words, and the rare words that may identify someone."""
    uses = collections.Counter(word for words in sentences for word in set(words))
    common = {word for word, count in uses.items() if count >= 3} - ENGLISH_STOP_WORDS
    return [[word for word in words if word in common and word.isalpha()] for words in sentences]


def _leaning(predictor: Predictor, concept: int) -> str:
    effects = predictor.weights[concept] / predictor.scale
    if predictor.task.has_labels:
        return predictor.labels[effects.argmax()]
    column = np.abs(effects).argmax()
    return f"{'high' if effects[column] > 0 else 'low'} {predictor.labels[column]}"

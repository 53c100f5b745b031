"""Chooses the settings that were left unset, from the size and shape of the training data."""

import dataclasses

import numpy as np
from jaxtyping import Int

from educe_jax.config.settings import Settings

SELECTION_RATE = 0.2
_SHORT_TEXT = 20  # Words. An excerpt of three is too blunt for texts shorter than this.
_WORDS_PER_BATCH = 16_384


def resolve(settings: Settings, lengths: Int[np.ndarray, " texts"], labels: int) -> Settings:
    typical_length = max(float(np.median(lengths)), 1)
    shortest, longest = _excerpt_range(settings, typical_length)
    batch_size = settings.batch_size or _batch_size(len(lengths), typical_length)
    concepts = settings.concepts or _concepts(labels)
    return dataclasses.replace(
        settings,
        encoder=settings.encoder or _encoder(settings),
        tune_vectors=settings.tune_vectors and not settings.backbone,
        samples=settings.samples or _samples(settings),
        selection_rate=_selection_rate(settings),
        vector_scale=vector_scale(settings, len(lengths)),
        concepts=concepts,
        # Many concepts are present at once where there are many, and each pays the concept loss.
        concept_weight=_given(settings.concept_weight, min(0.05, 1.6 / concepts)),
        min_frequency=_given(settings.min_frequency, min(0.04, 0.4 / concepts)),
        min_excerpt=shortest,
        max_excerpt=longest,
        batch_size=batch_size,
        epochs=settings.epochs or _epochs(len(lengths) / batch_size),
    )


def vector_scale(settings: Settings, examples: int) -> float:
    """With few examples, the label scores generalise better than the vectors do."""
    return settings.vector_scale or float(np.clip(examples / 20_000, 0.1, 1))


def _given(value: float | None, default: float) -> float:
    return default if value is None else value


def _encoder(settings: Settings) -> str:
    if settings.backbone:
        return "none"
    return "lstm" if settings.model == "baseline" else "convolution"


def _selection_rate(settings: Settings) -> float | None:
    if settings.model in ("educe", "baseline") or settings.sparsity_weight is not None:
        return None
    return settings.selection_rate or SELECTION_RATE


def _samples(settings: Settings) -> int:
    if settings.model == "hardkuma":
        return 1
    return 16 if settings.model == "educe" and settings.estimator == "score_function" else 4


def _concepts(labels: int) -> int:
    return int(np.clip(labels + 6, 10, 128))


def _excerpt_range(settings: Settings, typical_length: float) -> tuple[int, int]:
    if settings.backbone:
        return 1, 1
    shortest, longest = (1, 4) if typical_length < _SHORT_TEXT else (3, 10)
    shortest = settings.min_excerpt or min(shortest, settings.max_excerpt or shortest)
    return shortest, settings.max_excerpt or max(longest, shortest)


def _batch_size(examples: int, typical_length: float) -> int:
    return int(np.clip(_WORDS_PER_BATCH / typical_length, 8, 64 if examples >= 5_000 else 32))


def _epochs(steps_per_epoch: float) -> int:
    """Enough steps for the labels to be learnt, without many passes over little data."""
    usual = np.clip(round(1_600 / steps_per_epoch), 2, 12)
    return int(max(usual, min(400 / steps_per_epoch, 40)))

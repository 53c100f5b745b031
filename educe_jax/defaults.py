"""Chooses the settings that were left unset, from the size and shape of the training data."""

import dataclasses
import math

import numpy as np
from jaxtyping import Int

from educe_jax.settings import Settings

_SHORT_TEXT = 20  # Words. An excerpt of three is too blunt for texts shorter than this.
_WORDS_PER_BATCH = 16_384


def resolve(settings: Settings, lengths: Int[np.ndarray, " texts"], labels: int) -> Settings:
    typical_length = max(float(np.median(lengths)), 1)
    shortest, longest = _excerpt_range(settings, typical_length)
    batch_size = settings.batch_size or _batch_size(len(lengths), typical_length)
    return dataclasses.replace(
        settings,
        encoder=settings.encoder or _encoder(settings),
        tune_vectors=settings.tune_vectors and not settings.backbone,
        samples=settings.samples or _samples(settings),
        selection_rate=_selection_rate(settings),
        concepts=settings.concepts or _concepts(labels),
        min_excerpt=shortest,
        max_excerpt=longest,
        batch_size=batch_size,
        epochs=settings.epochs or _epochs(len(lengths) / batch_size, labels),
    )


def _encoder(settings: Settings) -> str:
    if settings.backbone:
        return "none"
    return "lstm" if settings.model == "baseline" else "convolution"


def _selection_rate(settings: Settings) -> float | None:
    if settings.model in ("educe", "baseline") or settings.sparsity_weight is not None:
        return None
    return settings.selection_rate or 0.2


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


def _epochs(steps_per_epoch: float, labels: int) -> int:
    """Enough steps for the labels to be learnt, without many passes over little data."""
    steps = 2_400 * max(1, math.sqrt(labels / 20))
    return int(np.clip(round(steps / steps_per_epoch), 2, 30))

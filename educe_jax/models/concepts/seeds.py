"""Concepts that the user gives as a few phrases, before training."""

import numpy as np
from jaxtyping import Float
from sklearn.linear_model import LogisticRegression

from educe_jax.errors import UserError

Vectors = Float[np.ndarray, "_excerpts dimension"]

_SHARPNESS = 3.0


def parse_seeds(listed: str) -> dict[str, list[str]]:
    """Reads 'oil: crude prices, opec output; space: shuttle launch' into phrases by name."""
    seeds: dict[str, list[str]] = {}
    for entry in filter(str.strip, listed.split(";")):
        name, _, phrases = (part.strip() for part in entry.partition(":"))
        if not name or name in seeds or not phrases.strip(", "):
            raise UserError(
                "--seed_concepts takes 'name: phrase, phrase; other name: phrase', with each name "
                f"once, but has {entry.strip()!r}."
            )
        seeds[name] = [phrase.strip() for phrase in phrases.split(",") if phrase.strip()]
    return seeds


def require_room(seeds: dict[str, list[str]], concepts: int | None) -> None:
    if concepts and len(seeds) > concepts:
        raise UserError(
            f"--seed_concepts gives {len(seeds)} concepts, but --concepts is {concepts}."
        )


def seed_direction(phrases: Vectors, background: Vectors) -> Float[np.ndarray, " dimension"]:
    """An alpha under which the phrases are present and ordinary excerpts are not."""
    is_phrase = np.arange(len(phrases) + len(background)) < len(phrases)
    # Strongly regularised, so that the concept reaches beyond the few phrases given.
    classifier = LogisticRegression(C=0.01, fit_intercept=False, class_weight="balanced")
    return _SHARPNESS * classifier.fit(np.concatenate([phrases, background]), is_phrase).coef_[0]

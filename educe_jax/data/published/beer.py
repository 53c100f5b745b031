"""BeerAdvocate: reviews with five ratings (McAuley et al. 2012), as Lei et al. (2016) cut them."""

import functools
import json
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from educe_jax.data.examples import Annotation, Examples
from educe_jax.data.published.parsing import join_tokens, parse_lines
from educe_jax.data.published.source import Source, Splits
from educe_jax.errors import UserError

_RATINGS = ("appearance", "smell", "palate", "taste", "overall")
_FILE_STEMS = {"all": "260k", "appearance": "aspect0", "smell": "aspect1", "palate": "aspect2"}
ASPECTS = tuple(_FILE_STEMS)


def source(aspect: str) -> Source:
    if aspect not in ASPECTS:
        raise UserError(f"--aspect must be one of {', '.join(ASPECTS)}, but is {aspect!r}.")
    labels = _RATINGS if aspect == "all" else (aspect,)
    stem = f"reviews.{_FILE_STEMS[aspect]}"
    return Source(
        title="Beer",
        folder="beer",
        files=(f"{stem}.train.txt.gz", f"{stem}.heldout.txt.gz", "annotations.json"),
        task="ratings",
        labels=labels,
        read=functools.partial(_read, [_RATINGS.index(label) for label in labels]),
        unlabelled=_training_reviews,
    )


def _training_reviews(folder: Path) -> list[str]:
    """Those of every aspect, once each, less any that is annotated or held out for an aspect."""

    def reviews(split: str) -> list[str]:
        paths = (folder / f"reviews.{stem}.{split}.txt.gz" for stem in _FILE_STEMS.values())
        return [text for path in paths if path.exists() for text in _read_reviews(path, []).inputs]

    annotated = _read_annotated(folder / "annotations.json", []).inputs
    held_out = set(map(_letters, [*reviews("heldout"), *annotated]))
    return [text for text in dict.fromkeys(reviews("train")) if _letters(text) not in held_out]


def _letters(text: str) -> str:
    """What is left of a review however it was tokenised."""
    return re.sub(r"\W+", "", text.lower())


def _read(columns: list[int], train: Path, heldout: Path, annotations: Path) -> Splits:
    return (
        _read_reviews(train, columns),
        _read_reviews(heldout, columns),
        _read_annotated(annotations, columns),
    )


def _read_reviews(path: Path, columns: list[int]) -> Examples:
    def parse(line: str) -> tuple[str, list[float]]:
        ratings, text = line.split("\t", 1)
        return " ".join(text.split()), _ratings(ratings.split())

    rows = parse_lines(path, parse, "five ratings from 0 to 1, a tab and the review")
    texts, ratings = zip(*rows, strict=True)
    return Examples(texts, np.array(ratings)[:, columns])


def _read_annotated(path: Path, columns: list[int]) -> Examples:
    def parse(line: str) -> tuple[str, Annotation, list[float]]:
        review = json.loads(line)
        marks = {_RATINGS[column]: review[str(column)] for column in columns}
        return *join_tokens(review["x"], marks), _ratings(review["y"])

    layout = 'JSON with tokens in "x", five ratings in "y" and ranges of tokens in "0" to "4"'
    texts, marks, ratings = zip(*parse_lines(path, parse, layout), strict=True)
    return Examples(texts, np.array(ratings)[:, columns], marks)


def _ratings(values: Iterable[str | float]) -> list[float]:
    ratings = [float(value) for value in values]
    if len(ratings) != len(_RATINGS) or not all(0 <= rating <= 1 for rating in ratings):
        raise ValueError("Not five ratings from 0 to 1.")
    return ratings

"""The CSV layout of Zhang et al. (2015), and the paper's splits of AG News and DBpedia."""

import csv
from pathlib import Path

from educe_jax.data.examples import Examples
from educe_jax.data.published.parsing import one_hot, parse_lines
from educe_jax.data.published.source import Splits
from educe_jax.data.splits import hold_out, subset

_SUBSET_VALIDATION_ROWS = 4_000
_SEED = 0  # Not the run's seed: every run must see the same splits.


def read(path: Path, classes: int, *, backslash_breaks_line: bool = False) -> Examples:
    def parse(line: str) -> tuple[str, int]:
        label, title, description = next(csv.reader([line], strict=True))
        text = f"{title.strip()} {description.strip()}"
        if backslash_breaks_line:
            text = text.replace("\\", " ")
        return text.strip(), range(1, classes + 1).index(int(label))

    layout = f"three CSV fields: a class from 1 to {classes}, a title and a description"
    texts, labels = zip(*parse_lines(path, parse, layout), strict=True)
    return Examples(texts, one_hot(labels, classes))


def split(
    train: Examples,
    test: Examples,
    published_rows: int,
    paper_sizes: tuple[int, int, int],
    as_first_released: bool = False,
) -> Splits:
    """The paper's sizes if `train` is complete. A subset keeps all but its validation rows."""
    train_size, validation_size, test_size = paper_sizes
    if len(train) < published_rows:
        train_size = len(train)
        validation_size = min(_SUBSET_VALIDATION_ROWS, max(1, len(train) // 5))
    rest, held = hold_out(
        train, validation_size, _SEED, tests_rare=False, as_first_released=as_first_released
    )
    return (
        subset(rest, train_size, _SEED),
        subset(held, validation_size, _SEED),
        subset(test, test_size, _SEED),
    )

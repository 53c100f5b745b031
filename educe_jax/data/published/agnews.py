"""AG News: the topics of news stories (Gulli; Zhang, Zhao and LeCun 2015)."""

from pathlib import Path

from educe_jax.data.published import topics
from educe_jax.data.published.source import Download, Source, Splits

_LABELS = ("World", "Sports", "Business", "Sci/Tech")
_PUBLISHED_ROWS = 120_000
_PAPER_SIZES = (84_000, 24_000, 7_600)
_URL = "https://raw.githubusercontent.com/mhjabreel/CharCnn_Keras/master/data/ag_news_csv"


def _read(*paths: Path, as_first_released: bool = False) -> Splits:
    train, test = (topics.read(path, len(_LABELS), backslash_breaks_line=True) for path in paths)
    return topics.split(train, test, _PUBLISHED_ROWS, _PAPER_SIZES, as_first_released)


SOURCE = Source(
    title="AG News",
    folder="ag_news",
    files=("train.csv", "test.csv"),
    task="classes",
    labels=_LABELS,
    read=_read,
    downloads=(
        Download(
            f"{_URL}/train.csv", "76a0a2d2f92b286371fe4d4044640910a04a803fdd2538e0f3f29a5c6f6b672e"
        ),
        Download(
            f"{_URL}/test.csv", "521465c2428ed7f02f8d6db6ffdd4b5447c1c701962353eb2c40d548c3c85699"
        ),
    ),
    paper_sizes=_PAPER_SIZES,
)

"""DBpedia-14: the ontology classes of Wikipedia abstracts (Zhang, Zhao and LeCun 2015)."""

from pathlib import Path

from educe_jax.data.published import topics
from educe_jax.data.published.source import Download, Source, Splits

_LABELS = (
    *("Company", "EducationalInstitution", "Artist", "Athlete", "OfficeHolder"),
    *("MeanOfTransportation", "Building", "NaturalPlace", "Village", "Animal", "Plant"),
    *("Album", "Film", "WrittenWork"),
)
_PUBLISHED_ROWS = 560_000
_PAPER_SIZES = (56_000, 56_000, 7_000)


def _read(*paths: Path, as_first_released: bool = False) -> Splits:
    train, test = (topics.read(path, len(_LABELS)) for path in paths)
    return topics.split(train, test, _PUBLISHED_ROWS, _PAPER_SIZES, as_first_released)


SOURCE = Source(
    title="DBpedia",
    folder="dbpedia",
    files=("train.csv", "test.csv"),
    task="classes",
    labels=_LABELS,
    read=_read,
    downloads=(
        Download(
            "https://s3.amazonaws.com/fast-ai-nlp/dbpedia_csv.tgz",
            "42db5221ddedddb673a4cabcc5f3a7d869714c878bcfe4ba94b29d14aa38e417",
            members=("dbpedia_csv/train.csv", "dbpedia_csv/test.csv"),
        ),
    ),
    paper_sizes=_PAPER_SIZES,
)

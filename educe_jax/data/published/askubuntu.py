"""AskUbuntu: questions, and which of them are similar (Lei et al. 2016)."""

import dataclasses
import math
from collections.abc import Container, Iterable
from pathlib import Path

from educe_jax.data.published.files import require
from educe_jax.data.published.parsing import parse_lines
from educe_jax.errors import UserError

_FILES = ("text_tokenized.txt.gz", "train_random.txt", "dev.txt", "test.txt")
_ORIGIN = "The files come from https://github.com/taolei87/askubuntu"


@dataclasses.dataclass(frozen=True)
class TrainingQuery:
    """A question's id, with the ids of similar questions and of ones drawn at random."""

    id: str
    similar: list[str]
    random: list[str]


@dataclasses.dataclass(frozen=True)
class Query:
    """A question's id, the candidates to rank with their scores, and the similar ones, if any."""

    id: str
    similar: list[str]
    candidates: list[str]
    bm25: list[float]


@dataclasses.dataclass(frozen=True)
class Questions:
    """Texts by id, and the queries of each split. Every id in a query has a title and a body."""

    titles: dict[str, str]
    bodies: dict[str, str]
    train: list[TrainingQuery]
    validation: list[Query]
    test: list[Query]


def load(data_dir: str) -> Questions:
    texts, train, validation, test = require(Path(data_dir, "askubuntu"), _FILES, _ORIGIN)
    rows = parse_lines(texts, _parse_question, "an id, a title and a body, separated by tabs")
    layout = "an id, similar ids and random ids, separated by tabs"
    questions = Questions(
        titles={name: title for name, title, _ in rows},
        bodies={name: body for name, _, body in rows},
        train=parse_lines(train, _parse_training_query, layout),
        validation=read_queries(validation),
        test=read_queries(test),
    )
    for example in questions.train:
        _check_known([example.id, *example.similar, *example.random], questions.titles, train)
    for path, queries in ((validation, questions.validation), (test, questions.test)):
        for query in queries:
            _check_known([query.id, *query.similar, *query.candidates], questions.titles, path)
    return questions


def read_queries(path: str | Path) -> list[Query]:
    """The queries of `dev.txt` or `test.txt`, including those with no similar candidate."""
    layout = "an id, similar ids, candidate ids and a score for each candidate, separated by tabs"
    return parse_lines(Path(path), _parse_query, layout)


def _parse_question(line: str) -> tuple[str, str, str]:
    name, title, body = line.split("\t")
    return name, title, body


def _parse_training_query(line: str) -> TrainingQuery:
    name, similar, random = line.split("\t")
    return TrainingQuery(name, similar.split(), random.split())


def _parse_query(line: str) -> Query:
    name, similar, candidates, scores = line.split("\t")
    query = Query(name, similar.split(), candidates.split(), list(map(float, scores.split())))
    if len(query.bm25) != len(query.candidates) or not all(map(math.isfinite, query.bm25)):
        raise ValueError("Not one finite score for each candidate.")
    return query


def _check_known(ids: Iterable[str], known: Container[str], path: Path) -> None:
    for name in ids:
        if name not in known:
            raise UserError(f"{path} names the question {name}, which {_FILES[0]} lacks.")

"""Writes labelled texts, or judged pairs of texts, in AskUbuntu's format.

    python -m experiments.as_questions --train_file=train.csv --test_file=test.csv --output=data

Texts with the same label are similar. With --candidate_column, each row instead holds a question,
a candidate and a verdict on the two. A text's first three words are its title.
"""

import dataclasses
import gzip
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Int
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from educe_jax.config.options import Options, option
from educe_jax.data import user_files
from educe_jax.data.examples import Examples
from educe_jax.data.tables import reading
from educe_jax.data.tables.labels import label_key, some
from educe_jax.errors import UserError
from educe_jax.files import paths
from educe_jax.runtime.text.tokens import split_words
from experiments import program

logger = logging.getLogger("experiments.as_questions")

Rows = Int[np.ndarray, " rows"]

_TITLE_WORDS, _CANDIDATES, _RANDOM, _QUERIES = 3, 20, 100, 400
_K1, _B = 1.2, 0.75


@dataclasses.dataclass(frozen=True, kw_only=True)
class OutputOptions(Options):
    output: str = option("", "Gets a new folder, askubuntu. Pass it on as --data_dir.")
    candidate_column: str | None = option(None, "In files of judged pairs, the second text.")
    similar: str = option("", "The verdicts that make a pair similar, comma-separated.")


class _Query(NamedTuple):
    row: int
    similar: Rows
    others: Rows  # In training, random texts. Otherwise the candidates, similar or not.


class _Split(NamedTuple):
    texts: Sequence[str]
    queries: list[_Query]


def main(options: OutputOptions, files: user_files.FileOptions) -> None:
    if not options.output:
        raise UserError("Give --output.")
    splits = _from_pairs(options, files) if options.candidate_column else _from_classes(files)
    folder = Path(options.output, "askubuntu")
    folder.mkdir(parents=True)
    with gzip.open(folder / "text_tokenized.txt.gz", "wt", encoding="utf-8") as file:
        for name, split in splits.items():
            for row, words in enumerate(map(str.split, split.texts)):
                title, body = " ".join(words[:_TITLE_WORDS]), " ".join(words[_TITLE_WORDS:])
                print(f"{name}{row}", title, body, sep="\t", file=file)
    for name, split in splits.items():
        path = folder / ("train_random.txt" if name == "train" else f"{name}.txt")
        path.write_text("".join(_lines(name, split)))


def bm25(queries: Sequence[str], texts: Sequence[str]) -> np.ndarray:
    """Each query's score for each text, with Lucene's form of the inverse document frequency."""
    vectorizer = CountVectorizer(analyzer=split_words)
    counts = sparse.coo_array(vectorizer.fit_transform(texts), dtype=float)
    lengths, found_in = counts.sum(1), np.bincount(counts.col)
    idf = np.log1p((len(texts) - found_in + 0.5) / (found_in + 0.5))
    damping = _K1 * (1 - _B + _B * lengths / lengths.mean())
    counts.data *= idf[counts.col] * (_K1 + 1) / (counts.data + damping[counts.row])
    return (vectorizer.transform(queries) @ counts.T).toarray()


def _from_classes(files: user_files.FileOptions) -> dict[str, _Split]:
    corpus = user_files.load_corpus(files)
    if corpus.test is None or corpus.task != "classes":
        raise UserError("Give a --train_file and --test_file with one class a row.")
    return {
        "train": _Split(corpus.train.inputs, list(_drawn(corpus.train))),
        "dev": _Split(corpus.validation.inputs, list(_searched(corpus.validation))),
        "test": _Split(corpus.test.inputs, list(_searched(corpus.test))),
    }


def _drawn(examples: Examples) -> Iterator[_Query]:
    rng, labels = np.random.default_rng(0), examples.targets.argmax(1)
    for row, label in enumerate(labels):
        similar = rng.permutation(np.setdiff1d(np.flatnonzero(labels == label), row))[:1]
        yield _Query(row, similar, rng.permutation(np.flatnonzero(labels != label))[:_RANDOM])


def _searched(examples: Examples) -> Iterator[_Query]:
    """As in AskUbuntu, a query's candidates are the texts that BM25 ranks first."""
    labels = examples.targets.argmax(1)
    rows = np.random.default_rng(0).permutation(len(examples))[:_QUERIES]
    for row, scores in zip(rows, bm25(examples.take(rows).inputs, examples.inputs), strict=True):
        ranked = np.argsort(-scores, kind="stable")
        found = ranked[ranked != row][:_CANDIDATES]
        yield _Query(row, found[labels[found] == labels[row]], found)


def _from_pairs(options: OutputOptions, files: user_files.FileOptions) -> dict[str, _Split]:
    if not (files.train_file and files.validation_file and files.test_file and options.similar):
        raise UserError("Pairs need --similar, --train_file, --validation_file and --test_file.")
    texts, queries = _judged(files.train_file, options, files)
    rng, every = np.random.default_rng(0), np.arange(len(texts))
    drawn = [
        _Query(row, similar, rng.permutation(np.setdiff1d(every, [row, *similar]))[:_RANDOM])
        for row, similar, _ in queries
    ]
    return {
        "train": _Split(texts, drawn),
        "dev": _judged(files.validation_file, options, files),
        "test": _judged(files.test_file, options, files),
    }


def _judged(path: str, options: OutputOptions, files: user_files.FileOptions) -> _Split:
    """Each distinct question of a file, with the candidates that were judged for it."""
    second, verdict = str(options.candidate_column), files.label_column or "label"
    table = reading.Table(paths.readable(path), files, [second, verdict])
    places = table.locate([second], "--candidate_column") + table.locate(
        [verdict], "--label_column"
    )
    if len(places) != 2:
        raise UserError(f"{path}: --candidate_column and --label_column must each be one column.")
    similar = set(map(label_key, program.items(options.similar)))
    seen: set[str] = set()
    numbers: dict[str, int] = {}
    verdicts: dict[int, dict[int, bool]] = {}
    for _, cells in table.rows(places):
        *pair, said = (" ".join(cell.split()) for cell in cells)
        if all(pair) and said:
            question, candidate = (numbers.setdefault(text, len(numbers)) for text in pair)
            verdicts.setdefault(question, {})[candidate] = label_key(said) in similar
            seen.add(label_key(said))
    queries = [
        _Query(row, np.array([c for c in judged if judged[c]], int), np.array(list(judged)))
        for row, judged in verdicts.items()
    ]
    if not any(len(query.similar) for query in queries):
        raise UserError(f"{path}: no pair has one of the verdicts in --similar={options.similar}.")
    logger.info("%s: the verdicts read as not similar are %s.", path, some(sorted(seen - similar)))
    return _Split(list(numbers), queries)


def _lines(name: str, split: _Split) -> Iterator[str]:
    """Outside training, a line ends with BM25's score of each candidate."""
    asked = [split.texts[query.row] for query in split.queries]
    scores = None if name == "train" else bm25(asked, split.texts)
    for at, (row, similar, others) in enumerate(split.queries):
        fields = [" ".join(f"{name}{n}" for n in rows) for rows in ([row], similar, others)]
        ending = [] if scores is None else [" ".join(map(str, scores[at, others]))]
        yield "\t".join(fields + ending) + "\n"


if __name__ == "__main__":
    program.run(main, OutputOptions, user_files.FileOptions)

"""Writes labelled texts in AskUbuntu's format, where texts with the same label are similar.

    python -m experiments.as_questions --train_file=train.csv --test_file=test.csv --output=data

A text's first three words are its title, and the others its body.
"""

import dataclasses
import gzip
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from educe_jax.config.options import Options, option
from educe_jax.data import own
from educe_jax.data.examples import Examples
from educe_jax.errors import UserError
from educe_jax.features.tokens import split_words
from experiments import program

_TITLE_WORDS, _CANDIDATES, _RANDOM, _QUERIES = 3, 20, 100, 400
_K1, _B = 1.2, 0.75


@dataclasses.dataclass(frozen=True, kw_only=True)
class OutputOptions(Options):
    output: str = option("", "Gets a new folder, askubuntu. Pass it on as --data_dir.")


def main(options: OutputOptions, files: own.FileOptions) -> None:
    corpus = own.load_corpus(files)
    if not options.output or corpus.test is None or corpus.task != "classes":
        raise UserError("Give --output, and a --train_file and --test_file with one class a row.")
    folder = Path(options.output, "askubuntu")
    folder.mkdir(parents=True)
    splits = {"train": corpus.train, "dev": corpus.validation, "test": corpus.test}
    with gzip.open(folder / "text_tokenized.txt.gz", "wt", encoding="utf-8") as file:
        for split, examples in splits.items():
            for row, words in enumerate(map(str.split, examples.inputs)):
                title, body = " ".join(words[:_TITLE_WORDS]), " ".join(words[_TITLE_WORDS:])
                print(f"{split}{row}", title, body, sep="\t", file=file)
    (folder / "train_random.txt").write_text("".join(_training_lines(corpus.train)))
    for split in ("dev", "test"):
        (folder / f"{split}.txt").write_text("".join(_query_lines(split, splits[split])))


def bm25(queries: Sequence[str], texts: Sequence[str]) -> np.ndarray:
    """Each query's score for each text, with Lucene's form of the inverse document frequency."""
    vectorizer = CountVectorizer(analyzer=split_words)
    counts = sparse.coo_array(vectorizer.fit_transform(texts), dtype=float)
    lengths, found_in = counts.sum(1), np.bincount(counts.col)
    idf = np.log1p((len(texts) - found_in + 0.5) / (found_in + 0.5))
    damping = _K1 * (1 - _B + _B * lengths / lengths.mean())
    counts.data *= idf[counts.col] * (_K1 + 1) / (counts.data + damping[counts.row])
    return (vectorizer.transform(queries) @ counts.T).toarray()


def _training_lines(examples: Examples) -> Iterator[str]:
    rng, labels = np.random.default_rng(0), examples.targets.argmax(1)
    for row, label in enumerate(labels):
        similar = rng.permutation(np.setdiff1d(np.flatnonzero(labels == label), row))[:1]
        others = rng.permutation(np.flatnonzero(labels != label))[:_RANDOM]
        yield f"train{row}\t{_ids('train', similar)}\t{_ids('train', others)}\n"


def _query_lines(split: str, examples: Examples) -> Iterator[str]:
    """As in AskUbuntu, a query's candidates are the texts that BM25 ranks first."""
    labels = examples.targets.argmax(1)
    rows = np.random.default_rng(0).permutation(len(examples))[:_QUERIES]
    for row, scores in zip(rows, bm25(examples.take(rows).inputs, examples.inputs), strict=True):
        ranked = np.argsort(-scores, kind="stable")
        found = ranked[ranked != row][:_CANDIDATES]
        similar, listed = found[labels[found] == labels[row]], " ".join(map(str, scores[found]))
        yield f"{split}{row}\t{_ids(split, similar)}\t{_ids(split, found)}\t{listed}\n"


def _ids(split: str, rows: np.ndarray) -> str:
    return " ".join(f"{split}{row}" for row in rows)


if __name__ == "__main__":
    program.run(main, OutputOptions, own.FileOptions)

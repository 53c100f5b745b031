"""SST-5: the sentiment of sentences from film reviews, and of their words (Socher et al. 2013)."""

import re
from pathlib import Path

from educe_jax.data.examples import Annotation, Examples
from educe_jax.data.published.parsing import join_tokens, one_hot, parse_lines
from educe_jax.data.published.source import Download, Source, Splits

_LABELS = ("very negative", "negative", "neutral", "positive", "very positive")
_FILES = ("train.txt", "dev.txt", "test.txt")
# Only a plain space ends a word: a few hold a no-break space.
_LEAF = re.compile(r"\(([0-4]) ([^ ()]+)\)")
_BRANCH_OF_LEAVES = re.compile(r"\([0-4](?: \(\))+\)")
_TREEBANK_ESCAPES = {
    **{"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"},
    **{"``": '"', "''": '"', "\\/": "/", "\\*": "*"},
}
_ESCAPE = re.compile("|".join(map(re.escape, _TREEBANK_ESCAPES)))


def _read(train: Path, validation: Path, test: Path) -> Splits:
    return _read_trees(train), _read_trees(validation), _read_trees(test, annotated=True)


def _read_trees(path: Path, annotated: bool = False) -> Examples:
    rows = parse_lines(
        path, _parse_tree, "one bracketed tree with a label from 0 to 4 on each node"
    )
    texts, marks, labels = zip(*rows, strict=True)
    return Examples(texts, one_hot(labels, len(_LABELS)), marks if annotated else None)


def _parse_tree(line: str) -> tuple[str, Annotation, int]:
    tree = line.strip()
    if not _is_tree(tree):
        raise ValueError("Not a labelled tree.")
    leaves = _LEAF.findall(tree)
    words = [_ESCAPE.sub(lambda match: _TREEBANK_ESCAPES[match[0]], word) for _, word in leaves]
    marks: dict[str, list[tuple[int, int]]] = {name: [] for name in _LABELS}
    for position, (label, _) in enumerate(leaves):
        marks[_LABELS[int(label)]].append((position, position + 1))
    return *join_tokens(words, marks), int(tree[1])


def _is_tree(tree: str) -> bool:
    """Whether folding branches into leaves, from the bottom up, ends in a single leaf."""
    if "()" in tree:
        return False
    tree, folded = _LEAF.subn("()", tree)
    while folded:
        tree, folded = _BRANCH_OF_LEAVES.subn("()", tree)
    return tree == "()"


SOURCE = Source(
    title="SST",
    folder="sst",
    files=_FILES,
    task="classes",
    labels=_LABELS,
    read=_read,
    downloads=(
        Download(
            "https://nlp.stanford.edu/sentiment/trainDevTestTrees_PTB.zip",
            "5c613a4f673fc74097d523a2c83f38e0cc462984d847b82c7aaf36b01cbbbfcc",
            members=tuple(f"trees/{name}" for name in _FILES),
        ),
    ),
    paper_sizes=(8_544, 1_101, 2_210),
)

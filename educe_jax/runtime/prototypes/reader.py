"""Reads a text as clauses or passages, each alone: its centred unit vector, and its terms."""

import dataclasses
import itertools
import json
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import safetensors.numpy
from jaxtyping import Bool, Float, Int

from educe_jax.config.options import resolved
from educe_jax.config.settings import MAX_WORDS, Settings
from educe_jax.runtime.encoded import Encoded, unit
from educe_jax.runtime.encoder.encoding import Encoder
from educe_jax.runtime.encoder.reader import EncoderReader, centred
from educe_jax.runtime.prototypes.excerpts import Cutting, split
from educe_jax.runtime.prototypes.sides import BLAME, PRAISE
from educe_jax.runtime.prototypes.terms import CLAUSE_TERMS, PASSAGE_TERMS, Terms, Vocabulary
from educe_jax.runtime.reader import Ranges
from educe_jax.runtime.text import languages, splitting
from educe_jax.runtime.text.tokens import Tokenizer

_TENSOR_FILE, _TERM_FILE = "reader.safetensors", "reader.json"

Split = tuple[list[splitting.Piece], bool]  # With whether the text was cut short.


@dataclasses.dataclass(frozen=True, eq=False)
class Clauses(Encoded):
    """Its "words" are clauses or passages. The further fields too have a row for each id.

    A clause in a script that the encoder cannot read, and with no known term, has the id 0.
    """

    texts: Sequence[str]  # As the model reads them.
    terms: Terms
    ranges: Int[np.ndarray, "rows 2"]  # In the untouched text.
    tuned: Float[np.ndarray, "rows dimension"] | None = None  # By the tuned layers, if any.
    # What those layers will read in training, for all rows but the first.
    lower: Float[np.ndarray, "pieces hidden"] | None = None
    is_blind: bool = False  # For the leanings that have not learnt from the validation rows.

    @property
    def leaning_table(self) -> Float[np.ndarray, "rows dimension"]:
        """The leanings read the tuned vectors. Topics never do, lest they become the labels."""
        return self.table if self.tuned is None else self.tuned


class Cut(NamedTuple):
    """The clauses of some texts, end to end."""

    texts: list[str]
    ranges: Ranges
    lengths: Int[np.ndarray, " texts"]
    truncated: Bool[np.ndarray, " texts"]


@dataclasses.dataclass(frozen=True, eq=False)
class ClauseReader(EncoderReader):
    """Nothing in it is fitted to the labels, but for its encoder's tuned layers.

    Attributes:
        formulas: None in a model of format 3.
        learnt_validation: Whether the model's leanings learnt from the validation rows too.
        splits: During a run, which reads each text many times, how each was cut. Copies share it.
    """

    languages: tuple[str, ...]
    vocabulary: Vocabulary
    cutting: Cutting
    formulas: tuple[str, ...] | None
    learnt_validation: bool = False
    is_blind: bool = False  # As in `Clauses`.
    splits: dict[Hashable, Split] = dataclasses.field(default_factory=dict, repr=False)

    @classmethod
    def restore(cls, folder: Path, settings: Settings, encoder: Encoder) -> Self:
        tensors = safetensors.numpy.load_file(folder / _TENSOR_FILE)
        of_format_3 = {
            "cutting": Cutting.SENTENCES
            if settings.ablation == "no_clauses"
            else Cutting.STATEMENTS,
            "formulas": None,
            "learnt_validation": False,
        }
        listed = of_format_3 | json.loads((folder / _TERM_FILE).read_bytes())
        return cls(
            encoder,
            Tokenizer.of(settings),
            resolved(settings.max_words),
            tensors["centre"],
            tuple(listed["languages"]),
            Vocabulary(listed["terms"], tensors["idf"]),
            Cutting(listed["cutting"]),
            None if listed["formulas"] is None else tuple(listed["formulas"]),
            listed["learnt_validation"],
        )

    def save(self, folder: Path) -> None:
        self.encoder.save(folder)
        tensors = {"centre": self.centre, "idf": self.vocabulary.idf}
        (folder / _TENSOR_FILE).write_bytes(safetensors.numpy.save(tensors))
        names = "languages", "cutting", "formulas", "learnt_validation"
        listed = {name: getattr(self, name) for name in names} | {"terms": self.vocabulary.terms}
        (folder / _TERM_FILE).write_text(json.dumps(listed))

    def without_validation(self) -> Self:
        is_needed = self.learnt_validation and not self.is_blind
        return dataclasses.replace(self, is_blind=True) if is_needed else self

    def remember(self, is_on: bool) -> None:
        super().remember(is_on)
        self.splits.clear()

    def tone(self) -> Float[np.ndarray, " dimension"]:
        """The direction from blame to praise."""
        praise, blame = (
            self.encoder.encode(verdicts).mean(0, np.float32) for verdicts in (PRAISE, BLAME)
        )
        return unit((praise - blame)[None])[0]

    def encode(self, texts: Sequence[str]) -> Clauses:
        return self._read(self.cut(texts))

    def encode_whole(self, texts: Sequence[str]) -> Clauses:
        """Each text as one clause, as a topic's examples are."""
        plain = (" ".join(splitting.encodable(self.tokenizer.clean(t).text).split()) for t in texts)
        whole, ones = list(map(self.tokenizer.without_ignored, plain)), np.ones(len(texts), int)
        return self._read(Cut(whole, [(0, len(text)) for text in texts], ones, ones == 0))

    def table_of(self, vectors: np.ndarray) -> Float[np.ndarray, "rows dimension"]:
        """Centred unit vectors, after the row of zeros."""
        table = np.pad(vectors, ((1, 0), (0, 0)))
        centred(table[1:], self.centre)
        return table

    def cut(self, texts: Sequence[str]) -> Cut:
        found = list(map(self._split, texts))
        pieces = list(itertools.chain.from_iterable(of_text for of_text, _ in found))
        return Cut(
            [self.tokenizer.without_ignored(piece.text) for piece in pieces],
            [(piece.start, piece.end) for piece in pieces],
            np.array([len(of_text) for of_text, _ in found], int),
            np.array([truncated for _, truncated in found], bool),
        )

    def spans(self, texts: Sequence[str]) -> list[Ranges]:
        return [[(piece.start, piece.end) for piece in self._split(text)[0]] for text in texts]

    def sentences(self, passage: str) -> Ranges:
        pieces, _ = splitting.split(self.tokenizer.clean(passage), MAX_WORDS, self._language_of)
        return [(piece.start, piece.end) for piece in pieces] or [(0, len(passage))]

    def _read(self, cut: Cut) -> Clauses:
        words = list(map(self.tokenizer.plain_words, cut.texts))
        return self.encoded(cut, self.encoder.encode_both(cut.texts), words)

    def _split(self, text: str) -> Split:
        formulas, known = self.formulas or (), self.splits if self.encoder.remembers else {}
        key = text, self.tokenizer, self.cutting, self.max_words, self.languages, formulas
        if key not in known:
            clean = self.tokenizer.clean(text)
            known[key] = split(clean, self.cutting, self.max_words, self._language_of, formulas)
        return known[key]

    def _language_of(self, paragraph: str) -> str:
        return languages.among(self.languages, paragraph)

    def encoded(self, cut: Cut, vectors: np.ndarray, words: Sequence[Sequence[str]]) -> Clauses:
        def is_known(word: str) -> bool:
            is_word = word[0].isalpha() or word[0] >= "\u2600"  # Where the emoji begin.
            return self.legibility.knows_script(word) or (
                is_word and word in self.vocabulary.columns
            )

        readable = np.array([any(map(is_known, excerpt)) for excerpt in words], bool)
        text = np.repeat(np.arange(len(cut.lengths)), cut.lengths)
        overflows = np.bincount(text[self.encoder.overflows(cut.texts)], minlength=len(cut.lengths))
        most_terms = PASSAGE_TERMS if self.cutting is Cutting.PASSAGES else CLAUSE_TERMS
        frozen, tuned = np.hsplit(vectors, [self.encoder.dimension])
        return Clauses(
            table=self.table_of(frozen),
            tuned=self.table_of(tuned) if self.encoder.model.tuned_layers else None,
            ids=np.arange(1, len(vectors) + 1, dtype=np.int32) * readable,
            lengths=cut.lengths,
            cut=cut.truncated | (overflows > 0),
            texts=["", *cut.texts],
            terms=self.vocabulary.weigh([[], *words], most_terms),
            ranges=np.array([(0, 0), *cut.ranges]),
            is_blind=self.is_blind,
        )

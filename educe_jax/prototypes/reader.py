"""Reads a text as clauses or passages, each alone: its centred unit vector, and its terms."""

import dataclasses
import itertools
import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

import numpy as np
import safetensors.numpy
from jaxtyping import Bool, Float, Int

from educe_jax.config import defaults
from educe_jax.config.definitions import Definitions
from educe_jax.config.options import resolved
from educe_jax.config.settings import MAX_WORDS, Settings
from educe_jax.data.examples import Corpus
from educe_jax.errors import UserError
from educe_jax.features.encoded import Encoded, unit
from educe_jax.features.reader import Ranges, TrainingInputs, warn_of_cuts
from educe_jax.features.sentences import languages, splitting
from educe_jax.features.sentences.encoding import Encoder
from educe_jax.features.sentences.models import SentenceModel
from educe_jax.features.sentences.reader import EncoderReader, centred
from educe_jax.features.tokens import Tokenizer
from educe_jax.files import hub
from educe_jax.files.digests import digest, digest_of_texts
from educe_jax.models.prototypes import PrototypeConfig
from educe_jax.prototypes import formulas, sides
from educe_jax.prototypes.cutting import Cutting, split
from educe_jax.prototypes.sides import BLAME, PRAISE
from educe_jax.prototypes.terms import CLAUSE_TERMS, PASSAGE_TERMS, Terms, Vocabulary
from educe_jax.tasks import TASKS

logger = logging.getLogger(__name__)

_TENSOR_FILE, _TERM_FILE = "reader.safetensors", "reader.json"
_NO_FILE = Definitions()
_SCALE_TEXTS, _SCALE_WORDS = 1_000, 120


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

    def means(self) -> Float[np.ndarray, "texts dimension"]:
        """Clauses are few enough to need no sparse matrix."""
        sums = np.zeros((len(self), self.table.shape[1]), np.float32)
        np.add.at(sums, self.text_of_word(), self.table[self.ids].astype(np.float32))
        return sums / self.lengths.clip(1)[:, None].astype(np.float32)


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
    """

    languages: tuple[str, ...]
    vocabulary: Vocabulary
    cutting: Cutting
    formulas: tuple[str, ...] | None
    learnt_validation: bool = False
    is_blind: bool = False  # As in `Clauses`.

    @classmethod
    def for_training(
        cls, corpus: Corpus, settings: Settings, given: Definitions = _NO_FILE
    ) -> TrainingInputs:
        """`given` is the owner's concept file. The facts include the `scale`."""
        from educe_jax.features.sentences.encoder import SentenceEncoder

        texts, spoken = corpus.train.inputs, languages.find(corpus.train.inputs)
        settings = dataclasses.replace(
            settings,
            vectors=settings.vectors or defaults.sentence_encoder(spoken),
            max_words=settings.max_words or MAX_WORDS,
            normalise_text=settings.normalise_text is not False,
        )
        name, config = resolved(settings.vectors), PrototypeConfig.of(settings)
        encoder = SentenceEncoder(SentenceModel.fetch(name), settings.precision, remember=True)
        stock = formulas.usual(spoken, corpus.train) if given.formulas is None else given.formulas
        reader = cls(
            *(encoder, Tokenizer.of(settings), resolved(settings.max_words), np.zeros(0), spoken),
            Vocabulary.of([], 0),
            Cutting.CLAUSES if config.has("clauses") else Cutting.SENTENCES,
            formulas.without(stock, given.corrections),
            corpus.validation_was_held_out and config.has("refit"),
        )
        doubts = reader.legibility.warn_of_languages(spoken, name)
        scale = reader._scale(corpus) if config.has("order") else ()
        if TASKS[corpus.task].is_exclusive and not scale and config.has("passages"):
            reader = dataclasses.replace(reader, cutting=Cutting.PASSAGES)
        reader, encoded = reader._fitted(corpus, settings)
        if not encoded.ids.any():
            raise UserError(f"--vectors={name} can read none of the training texts.")
        warn_of_cuts(int(encoded.cut.sum()), len(encoded), "training")
        facts = {
            "languages": spoken,
            "language_warnings": doubts,
            "vectors_revision": hub.revision(name),
            "scale": scale,
        }
        hashes = {
            "train": digest(digest_of_texts(texts), corpus.train.targets),
            "vectors": encoder.model.fingerprint,
        }
        return TrainingInputs(reader, encoded, settings, facts, hashes)

    @classmethod
    def restore(cls, folder: Path, settings: Settings) -> Self:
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
            cls._restored_encoder(folder, settings),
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

    def tone(self) -> Float[np.ndarray, " dimension"]:
        """The direction from blame to praise."""
        praise, blame = (self.encoder.encode(own).mean(0, np.float32) for own in (PRAISE, BLAME))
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
        pieces = list(itertools.chain.from_iterable(own for own, _ in found))
        return Cut(
            [self.tokenizer.without_ignored(piece.text) for piece in pieces],
            [(piece.start, piece.end) for piece in pieces],
            np.array([len(own) for own, _ in found], int),
            np.array([truncated for _, truncated in found], bool),
        )

    def spans(self, texts: Sequence[str]) -> list[Ranges]:
        return [[(piece.start, piece.end) for piece in self._split(text)[0]] for text in texts]

    def sentences(self, passage: str) -> Ranges:
        pieces, _ = splitting.split(self.tokenizer.clean(passage), MAX_WORDS, self._language_of)
        return [(piece.start, piece.end) for piece in pieces] or [(0, len(passage))]

    @classmethod
    def _restored_encoder(cls, folder: Path, settings: Settings) -> Encoder:
        from educe_jax.features.sentences.encoder import SentenceEncoder  # It needs JAX.

        return SentenceEncoder(SentenceModel.restore(folder), settings.precision)

    def _scale(self, corpus: Corpus) -> tuple[float, ...]:
        """Where the classes lie, if they are in order. A sample of the texts is enough to tell."""
        from educe_jax.data import splits  # It needs SciPy.

        if not (TASKS[corpus.task].is_exclusive and sides.may_be_ordered(corpus.labels)):
            return ()
        sample = splits.subset(corpus.train, _SCALE_TEXTS, seed=0)
        cut = dataclasses.replace(self, max_words=min(self.max_words, _SCALE_WORDS)).cut(
            sample.inputs
        )
        vectors = self.encoder.encode(cut.texts).astype(np.float32)
        means = Encoded(vectors, np.arange(len(vectors)), cut.lengths, cut.truncated).means()
        has_words = cut.lengths > 0
        found = sides.positions(
            corpus.labels, sample.targets[has_words], means[has_words], self.tone()
        )
        if found:
            ordered = (corpus.labels[label] for label in np.argsort(found))
            logger.info("The classes lie on a scale: %s.", " < ".join(ordered))
        return found

    def _fitted(self, corpus: Corpus, settings: Settings) -> tuple[Self, Clauses]:
        """With its centre and its terms, and the training texts as it reads them."""
        cut, encoder = self.cut(corpus.train.inputs), cast(Any, self.encoder)
        if not cut.texts:
            raise UserError("The training texts hold no words.")
        logger.info(
            "Encoding %s %s with %s.", f"{len(cut.texts):,}", self.cutting, settings.vectors
        )
        if settings.tune_layers:
            vectors, lower = encoder.ready_to_tune(cut.texts, settings.tune_layers)
        else:
            vectors, lower = encoder.encode(cut.texts), None
        held = self.cut(corpus.validation.inputs).texts if self.learnt_validation else []
        words = list(map(self.tokenizer.plain_words, [*cut.texts, *held]))
        most = PrototypeConfig.of(settings).most_terms(len(corpus.labels))
        reader = dataclasses.replace(
            self, centre=vectors.mean(0, np.float32), vocabulary=Vocabulary.of(words, most)
        )
        encoded = reader._encoded(cut, vectors, words[: len(cut.texts)])
        return reader, dataclasses.replace(encoded, lower=lower)

    def _read(self, cut: Cut) -> Clauses:
        words = list(map(self.tokenizer.plain_words, cut.texts))
        return self._encoded(cut, self.encoder.encode_both(cut.texts), words)

    def _split(self, text: str) -> tuple[list[splitting.Piece], bool]:
        clean = self.tokenizer.clean(text)
        return split(clean, self.cutting, self.max_words, self._language_of, self.formulas or ())

    def _language_of(self, paragraph: str) -> str:
        return languages.among(self.languages, paragraph)

    def _encoded(self, cut: Cut, vectors: np.ndarray, words: Sequence[Sequence[str]]) -> Clauses:
        def is_known(word: str) -> bool:
            is_word = word[0].isalpha() or word[0] >= "\u2600"  # Where the emoji begin.
            return self.legibility.knows_script(word) or (
                is_word and word in self.vocabulary.columns
            )

        readable = np.array([any(map(is_known, own)) for own in words], bool)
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

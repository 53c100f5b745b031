"""Reads a text as clauses, each alone: its centred unit vector, and its terms."""

import dataclasses
import functools
import itertools
import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import safetensors.numpy
from jaxtyping import Bool, Float, Int

from educe_jax.config import defaults
from educe_jax.config.options import resolved
from educe_jax.config.settings import MAX_WORDS, Settings
from educe_jax.data.examples import Corpus
from educe_jax.errors import UserError
from educe_jax.features.encoded import Encoded
from educe_jax.features.reader import Ranges, TrainingInputs, warn_of_cuts
from educe_jax.features.sentences import languages, splitting
from educe_jax.features.sentences.encoding import Encoder
from educe_jax.features.sentences.models import SentenceModel
from educe_jax.features.sentences.reader import EncoderReader, centred
from educe_jax.features.tokens import Tokenizer
from educe_jax.files import hub
from educe_jax.files.digests import digest, digest_of_texts
from educe_jax.models.prototypes import PrototypeConfig
from educe_jax.prototypes import clauses
from educe_jax.prototypes.terms import Terms, Vocabulary

logger = logging.getLogger(__name__)

_TENSOR_FILE, _TERM_FILE = "reader.safetensors", "reader.json"


@dataclasses.dataclass(frozen=True, eq=False)
class Clauses(Encoded):
    """Its "words" are clauses. Like the table, the further fields have a row for each id.

    A clause in a script that the encoder cannot read, and with no known term, has the id 0.
    """

    texts: Sequence[str]  # As the model reads them.
    terms: Terms
    ranges: Int[np.ndarray, "rows 2"]  # In the untouched text.
    tuned: Float[np.ndarray, "rows dimension"] | None = None  # By the tuned layers, if any.
    # What those layers will read in training, for all rows but the first.
    lower: Float[np.ndarray, "pieces hidden"] | None = None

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
    """Nothing in it is fitted to the labels, but for its encoder's tuned layers."""

    languages: tuple[str, ...]
    vocabulary: Vocabulary
    cuts_sentences: bool

    @classmethod
    def for_training(cls, corpus: Corpus, settings: Settings) -> TrainingInputs:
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
        reader = cls._of(encoder, settings, np.zeros(0), spoken, Vocabulary.of([], 0))
        cut = reader.cut(texts)
        if not cut.texts:
            raise UserError("The training texts hold no words.")
        words = list(map(reader.tokenizer.plain_words, cut.texts))
        doubts = reader.legibility.warn_of_languages(spoken, name)
        logger.info("Encoding %s clauses with %s.", f"{len(words):,}", name)
        if settings.tune_layers:
            vectors, lower = encoder.ready_to_tune(cut.texts, settings.tune_layers)
        else:
            vectors, lower = encoder.encode(cut.texts), None
        vocabulary = Vocabulary.of(words, config.most_terms(len(corpus.labels)))
        centre = vectors.mean(0, np.float32)
        reader = dataclasses.replace(reader, centre=centre, vocabulary=vocabulary)
        encoded = dataclasses.replace(reader._encoded(cut, vectors, words), lower=lower)
        if not encoded.ids.any():
            raise UserError(f"--vectors={name} can read none of the training texts.")
        warn_of_cuts(int(encoded.cut.sum()), len(encoded), "training")
        facts = {
            "languages": spoken,
            "language_warnings": doubts,
            "vectors_revision": hub.revision(name),
        }
        hashes = {
            "train": digest(digest_of_texts(texts), corpus.train.targets),
            "vectors": encoder.model.fingerprint,
        }
        return TrainingInputs(reader, encoded, settings, facts, hashes)

    @classmethod
    def restore(cls, folder: Path, settings: Settings) -> Self:
        tensors = safetensors.numpy.load_file(folder / _TENSOR_FILE)
        listed = json.loads((folder / _TERM_FILE).read_bytes())
        encoder = cls._restored_encoder(folder, settings)
        vocabulary = Vocabulary(listed["terms"], tensors["idf"])
        return cls._of(encoder, settings, tensors["centre"], listed["languages"], vocabulary)

    def save(self, folder: Path) -> None:
        self.encoder.save(folder)
        tensors = {"centre": self.centre, "idf": self.vocabulary.idf}
        (folder / _TENSOR_FILE).write_bytes(safetensors.numpy.save(tensors))
        listed = {"languages": self.languages, "terms": self.vocabulary.terms}
        (folder / _TERM_FILE).write_text(json.dumps(listed))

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
        split = list(map(self._split, texts))
        pieces = list(itertools.chain.from_iterable(own for own, _ in split))
        return Cut(
            [self.tokenizer.without_ignored(piece.text) for piece in pieces],
            [(piece.start, piece.end) for piece in pieces],
            np.array([len(own) for own, _ in split], int),
            np.array([truncated for _, truncated in split], bool),
        )

    def spans(self, texts: Sequence[str]) -> list[Ranges]:
        return [[(piece.start, piece.end) for piece in self._split(text)[0]] for text in texts]

    @classmethod
    def _restored_encoder(cls, folder: Path, settings: Settings) -> Encoder:
        from educe_jax.features.sentences.encoder import SentenceEncoder  # It needs JAX.

        return SentenceEncoder(SentenceModel.restore(folder), settings.precision)

    @classmethod
    def _of(
        cls,
        encoder: Encoder,
        settings: Settings,
        centre: Float[np.ndarray, " dimension"],
        spoken: Sequence[str],
        vocabulary: Vocabulary,
    ) -> Self:
        shared = encoder, Tokenizer.of(settings), resolved(settings.max_words), centre
        return cls(*shared, tuple(spoken), vocabulary, settings.ablation != "no_clauses")

    def _read(self, cut: Cut) -> Clauses:
        words = list(map(self.tokenizer.plain_words, cut.texts))
        return self._encoded(cut, self.encoder.encode_both(cut.texts), words)

    def _split(self, text: str) -> tuple[list[splitting.Piece], bool]:
        split = clauses.split if self.cuts_sentences else splitting.split
        language_of = functools.partial(languages.among, self.languages)
        return split(self.tokenizer.clean(text), self.max_words, language_of)

    def _encoded(self, cut: Cut, vectors: np.ndarray, words: Sequence[Sequence[str]]) -> Clauses:
        def is_known(word: str) -> bool:
            is_word = word[0].isalpha() or word[0] >= "\u2600"  # Where the emoji begin.
            return self.legibility.knows_script(word) or (
                is_word and word in self.vocabulary.columns
            )

        readable = np.array([any(map(is_known, own)) for own in words], bool)
        text = np.repeat(np.arange(len(cut.lengths)), cut.lengths)
        overflows = np.bincount(text[self.encoder.overflows(cut.texts)], minlength=len(cut.lengths))
        frozen, tuned = np.hsplit(vectors, [self.encoder.dimension])
        return Clauses(
            table=self.table_of(frozen),
            tuned=self.table_of(tuned) if self.encoder.model.tuned_layers else None,
            ids=np.arange(1, len(vectors) + 1, dtype=np.int32) * readable,
            lengths=cut.lengths,
            cut=cut.truncated | (overflows > 0),
            texts=["", *cut.texts],
            terms=self.vocabulary.weigh([[], *words]),
            ranges=np.array([(0, 0), *cut.ranges]),
        )

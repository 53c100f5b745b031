"""Reads a text as sentences, each alone: its centred unit vector, and then its leanings."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import safetensors.numpy
from jaxtyping import Bool, Int

from educe_jax.config.options import resolved
from educe_jax.config.settings import MAX_WORDS, Settings
from educe_jax.data import splits
from educe_jax.data.examples import Corpus, Examples, example_weights
from educe_jax.errors import UserError
from educe_jax.features.inputs import TrainingInputs, warn_of_cuts
from educe_jax.features.sentences import pretrained
from educe_jax.features.sentences.encoder import SentenceEncoder
from educe_jax.files import hub
from educe_jax.files.digests import digest, digest_of_texts
from educe_jax.legacy import leaning_fit
from educe_jax.legacy.leanings import Scorer
from educe_jax.runtime.encoded import Encoded
from educe_jax.runtime.encoder.model import SentenceModel, Usage
from educe_jax.runtime.encoder.reader import EncoderReader, Legibility, centred
from educe_jax.runtime.reader import Ranges
from educe_jax.runtime.text import languages, splitting
from educe_jax.runtime.text.tokens import Tokenizer
from educe_jax.tasks import TASKS

logger = logging.getLogger(__name__)

_CENTRE_FILE = "centre.safetensors"
_SENTENCES_AT_ONCE = 2_048


class Cut(NamedTuple):
    """The sentences of some texts, end to end, as the model reads them."""

    sentences: list[str]
    lengths: Int[np.ndarray, " texts"]
    truncated: Bool[np.ndarray, " texts"]


@dataclasses.dataclass(frozen=True, eq=False)
class SentenceReader(EncoderReader):
    """A sentence that neither the encoder nor the scorer can read gets row 0, and no concept."""

    scorer: Scorer

    @classmethod
    def for_training(cls, corpus: Corpus, settings: Settings) -> TrainingInputs:
        """The leanings of the training sentences come from weights that did not see their text."""
        settings = dataclasses.replace(
            settings,
            max_words=settings.max_words or MAX_WORDS,
            normalise_text=settings.normalise_text is not False,
        )
        name = resolved(settings.vectors)
        model = dataclasses.replace(pretrained.fetch(name), usage=Usage())
        encoder = SentenceEncoder(model, settings.precision, True)
        tokenizer, limit = Tokenizer.of(settings), settings.max_words or MAX_WORDS
        examples, folds = _in_folds(corpus, settings.seed)
        cut, rng = _cut(examples.inputs, tokenizer, limit), np.random.default_rng(settings.seed)
        words = list(map(tokenizer.plain_words, cut.sentences))
        if not any(word[0].isalnum() or not word.isascii() for part in words for word in part):
            raise UserError("The training texts hold no words.")
        spoken = languages.find(corpus.train.inputs)
        doubts = Legibility(model.tokenizer).warn_of_languages(spoken, name)
        logger.info("Encoding %s sentences, and finding their leanings.", f"{len(words):,}")
        vectors = encoder.encode(cut.sentences)
        centre = vectors.mean(0, np.float32)
        vectors = centred(vectors, centre)
        emphasis = example_weights(examples.targets, settings.balance_classes, examples.weights)
        scorer, leanings, choice = leaning_fit.fit(
            words, vectors, cut.lengths, TASKS[corpus.task], examples.targets, emphasis, folds, rng
        )
        reader = cls(encoder, tokenizer, limit, centre, scorer)
        table = np.pad(np.hstack([vectors, leanings], dtype=np.float16), ((1, 0), (0, 0)))
        encoded = reader._encoded(table, cut, reader._readable(words))
        encoded = encoded.take(np.arange(len(corpus.train)))
        warn_of_cuts(int(encoded.cut.sum()), len(encoded), "training")
        facts = {
            "leanings": choice._asdict(),
            "language_warnings": doubts,
            "vectors_revision": hub.revision(name),
        }
        hashes = {
            "train": digest(digest_of_texts(corpus.train.inputs), corpus.train.targets),
            "vectors": encoder.model.fingerprint,
        }
        return TrainingInputs(reader, encoded, settings, facts, hashes)

    @classmethod
    def restore(cls, folder: Path, settings: Settings) -> Self:
        return cls(
            SentenceEncoder(SentenceModel.restore(folder), settings.precision),
            Tokenizer.of(settings),
            settings.max_words or MAX_WORDS,
            safetensors.numpy.load_file(folder / _CENTRE_FILE)["centre"],
            Scorer.restore(folder),
        )

    def save(self, folder: Path) -> None:
        self.encoder.model.save(folder)
        self.scorer.save(folder)
        (folder / _CENTRE_FILE).write_bytes(safetensors.numpy.save({"centre": self.centre}))

    def encode(self, texts: Sequence[str]) -> Encoded:
        cut = self.cut(texts)
        vectors, readable = self.vectors(cut.sentences), np.zeros(len(cut.sentences), bool)
        labels = len(self.scorer.weights.bias)
        table = np.pad(vectors, ((1, 0), (0, labels)))
        for start in range(0, len(vectors), _SENTENCES_AT_ONCE):
            rows = slice(start, start + _SENTENCES_AT_ONCE)
            words = list(map(self.tokenizer.plain_words, cut.sentences[rows]))
            table[1:][rows, -labels:] = self.scorer.leanings(words, vectors[rows])
            readable[rows] = self._readable(words)
        return self._encoded(table, cut, readable)

    def cut(self, texts: Sequence[str]) -> Cut:
        return _cut(texts, self.tokenizer, self.max_words)

    def spans(self, texts: Sequence[str]) -> list[Ranges]:
        split = (splitting.split(self.tokenizer.clean(text), self.max_words)[0] for text in texts)
        return [[(sentence.start, sentence.end) for sentence in part] for part in split]

    def pretrained(self, encoded: Encoded) -> Encoded:
        return dataclasses.replace(encoded, table=encoded.table[:, : self.encoder.dimension])

    def without_validation(self) -> Self:
        if self.scorer.held_back is None:
            return self
        scorer = dataclasses.replace(self.scorer, weights=self.scorer.held_back, held_back=None)
        return dataclasses.replace(self, scorer=scorer)

    def _encoded(self, table: np.ndarray, cut: Cut, readable: np.ndarray) -> Encoded:
        ids = np.arange(1, len(table), dtype=np.int32) * readable
        return Encoded(table, ids, cut.lengths, cut.truncated)

    def _readable(self, words: Sequence[Sequence[str]]) -> Bool[np.ndarray, " sentences"]:
        def is_known(word: str) -> bool:
            is_mark = not word[0].isalnum() and word[0] < "\u2600"  # Where the emoji begin.
            return self.legibility.knows_script(word) or (
                not is_mark and word in self.scorer.phrases.columns
            )

        return np.array([any(map(is_known, part)) for part in words], bool)


def _cut(texts: Sequence[str], tokenizer: Tokenizer, limit: int) -> Cut:
    split = [splitting.split(tokenizer.clean(text), limit) for text in texts]
    return Cut(
        [tokenizer.without_ignored(sentence.text) for part, _ in split for sentence in part],
        np.array([len(part) for part, _ in split], int),
        np.array([truncated for _, truncated in split], bool),
    )


def _in_folds(corpus: Corpus, seed: int) -> tuple[Examples, Int[np.ndarray, " texts"]]:
    """What the scorer learns from. Few texts get more folds, each of which then lacks less."""
    train, validation = corpus.train, corpus.validation
    count = 10 if len(train) < 2_000 else 5 if len(train) < 20_000 else 3
    folds = splits.folds_of_examples(train, count, seed)
    if not corpus.validation_was_held_out:
        return train, folds
    return train.joined(validation), np.r_[folds, np.full(len(validation), leaning_fit.LEARNT_LAST)]

import itertools
import stat

import numpy as np
import pytest

from educe_jax.config.settings import Settings
from educe_jax.data.examples import Corpus, Examples
from educe_jax.errors import UserError
from educe_jax.features.words import skipgram
from educe_jax.features.words.reader import WordReader
from educe_jax.runtime.text.tokens import Tokenizer

SUBJECTS = [[f"{subject}{number}" for number in range(30)] for subject in ("head", "nose")]
SETTINGS = Settings(vectors="skipgram", tune_vectors=False)
_rng = np.random.default_rng(0)
TEXTS = [" ".join(_rng.choice(SUBJECTS[row % 2], 12)) for row in range(200)]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EDUCE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache/skipgram"


def learn(texts=TEXTS, seed=0):
    return skipgram.learn_vectors(texts, Tokenizer.of(SETTINGS), seed)


def reader_of(**changes):
    train, held_out = (Examples(texts, np.ones((200, 1))) for texts in (TEXTS, ["secret"] * 200))
    corpus = Corpus("regression", ("value",), train, held_out, held_out, **changes)
    return WordReader.for_training(corpus, SETTINGS).reader


def test_words_of_one_subject_lie_together():
    vectors, covered = learn().lookup(list(itertools.chain(*SUBJECTS)))
    distances = np.linalg.norm(vectors[:, None] - vectors, axis=-1)
    assert covered.all() and distances[:30, :30].max() < distances[:30, 30:].min()


def test_the_seed_decides_them_without_the_cache(monkeypatch, cache):
    monkeypatch.setenv("EDUCE_NO_VECTOR_CACHE", "1")
    np.testing.assert_array_equal(learn().table, learn().table)
    assert not np.array_equal(learn().table, learn(seed=1).table) and not cache.exists()


def test_the_cache_is_private_and_survives_damage(monkeypatch, cache):
    first = learn()
    (path,) = cache.iterdir()
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700
    path.write_bytes(path.read_bytes()[:-500])
    np.testing.assert_array_equal(learn().table, first.table)
    assert not np.array_equal(learn(TEXTS[1:]).table, first.table)
    monkeypatch.setattr(skipgram, "Word2Vec", None)
    assert learn().rows == first.rows


def test_they_know_the_training_words_alone_and_are_saved(tmp_path):
    reader = reader_of()
    assert set(reader.vectors.rows) == set(itertools.chain(*SUBJECTS))
    reader.save(tmp_path)
    restored, texts = WordReader.restore(tmp_path, SETTINGS), ["head1 nose2 secret"]
    np.testing.assert_array_equal(restored.encode(texts).table, reader.encode(texts).table)


def test_they_read_a_sets_unlabelled_texts():
    assert "malt" in reader_of(unlabelled=lambda: [*TEXTS, "malt malt malt"]).vectors.rows


def test_too_little_text_and_the_wrong_model_are_refused():
    with pytest.raises(UserError, match="no word occurs 3 times"):
        learn(["a b", "b c"])
    with pytest.raises(UserError, match="needs a sentence encoder"):
        Settings(model="prototypes", vectors="skipgram")

"""Words in context: what the rows hold, and that only the part that selects can read it."""

import functools

import jax
import numpy as np
import pytest

from educe_jax.config.defaults import CONTEXT_SIZE
from educe_jax.config.models.rationales import RationaleConfig
from educe_jax.config.settings import Settings
from educe_jax.errors import UserError
from educe_jax.features.sentences import pretrained
from educe_jax.features.sentences.encoder import SentenceEncoder
from educe_jax.features.words.context import word_states
from educe_jax.models.concepts.network import Network
from educe_jax.models.interface import Words
from educe_jax.models.rationales.model import Rationale
from educe_jax.runtime import saved
from educe_jax.tasks import TASKS
from educe_jax.training import loop
from educe_jax.workflows import preparing
from tests import planted, tiny_encoder

TEXTS, LABELS = planted.corpus(30, seed=2)
OWN = 3  # The numbers of a word's own vector.


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return str(tiny_encoder.write(tmp_path_factory.mktemp("context") / "tiny", TEXTS))


@pytest.fixture(scope="module")
def trained(tiny, planted_files, tmp_path_factory):
    """A run that was begun while new ones were allowed, and is resumed today."""
    workdir = tmp_path_factory.mktemp("context")
    train = functools.partial(
        planted.train, planted_files, workdir, encoder="context", vectors=tiny
    )
    prepare = preparing.prepare
    with pytest.MonkeyPatch.context() as patch, pytest.raises(loop.Preempted):
        patch.setattr(preparing, "prepare", lambda *given: prepare(*given[:2], begun_with=""))
        train(stop=lambda: True)
    return train(), workdir


def test_a_words_state_is_the_mean_of_its_pieces_in_its_own_sentence(tiny):
    encoder = SentenceEncoder(pretrained.fetch(tiny), "float32")
    sentences = [["w1", "appleiron", "w2"], ["crow"]]
    expected = []
    for sentence in sentences:
        sizes = [len(encoder.model.tokenizer.encode(w, add_special_tokens=False)) for w in sentence]
        (pieces,) = encoder.pieces_of([" ".join(sentence)])
        assert len(pieces) == sum(sizes) and (max(sizes) > 1 or len(sizes) == 1)
        states = encoder.states([pieces], 1)[1].astype(float)
        expected += [own.mean(0) for own in np.split(states, np.cumsum(sizes)[:-1])]
    np.testing.assert_allclose(word_states(encoder, sentences), expected, atol=1e-5)


def test_context_reaches_as_far_as_the_sentence(trained):
    reader = trained[0].predictor.reader
    encoded = reader.encode(["w1 crow .", "tin crow .", "zinc . w1 crow .", ""])
    first, other, later = encoded.table[encoded.ids[[1, 4, 9]]]
    np.testing.assert_array_equal(later, first)
    np.testing.assert_array_equal(other[:-CONTEXT_SIZE], first[:-CONTEXT_SIZE])
    assert np.abs(other - first).max() > 0.001


def test_the_model_learns_and_answers_the_same_once_loaded(trained):
    assessment, workdir = trained
    assert assessment.metrics["accuracy"] > 0.9
    source, loaded = assessment.predictor, saved.load(workdir / "model")
    expected = source.decide(source.reader.encode(TEXTS)).logits
    np.testing.assert_array_equal(loaded.decide(loaded.reader.encode(TEXTS)).logits, expected)
    np.testing.assert_array_equal(
        loaded.decide(loaded.reader.encode(TEXTS[:1])).logits, expected[:1]
    )


def test_educe_judges_an_excerpt_by_its_own_words(trained):
    predictor = trained[0].predictor
    found = predictor.decide(predictor.reader.encode(TEXTS)).concepts
    weights, logits = predictor.params["head"]["presence"][:-CONTEXT_SIZE], []
    for text, starts, stops in zip(TEXTS, found.start, found.stop, strict=True):
        vectors = predictor.reader.vectors.lookup(text.split())[0].astype(float)
        means = [vectors[start:stop].mean(0) for start, stop in zip(starts, stops, strict=True)]
        logits.append((means * weights.T).sum(1))
    is_clear = np.abs(logits) > 0.01
    assert found.present.any() and not found.present.all()
    np.testing.assert_array_equal(found.present[is_clear], np.greater(logits, 0)[is_clear])


def two_texts():
    """Words 0 and 2 have the same own vectors in both. All else differs, their context too."""
    table = np.random.default_rng(0).normal(size=(9, OWN + CONTEXT_SIZE)).astype("f")
    table[[5, 7], :OWN] = table[[1, 3], :OWN]
    return Words(table, np.arange(1, 9).reshape(2, 4), np.array([4, 4]))


def random_like(shapes):
    rng = np.random.default_rng(1)
    return jax.tree.map(lambda leaf: rng.normal(0, 0.2, leaf.shape).astype("f"), shapes)


@pytest.mark.parametrize("kind", ["rationale", "hardkuma"])
@pytest.mark.parametrize("shared", [False, True])
def test_only_the_selected_words_own_vectors_reach_the_predictor(kind, shared):
    settings = Settings(
        model=kind, encoder="context", hidden_size=4, share_encoder=shared, selection_rate=0.5
    )
    model, words = Rationale(RationaleConfig.of(settings), TASKS["regression"], 1), two_texts()
    params = random_like(jax.eval_shape(model.init, jax.random.key(0), words, np.zeros(1))[0])
    gates = np.tile(np.float32([1, 0, 1, 0]), (2, 1, 1))
    predict = jax.jit(lambda own: model.apply(params, "predict", own, gates))
    first, second = predict(words)
    np.testing.assert_allclose(first, second, atol=1e-6)
    table = words.table.copy()
    table[5, 0] += 3
    assert np.abs(predict(words._replace(table=table))[1] - second).max() > 1e-4

    # Now the two texts differ in their context alone.
    table[5:, :OWN] = table[1:5, :OWN]
    scores = jax.jit(lambda own: model.apply(params, "generate", own)[0])(
        words._replace(table=table)
    )
    assert np.abs(scores[0] - scores[1]).min() > 1e-4


def test_context_moves_educes_pointers_and_nothing_else():
    network, words = Network("context", 4, 2, 1, 0.0), two_texts()
    params = random_like(jax.eval_shape(network.init, jax.random.key(0), words))
    scores = jax.jit(network.apply)(params, words)
    gaps = [np.abs(own[0] - own[1])[:, [0, 2]].max() for own in scores]
    assert min(gaps[:2]) > 0.01 and max(gaps[2:]) < 1e-6


def test_a_new_run_is_told_what_replaces_it(planted_files, tmp_path):
    with pytest.raises(UserError, match="retired. Use --vectors=skipgram"):
        planted.train(planted_files, tmp_path, encoder="context")

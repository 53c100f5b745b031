"""Tuned layers: what they learn from, what reads them, and what stays frozen."""

import dataclasses

import jax
import numpy as np
import pytest
from flax import traverse_util
from scipy.special import softmax

from educe_jax.config.settings import Settings
from educe_jax.data import sources
from educe_jax.errors import UserError
from educe_jax.prototypes import leanings, output, tuning
from educe_jax.runtime import saved
from educe_jax.runtime.encoder.model import TUNED
from educe_jax.runtime.prototypes.sides import Sides
from educe_jax.tasks import TASKS
from educe_jax.training import loop
from educe_jax.workflows import exporting, runs
from educe_jax.workflows.preparing import prepare
from tests import planted, tiny_encoder

TEXTS = planted.corpus(60, seed=2)[0]
SIDES = Sides(TASKS["classes"], 3)


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    tiny = tiny_encoder.write(tmp_path_factory.mktemp("tuning") / "tiny", TEXTS, layers=2)
    tuned = {"tune_layers": 1, "tune_epochs": 8, "tune_learning_rate": 0.01}
    return Settings(model="prototypes", vectors=str(tiny), precision="float32", **tuned)


@pytest.fixture(scope="module")
def corpus(planted_files):
    return sources.load_corpus(planted.data(planted_files), 0)


@pytest.fixture(scope="module")
def finished(settings, planted_files, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("tuning")
    runs.train(
        planted.data(planted_files), settings, runs.RunOptions(workdir=str(workdir), report=False)
    )
    return workdir


@pytest.mark.parametrize("pooling", ["mean", "cls", "max"])
def test_clauses_packed_in_a_row_are_read_as_if_alone(pooling, settings, corpus):
    reader = prepare(corpus, settings).reader
    spec = dataclasses.replace(reader.encoder.model.spec, pooling=pooling)
    encoder = type(reader.encoder)(dataclasses.replace(reader.encoder.model, spec=spec), "float32")
    reader = dataclasses.replace(reader, encoder=encoder)
    clauses = tuning._with_lower(
        reader.encoder, reader.encode(["Apple w1 w2.\n\nTin w3.", "Crow w4."]), 1
    )
    assert clauses.lengths.tolist() == [2, 1]
    pieces = tuning._as_pieces(reader, clauses)
    ids = np.zeros((2, pieces.lengths.max() + 3), int)
    ids[np.arange(ids.shape[1]) < pieces.lengths[:, None]] = pieces.ids
    top = {"1": traverse_util.unflatten_dict(encoder.model.tensors, sep="/")["1"]}
    vectors, rows = jax.jit(tuning._Objective(SIDES, spec, 0, 2).vectors)(
        jax.tree.map(np.float32, top), pieces.table, ids
    )
    assert rows.tolist() == [[1, 2], [3, 0]]
    np.testing.assert_allclose(vectors, clauses.table[np.asarray(rows)], atol=0.01)


def test_the_labels_of_unseen_texts_do_not_reach_the_layers(settings, corpus, monkeypatch):
    monkeypatch.setattr(
        "educe_jax.data.splits.folds_of_examples", lambda texts, n, *_: np.arange(len(texts)) % n
    )

    def tuned(changed):
        targets = corpus.train.targets.copy()
        targets[changed] = np.roll(targets[changed], 1, axis=1)
        own = dataclasses.replace(corpus, train=dataclasses.replace(corpus.train, targets=targets))
        once = dataclasses.replace(settings, tune_epochs=1)
        return tuning.tune(prepare(own, once), SIDES, loop.Hooks())

    first = tuned([])
    is_seen = np.isin(leanings.keys_of(corpus.train.inputs), first.seen)
    assert is_seen.mean() == pytest.approx(0.8, abs=0.01)
    np.testing.assert_array_equal(tuned(~is_seen).prepared.train.tuned, first.prepared.train.tuned)
    assert (
        np.abs(
            tuned(is_seen & (np.arange(len(is_seen)) % 2 == 0)).prepared.train.tuned
            - first.prepared.train.tuned
        ).max()
        > 0.01
    )


def test_the_model_knows_which_texts_it_was_tuned_on(finished, corpus):
    model = saved.load(finished / "model")
    is_seen = np.isin(leanings.keys_of(corpus.train.inputs), model.unseen.tuned_on)
    assert is_seen.mean() == pytest.approx(0.8, abs=0.03)


def test_the_output_is_as_sure_as_the_unseen_texts_allow():
    rng, count = np.random.default_rng(0), 4000
    concept, tuned_on = rng.integers(3, size=count), np.arange(count) % 4 > 0
    is_right = tuned_on | (rng.random(count) < 0.6)
    labels = np.where(is_right, concept, (concept + rng.integers(1, 3, count)) % 3)
    eye = np.eye(3)
    head = output.fit(
        SIDES, output.Problem(eye[concept], eye, eye[labels], np.ones(count), tuned_on)
    )
    # All rows together are right 90% of the time.
    sureness = softmax(head["output"] + head["base"], axis=1).diagonal()
    np.testing.assert_allclose(sureness, 0.6, atol=0.05)


def test_topics_keep_the_frozen_vectors_and_the_tuned_ones_know_more(finished, settings, corpus):
    model = saved.load(finished / "model")
    frozen = prepare(corpus, dataclasses.replace(settings, tune_layers=0)).reader
    clauses = model.reader.encode(corpus.test.inputs)
    np.testing.assert_array_equal(clauses.table, frozen.encode(corpus.test.inputs).table)
    layers = {name.split("/")[1] for name in model.reader.encoder.model.tensors if TUNED in name}
    assert layers == {"1"}

    def between_classes(table):
        vectors, labels = table[clauses.ids].astype(float), corpus.test.targets.argmax(1)
        means = np.array([vectors[labels == label].mean(0) for label in range(3)])
        return means.var(0).sum() / vectors.var(0).sum()

    assert between_classes(clauses.tuned) > 1.5 * between_classes(clauses.table)


def test_an_export_has_the_tuned_layers_too(finished):
    source = saved.load(finished / "model")
    expected, found = (m.reader.encode(TEXTS) for m in (source, exporting.export(source, False)))
    np.testing.assert_allclose(found.table, expected.table, atol=0.01)
    np.testing.assert_allclose(found.tuned, expected.tuned, atol=0.01)
    assert np.abs(expected.tuned - expected.table).max() > 0.1


def test_too_many_layers_or_states_are_refused(settings, corpus, monkeypatch):
    with pytest.raises(UserError, match="has only 2 layers"):
        prepare(corpus, dataclasses.replace(settings, tune_layers=3))
    monkeypatch.setattr("educe_jax.features.sentences.encoder.MAX_STATE_BYTES", 1000)
    with pytest.raises(UserError, match="--max_train_examples"):
        prepare(corpus, settings)

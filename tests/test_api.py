import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from educe_jax import EduceClassifier, EduceRegressor, UserError
from educe_jax.data import in_memory
from tests import planted

TEXTS, LABELS = planted.corpus(300)
NEW_TEXTS, NEW_LABELS = planted.corpus(60, seed=1)


@pytest.fixture
def model(planted_run):
    return EduceClassifier.load(planted_run / "model")


def test_a_classifier_works_inside_scikit_learn(planted_files):
    pipeline = make_pipeline(
        EduceClassifier(**planted.settings(planted_files)), LogisticRegression()
    )
    assert cross_val_score(pipeline, pd.Series(TEXTS), LABELS, cv=2).min() > 0.95


def test_scikit_learns_names_for_the_arguments_work(model):
    labels = model.predict(X=NEW_TEXTS)
    assert labels.tolist() == model.predict(texts=NEW_TEXTS).tolist()
    assert model.score(X=NEW_TEXTS, y=labels) == model.score(NEW_TEXTS, y=labels) == 1
    assert (model.predict_proba(X=NEW_TEXTS) == model.predict_proba(NEW_TEXTS)).all()
    with pytest.raises(UserError, match="--concepts must be"):  # So both arguments arrived.
        EduceClassifier(concepts=0).fit(X=NEW_TEXTS, y=labels)


def test_parameters_are_cloned_and_checked_at_fit():
    assert clone(EduceClassifier(concepts=7)).set_params(seed=3).get_params()["concepts"] == 7
    with pytest.raises(NotFittedError):
        EduceClassifier().predict(["a"])
    with pytest.raises(UserError, match="concepts must be at most 512"):
        EduceClassifier(concepts=9999).fit(TEXTS, LABELS)


def test_labels_keep_their_type_and_a_seeded_concept_its_name(planted_files, tmp_path):
    number = {"fruit": 10, "metal": 9, "bird": 100}
    settings = planted.settings(
        planted_files, seed_concepts="ores: iron, zinc", ignore_words="w1", vector_scale=1
    )
    fitted = EduceClassifier(**settings).fit(
        pl.Series(TEXTS), pl.Series([number[x] for x in LABELS])
    )
    fitted.save(tmp_path / "model")
    for same in (
        fitted,
        EduceClassifier.load(tmp_path / "model"),
        pickle.loads(pickle.dumps(fitted)),
    ):
        assert same.classes_.tolist() == [9, 10, 100] and same.concept_names_[0] == "ores"
        assert same.predict(NEW_TEXTS).tolist() == [number[label] for label in NEW_LABELS]
    seeded = fitted.transform(NEW_TEXTS)[:, 0]
    assert seeded[[bool({"iron", "zinc"} & set(text.split())) for text in NEW_TEXTS]].all()
    assert not seeded[np.array(NEW_LABELS) != "metal"].any()
    assert fitted.explain(["w1 w1"])[0]["no_evidence"]


def test_several_labels_a_text(planted_files):
    other = np.random.default_rng(0).permutation(300)
    texts = [f"{TEXTS[row]} {TEXTS[partner]}" for row, partner in enumerate(other)]
    labels = [[LABELS[row], LABELS[partner]] for row, partner in enumerate(other)]
    fitted = EduceClassifier(**planted.settings(planted_files, concepts=6)).fit(texts, labels)
    assert fitted.score(texts, labels) > 0.9
    (explanation,) = fitted.explain(["w3 wren crow w4 w5 w6 w7 iron tin w8"])
    assert explanation["prediction"] == ["bird", "metal"]


def test_regression_is_in_the_users_units(planted_files):
    price = {"fruit": 2_000, "metal": 9_000, "bird": 5_000}
    values = pd.DataFrame(
        {"price": [price[x] for x in LABELS], "size": [price[x] / -1e6 for x in LABELS]}
    )
    fitted = EduceRegressor(**planted.settings(planted_files, epochs=24)).fit(TEXTS, values)
    assert fitted.score(TEXTS, values) > 0.95
    (explanation,) = fitted.explain(["w2 w3 iron tin w4 w5"])
    assert explanation["prediction"] == pytest.approx({"price": 9_000, "size": -0.009}, rel=0.1)
    assert "probabilities" not in explanation


@pytest.mark.usefixtures("no_checkpoints")
def test_a_rationale_model_shows_exactly_the_words_that_it_read(planted_files, tmp_path):
    changes = {"model": "rationale", "share_encoder": True, "selection_rate": 0.2, "span_length": 1}
    assessment = planted.train(planted_files, tmp_path, report=True, **changes)
    assert assessment.metrics["accuracy"] > 0.95
    assert assessment.metrics["selected_fraction"] == pytest.approx(0.2, abs=0.02)
    assert assessment.metrics["faithfulness"]["comprehensiveness"]["interval"][0] > 0
    explanations = EduceClassifier.load(tmp_path / "model").explain(NEW_TEXTS)
    shown = [" ".join(e.text[s["start"] : s["end"]] for s in e["spans"]) for e in explanations]
    reads_all = EduceClassifier.load(tmp_path / "model")
    reads_all._predictor = planted.with_settings(assessment.predictor, selection_rate=1)
    expected = [list(explanation["probabilities"].values()) for explanation in explanations]
    np.testing.assert_allclose(reads_all.predict_proba(shown), expected, atol=1e-5)


def test_explanations_add_up_and_point_into_the_text(model):
    texts = [*NEW_TEXTS, "", "  \n", "😀 Apple,\tPEAR never-seen \ud800 x", None]
    explanations = model.explain(texts)
    for explanation, z in zip(explanations, model.transform(texts), strict=True):
        concepts = explanation["concepts"]
        assert all(explanation.text[c["start"] : c["end"]] == c["excerpt"] for c in concepts)
        assert [c["present"] for c in concepts] == z.tolist()
        for label, logit in explanation["logits"].items():
            assert (
                explanation["base"][label] + sum(c["contribution"][label] for c in concepts)
                == logit
            )
    assert [e["no_evidence"] for e in explanations[-4:]] == [True, True, False, True]
    assert model.explain(texts[:1])[0] == explanations[0]
    assert explanations[0]["concepts"][0]["name"] in model.concept_names_
    assert "<script" not in model.explain(["<script>apple pear</script>"])._repr_html_()


def test_forcing_the_named_flips_changes_the_prediction(model):
    for explanation in model.explain(NEW_TEXTS[:6]):
        force = {c: not explanation["concepts"][c]["present"] for c in explanation["flips"]}
        assert (
            model.explain([explanation.text], force)[0]["prediction"] != explanation["prediction"]
        )


def test_sampling_at_test_time_does_not_depend_on_a_texts_place(model):
    model._predictor = planted.with_settings(model._predictor, sample_at_test=True)
    assert model.explain(NEW_TEXTS) == model.explain(NEW_TEXTS[::-1])[::-1]


def test_dropping_concepts_keeps_the_others_and_refits(model):
    z = model.transform(TEXTS)
    kept = int(np.argmax((z == (np.array(LABELS) == "bird")[:, None]).mean(0)))
    renamed = model.rename_concepts({kept: "wings"})
    smaller = renamed.drop_concepts([c for c in range(4) if c != kept], TEXTS, LABELS)
    assert smaller.concept_names_ == ["wings"] and "wings" not in model.concept_names_
    np.testing.assert_array_equal(smaller.transform(TEXTS)[:, 0], z[:, kept])
    # With one binary feature, the best fit is each group's own class frequencies.
    for value in (0, 1):
        rows = np.flatnonzero(z[:, kept] == value)
        shares = (np.array(LABELS)[rows, None] == smaller.classes_).mean(0)
        np.testing.assert_allclose(smaller.predict_proba([TEXTS[rows[0]]])[0], shares, atol=0.02)
    assert [row["support"] for row in smaller.patterns(TEXTS)] == sorted(np.bincount(z[:, kept]))[
        ::-1
    ]


def test_columns_of_any_kind_give_the_same_texts_and_classes():
    table = {"title": ["a", None], "body": ["b", "c"]}
    assert (
        in_memory.as_texts(pd.DataFrame(table))
        == in_memory.as_texts(pl.DataFrame(table))
        == ["a\u2029b", "c"]
    )
    assert in_memory.as_texts(pd.Series(["a", None], dtype="string")) == ["a", ""]
    assert in_memory.find_classes(["b", "B ", "b", None, "a"]) == ("classes", ["a", "b"])
    assert in_memory.find_classes(pd.DataFrame({"y": [1, 0], "x": [1, 1]})) == (
        "multilabel",
        ["y", "x"],
    )


@pytest.mark.parametrize(
    ("texts", "labels", "cause"),
    [
        ("one text", ["a", "b"], "must be a list"),
        (["x"], ["a", "b"], "1 texts and 2 labels"),
        (["x", "y"], [0.5, 1.5], "EduceRegressor"),
        (["", " "], ["a", "b"], "No row has both"),
    ],
)
def test_mistakes_name_their_cause(texts, labels, cause):
    with pytest.raises(UserError, match=cause):
        EduceClassifier().fit(texts, labels)


def test_importing_changes_no_process_wide_setting():
    check = """
import logging, os, jax, sklearn
def state(): return dict(os.environ), dict(jax.config.values), list(logging.root.handlers)
before = state()
from educe_jax import EduceClassifier, core
assert before == state()
"""
    subprocess.run([sys.executable, "-c", check], check=True, cwd=planted.ROOT)


def test_no_texts_give_empty_results(model):
    assert model.predict([]).shape == (0,) and model.predict_proba([]).shape == (0, 3)
    assert model.transform([]).shape == (0, 4) and model.patterns([]) == model.explain([]) == []


def test_texts_may_be_a_keyword(model):
    assert (model.transform(texts=NEW_TEXTS) == model.transform(NEW_TEXTS)).all()


def test_label_columns_match_by_name():
    table = pd.DataFrame({"parcel": [1, 0], "money": [0, 1]})
    examples, _ = in_memory.labelled(["a", "b"], table, ["money", "parcel"])
    assert examples.targets.tolist() == [[0, 1], [1, 0]]
    assert (
        list(in_memory.in_order(pl.from_pandas(table), ["money", "parcel"]).columns)[0] == "money"
    )
    with pytest.raises(UserError, match="the model's are"):
        in_memory.labelled(["a", "b"], table, ["money", "login"])


def test_sample_weights_settle_a_conflict_of_labels(planted_files):
    flipped = [{"fruit": "metal", "metal": "bird", "bird": "fruit"}[label] for label in LABELS]
    fitted = EduceClassifier(**planted.settings(planted_files, tune_vectors=False)).fit(
        TEXTS * 2,
        LABELS + flipped,
        sample_weight=[1] * 300 + [20] * 300,
        validation=(NEW_TEXTS, flipped[:60]),
    )
    assert fitted.score(NEW_TEXTS, flipped[:60]) > 0.9


def test_a_text_in_an_unseen_script_is_marked(model):
    foreign, known = model.explain(["დღეს კარგი ამინდია", NEW_TEXTS[0]])
    assert foreign["unfamiliar"] and "unfamiliar" not in known


def test_scores_on_the_rows_of_a_refit_say_that_they_are_optimistic(model):
    smaller = model.drop_concepts([0], NEW_TEXTS, NEW_LABELS)
    assert smaller.evaluate(NEW_TEXTS, NEW_LABELS)["optimistic"]
    assert "optimistic" not in smaller.evaluate(TEXTS[:60], LABELS[:60])


def test_a_forked_process_is_told_to_spawn(model, monkeypatch):
    model.predict(NEW_TEXTS[:1])
    monkeypatch.setattr("os.getpid", lambda: -1)
    with pytest.raises(UserError, match="spawn"):
        model.predict(NEW_TEXTS[:1])

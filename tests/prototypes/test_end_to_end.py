"""The prototype model from end to end, on the demo's tickets and the real default encoder."""

import csv
import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from educe_jax import EduceClassifier, EduceRegressor, UserError
from educe_jax.config import defaults
from educe_jax.prediction import explanations
from educe_jax.prototypes import shortcuts
from tests import planted

with (planted.ROOT / "educe_jax/data/tickets.csv").open(encoding="utf-8") as file:
    TEXTS, LABELS = zip(*list(csv.reader(file))[1:], strict=True)
PROBLEMS = [
    *("You billed me two times.", "My refund never came.", "Send the invoice, please."),
    *("The parcel is late again.", "Tracking shows nothing.", "It went to a wrong address."),
    *("I lost my password.", "Change my email, please.", "Delete my account now."),
    *("The bowl came cracked.", "The coat is too small.", "It will not charge."),
]


@pytest.fixture(scope="module")
def model(tickets_run):
    return EduceClassifier.load(tickets_run / "model")


def present(record):
    return [concept for concept in record["concepts"] if concept["present"]]


def test_a_sign_off_that_training_never_saw_gets_no_concept(model):
    asides = ["Thanks, Sam", "Best regards, John Smith", "Sent from my iPhone", "Kind regards"]
    assert not any(aside in text for aside in asides for text in TEXTS)
    assert [present(record) for record in model.explain(asides)] == [[]] * len(asides)


def test_the_twelve_problems_are_found_and_named(model, tickets_run):
    labels = np.repeat(["billing", "delivery", "account", "product"], 3)
    assert model.predict(PROBLEMS).tolist() == labels.tolist()
    concepts = [present(record)[0] for record in model.explain(PROBLEMS)]
    assert len({concept["id"] for concept in concepts}) >= 11
    assert [concept["leaning"] for concept in concepts] == labels.tolist()
    assert "refund" in concepts[1]["name"].lower() and "password" in concepts[6]["name"].lower()
    assert "password" in [word["excerpt"] for word in concepts[6]["marked"]]
    names = model.concept_names_
    assert len(set(names)) == len(names) and max(len(name.split()) for name in names) <= 10
    scores = json.loads((tickets_run / "metrics.json").read_text())["validation"]
    assert scores["effective_concepts"] > 9
    for concept in scores["concepts"]:
        assert concept["topic"] and concept["examples"]
        assert all(any(example in text for text in TEXTS) for example in concept["examples"])
        assert max(concept["weights"], key=concept["weights"].get) == concept["leaning"]


@given(
    st.lists(st.sampled_from([*TEXTS[:40], "😀", "Hello,", "<b>late</b> &amp; wet"]), max_size=5)
)
def test_a_clauses_concept_depends_on_that_clause_alone(model, parts):
    text = "\n\n".join(parts)
    (record,) = model.explain([text])
    alone = model.transform(parts)
    assert [c["present"] for c in record["concepts"]] == alone.any(0).tolist()
    for label, logit in record["logits"].items():
        added = sum(concept["contribution"][label] for concept in record["concepts"])
        assert record["base"][label] + added == logit
    for concept in present(record):
        assert sum(place["share"] for place in concept["excerpts"]) == pytest.approx(1)
        for place in (concept, *concept["marked"], *concept["excerpts"]):
            assert text[place["start"] : place["end"]] == place["excerpt"]
        moved = f"{TEXTS[-1]}\n\n{concept['excerpt']}"
        without = "\n\n".join(np.array(parts)[alone[:, concept["id"]] == 0])
        assert model.transform([moved, without])[:, concept["id"]].tolist() == [1, 0]


@given(
    st.text(st.characters() | st.sampled_from("A. ,;\n\u2028!-") | st.characters(categories=["Cs"]))
)
def test_any_text_gets_a_record_with_exact_places(model, noise):
    text = f"{noise}\n\nMy refund never came{noise}"
    (record,) = model.explain([text])
    for place in (place for concept in record["concepts"] for place in concept["excerpts"]):
        assert text[place["start"] : place["end"]] == place["excerpt"]
    assert json.loads(explanations.to_json(record))["prediction"] in LABELS


def test_every_clause_counts_by_its_strength(model):
    (record,) = model.explain(["My refund never came. Where is my refund? I lost my password."])
    places = [concept["excerpts"] for concept in present(record)]
    assert sorted(map(len, places)) == [1, 2]
    for concept, own in zip(present(record), places, strict=True):
        expected = sum(place["strength"] for place in own) / 3**0.5
        assert concept["amount"] == pytest.approx(expected, abs=1e-3)
        assert concept["excerpt"] == max(own, key=lambda place: place["strength"])["excerpt"]


def test_the_flips_change_the_prediction(model):
    texts = [f"{first} {second}" for first, second in zip(PROBLEMS, PROBLEMS[::-1], strict=True)]
    for text, record in zip(texts, model.explain(texts), strict=True):
        force = {c: not record["concepts"][c]["present"] for c in record["flips"]}
        assert model.explain([text], force)[0]["prediction"] != record["prediction"]


def test_no_reason_or_reasons_on_both_sides_need_review(model):
    texts = ["2.", "Please help.", "My refund never came, but the coat is too small."]
    records = model.with_target_accuracy(0.5).explain([*texts, "Where is my refund?"])
    assert [len(present(record)) for record in records] == [0, 0, 2, 1]
    assert [record["needs_review"] for record in records] == [True, True, True, False]


def test_texts_on_other_subjects_need_review_and_more_often_have_no_concept(model):
    texts = [
        "The moons of Jupiter are icy.",
        "My cat sleeps on the sofa all day.",
        "The senate passed the bill on Tuesday.",
        "Photosynthesis needs light and water.",
        "He scored twice in the second half.",
        "It might rain tomorrow.",
        "She plays the violin.",
        "The war ended in 1945.",
        "We planted tomatoes in the garden.",
    ]
    records = model.with_target_accuracy(0.5).explain(texts)
    assert all(record["needs_review"] for record in records)
    # The floor lies among these texts' cosines, so the share varies from a third up with the seed.
    own, others = (
        np.mean([r["no_evidence"] for r in rs]) for rs in (model.explain(TEXTS), records)
    )
    assert others > own + 0.15


def test_a_filler_is_never_marked_but_a_negation_may_be(model):
    marked = {
        word["excerpt"].lower()
        for record in model.explain(TEXTS)
        for concept in present(record)
        for word in concept["marked"]
    }
    assert not marked & {"the", "a", "my", "i", "it", "was", "to", "and", "of"}
    assert marked & {"not", "never", "can't", "won't", "hasn't", "no"}


def test_a_clause_past_the_encoders_limit_is_truncated(model):
    records = model.explain(["refund " + "zq-" * 600, "refund"])
    assert [record["truncated"] for record in records] == [True, False]


def test_a_record_is_the_same_alone_among_many_and_once_pickled(model):
    texts = [f"{text} ok" for text in TEXTS[:80]]
    together = model.explain(texts)
    assert [model.explain([text])[0] for text in texts] == together
    assert pickle.loads(pickle.dumps(model)).explain(texts[:1]) == pickle.loads(
        pickle.dumps(together[:1])
    )


def test_what_cannot_be_read_is_no_evidence(model):
    records = model.explain(["", "!!! ???", "วันนี้อากาศดีมาก", "Сегодня хорошая погода", "😀😀"])
    assert all(record["no_evidence"] and record["unfamiliar"] for record in records)
    with (planted.ROOT / "tests/fixtures/exports/same_words.csv").open(encoding="utf-8") as file:
        chances = model.predict_proba([row["text"] for row in csv.DictReader(file)])
    assert (chances == chances[0]).all()


def test_steering_leaves_the_other_concepts_as_they_were(model):
    z = model.transform(TEXTS)
    np.testing.assert_array_equal(model.drop_concepts([0]).transform(TEXTS), z[:, 1:])
    merged = model.merge_concepts([2, model.concept_names_[1]])
    np.testing.assert_array_equal(merged.transform(TEXTS)[:, 1], z[:, 1] | z[:, 2])
    assert merged.concept_names_[1] == model.concept_names_[2]
    blind = model.ignoring_words(["refund"])
    assert (
        blind.predict_proba(["My refund is late."]) == model.predict_proba(["My is late."])
    ).all()
    assert not [name for name in blind.concept_names_ if "refund" in name.lower().split(", ")]
    with pytest.raises(UserError, match="two or more"):
        model.merge_concepts([1, 1])


def test_correct_takes_names_with_commas_and_shows_the_change(model, tickets_run, run, tmp_path):
    run("correct", f"--run={tickets_run}", f"--workdir={tmp_path}/a", "--rename=2: this, that")
    flags = f"--run={tmp_path}/a", f"--workdir={tmp_path}/b", "--drop=this, that", "--merge=0, 1"
    assert "before" in run("correct", *flags)
    names = EduceClassifier.load(tmp_path / "b/model").concept_names_
    assert names == [model.concept_names_[0], *model.concept_names_[3:]]


def test_a_seed_keeps_its_meaning_and_a_signature_is_called_a_shortcut(caplog):
    signed = [
        f"{text}\n\nSent from my phone" if label == "billing" else text
        for text, label in zip(TEXTS, LABELS, strict=True)
    ]
    seeds = "post: parcel, package, courier"
    fitted = EduceClassifier(model="prototypes", seed_concepts=seeds).fit(signed, LABELS)
    assert fitted.concept_names_[0] == "post"
    texts = ["The courier lost my package.", "Where is my parcel?", "I forgot my password."]
    assert fitted.transform(texts)[:, 0].tolist() == [1, 1, 0]
    assert "“Sent from my phone”, looks like a shortcut" in caplog.text


def test_several_labels_and_values():
    other = np.random.default_rng(0).permutation(len(TEXTS))
    pairs = [f"{TEXTS[row]}\n\n{TEXTS[partner]}" for row, partner in enumerate(other)]
    labels = [[LABELS[row], LABELS[partner]] for row, partner in enumerate(other)]
    text = f"{PROBLEMS[1]} {PROBLEMS[6]}"
    fitted = EduceClassifier(model="prototypes").fit(pairs, labels)
    assert fitted.explain([text])[0]["prediction"] == ["account", "billing"]
    cost = {"billing": 900, "delivery": 300, "account": 100, "product": 500}
    regressor = EduceRegressor(model="prototypes").fit(TEXTS, [cost[label] for label in LABELS])
    assert regressor.predict([PROBLEMS[1], PROBLEMS[6]]) == pytest.approx([900, 100], abs=120)


def test_stars_are_a_scale_whose_topics_have_two_sides():
    things, rng = ["food", "waiter", "music"], np.random.default_rng(0)
    words = [["awful", "terrible", "bad"], ["great", "lovely", "excellent"]]
    tones = rng.integers(2, size=(240, 2))
    texts = [
        " ".join(
            f"The {thing} was {rng.choice(words[tone])}."
            for thing, tone in zip(rng.choice(things, 2, replace=False), own, strict=True)
        )
        for own in tones
    ]
    fitted = EduceClassifier(model="prototypes", concepts=6).fit(texts, 2 * tones.sum(1) + 1)
    (record,) = fitted.explain(["The food was great but the waiter was terrible."])
    assert record["prediction"] == "3"
    assert {c["name"]: c["excerpt"] for c in present(record)} == {
        "Food (for)": "The food was great",
        "Waiter (against)": "the waiter was terrible.",
    }
    for concept in present(record):
        pushes = np.diff(list(concept["contribution"].values()))
        assert (pushes > 0).all() if concept["leaning"] == "5" else (pushes < 0).all()


def test_two_rows_a_class_are_enough_to_train():
    texts = [PROBLEMS[at] for at in (0, 1, 6, 8)]
    fitted = EduceClassifier(model="prototypes").fit(texts, ["a", "a", "b", "b"])
    assert fitted.predict_proba(texts).shape == (4, 2) and fitted.concept_names_


def test_a_byline_is_a_shortcut():
    oil = [f"(Reuters) Oil prices {verb}." for verb in ("rose", "fell", "held")] * 2
    assert shortcuts.sign(oil, np.zeros((6, 2), bool)) == "most of its excerpts hold “(Reuters)”"


def test_the_verdict_names_the_encoder_for_another_language(run, tmp_path):
    things = {
        "post": "Die Lieferung kam verspätet",
        "geld": "Meine Rechnung stimmt überhaupt nicht",
    }
    rows = [
        f"{text} {'leider' * (n % 2)} {n}.,{key}" for key, text in things.items() for n in range(9)
    ]
    (tmp_path / "de.csv").write_text("\n".join(["text,label", *rows]), encoding="utf-8")
    flags = f"--train_file={tmp_path}/de.csv", f"--vectors={defaults.ENGLISH_ENCODER}"
    run("train", "--model=prototypes", *flags, f"--workdir={tmp_path}/a")
    assert "does not seem to know the language" in (tmp_path / "a/report.html").read_text("utf-8")

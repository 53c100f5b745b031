"""The prototype model from end to end, on the demo's tickets and the real default encoder."""

import csv
import json
import pickle
import re

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from educe_jax import EduceClassifier, EduceRegressor, UserError
from educe_jax.config import defaults
from educe_jax.prototypes import notes
from educe_jax.runtime import explanations
from tests import planted

with (planted.ROOT / "educe_jax/data/tickets.csv").open(encoding="utf-8") as file:
    _, TEXTS, LABELS = zip(*list(csv.reader(file))[1:], strict=True)
EVERYDAY = planted.ROOT / "tests/fixtures/everyday"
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


def test_the_problems_are_found_and_named(model, tickets_run):
    labels = np.repeat(["billing", "delivery", "account", "product"], 3)
    assert model.predict(PROBLEMS).tolist() == labels.tolist()
    concepts = [present(record)[0] for record in model.explain(PROBLEMS)]
    assert len({concept["id"] for concept in concepts}) >= 9
    assert [concept["leaning"] for concept in concepts] == labels.tolist()
    assert "refund" in concepts[1]["name"].lower() and "password" in concepts[6]["name"].lower()
    assert "password" in [word["excerpt"] for word in concepts[6]["marked"]]
    names = model.concept_names_
    assert len(set(names)) == len(names) and not {"I", "my", "the", "is"} & set(
        " ".join(names).split()
    )
    scores = json.loads((tickets_run / "metrics.json").read_text())["validation"]
    assert scores["effective_concepts"] > 8 and scores["named_share"] > 0.65
    for concept in scores["concepts"]:
        assert concept["topic"] == "Other" or concept["examples"]
        starts = (example.partition("…")[0] for example in concept["examples"])
        assert all(any(start in text for text in TEXTS) for start in starts)
        assert max(concept["weights"], key=concept["weights"].get) == concept["leaning"]


@given(
    st.lists(st.sampled_from([*TEXTS[:40], "😀", "Hello,", "<b>late</b> &amp; wet"]), max_size=5)
)
def test_an_excerpt_adds_the_same_in_any_text(model, parts):
    text = "\n\n".join(parts)
    (record,) = model.explain([text])
    alone = model.transform(parts)
    assert [c["present"] for c in record["concepts"]] == alone.any(0).tolist()
    for label, logit in record["logits"].items():
        added = sum(concept["contribution"][label] for concept in record["concepts"])
        assert record["base"][label] + added == logit
    if parts:
        amounts = [[c["amount"] for c in own["concepts"]] for own in model.explain(parts)]
        assert [c["amount"] for c in record["concepts"]] == np.sum(amounts, 0).tolist()
    for concept in present(record):
        assert sum(place["share"] for place in concept["excerpts"]) == pytest.approx(1)
        for place in (concept, concept["sentence"], *concept["marked"], *concept["excerpts"]):
            assert text[place["start"] : place["end"]] == place["excerpt"]
        moved = f"{TEXTS[-1]}\n\n{concept['excerpt']}"
        without = "\n\n".join(np.array(parts)[alone[:, concept["id"]] == 0])
        assert model.transform([moved, without])[:, concept["id"]].tolist() == [1, 0]
        switched_off = model.explain([text], {concept["id"]: False})[0]
        assert switched_off["logits"] == model.explain([without])[0]["logits"]


@given(
    st.text(st.characters() | st.sampled_from("A. ,;\n\u2028!-") | st.characters(categories=["Cs"]))
)
def test_any_text_gets_a_record_with_exact_places(model, noise):
    text = f"{noise}\n\nMy refund never came{noise}"
    (record,) = model.explain([text])
    for place in (place for concept in record["concepts"] for place in concept["excerpts"]):
        assert text[place["start"] : place["end"]] == place["excerpt"]
    assert json.loads(explanations.to_json(record))["prediction"] in LABELS


def test_every_excerpt_counts_by_its_strength(model):
    (record,) = model.explain(
        ["My refund never came.\n\nWhere is my refund?\n\nI lost my password."]
    )
    places = [concept["excerpts"] for concept in present(record)]
    assert sorted(map(len, places)) == [1, 2]
    for concept, own in zip(present(record), places, strict=True):
        expected = sum(place["strength"] for place in own)
        assert concept["amount"] == pytest.approx(expected, abs=1e-3)
        assert concept["excerpt"] == max(own, key=lambda place: place["strength"])["excerpt"]


def test_a_passage_points_to_its_sentence_and_words(model):
    text = "We spoke on Monday. My refund never came. It is a blue one."
    (concept,) = present(model.explain([text])[0])
    assert (concept["excerpt"], concept["sentence"]["excerpt"]) == (text, "My refund never came.")
    assert "refund" in [word["excerpt"] for word in concept["marked"]]


def test_the_flips_change_the_prediction(model):
    texts = [f"{first}\n\n{second}" for first, second in zip(PROBLEMS, PROBLEMS[::-1], strict=True)]
    for text, record in zip(texts, model.explain(texts), strict=True):
        force = {c: not record["concepts"][c]["present"] for c in record["flips"]}
        assert model.explain([text], force)[0]["prediction"] != record["prediction"]


def test_no_reason_or_reasons_on_both_sides_need_review(model):
    texts = ["2.", "Please help.", "My refund never came.\n\nThe coat is too small."]
    records = model.with_target_accuracy(0.5).explain([*texts, "Where is my refund?"])
    assert [len(present(record)) for record in records] == [0, 0, 2, 1]
    assert [record["needs_review"] for record in records] == [True, True, True, False]


def test_texts_on_other_subjects_have_no_named_topic_and_need_review(model):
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
    assert {concept["topic"] for record in records for concept in present(record)} == {"Other"}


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
    # No threshold for review outlives the weights that it was found with.
    careful = model.with_target_accuracy(0.5)
    for rows, needs_review in (((), True), ((TEXTS, LABELS), False)):
        (record,) = careful.merge_concepts([1, 2], *rows).explain(["Where is my refund?"])
        assert record["needs_review"] is needs_review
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
        f"{text}\n\nRaised through the web form" if label == "billing" else text
        for text, label in zip(TEXTS, LABELS, strict=True)
    ]
    seeds = "post: parcel, package, courier"
    fitted = EduceClassifier(model="prototypes", seed_concepts=seeds).fit(signed, LABELS)
    assert fitted.concept_names_[0] == "post"
    texts = ["The courier lost my package.", "Where is my parcel?", "I forgot my password."]
    assert fitted.transform(texts)[:, 0].tolist() == [1, 1, 0]
    assert "looks like a shortcut: its excerpts close their texts with a formula" in caplog.text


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


def test_no_name_or_example_holds_a_customers_details(run, tmp_path):
    flags = f"--train_file={EVERYDAY}/personal.csv", f"--workdir={tmp_path}", "--noreport"
    run("train", "--model=prototypes", *flags)
    manifest = json.loads((tmp_path / "model/model.json").read_bytes())
    notes = [(note["keywords"], note["examples"]) for note in manifest["concept_notes"]]
    shown = json.dumps([manifest["concept_names"], manifest["topics"], notes], ensure_ascii=False)
    assert len(manifest["topics"]) > 3 and not re.search(r"@|\d\D?\d\D?\d", shown)
    assert not re.search("(?i)ondra|fakenshaw|marwick", " ".join(manifest["concept_names"]))


def test_a_rare_class_is_never_suspect_as_a_whole(run, tmp_path):
    flags = f"--train_file={EVERYDAY}/rare_train.csv", f"--workdir={tmp_path}", "--noreport"
    run("train", "--model=prototypes", *flags)
    with (tmp_path / "suspect_rows.csv").open(encoding="utf-8") as file:
        assert len(list(csv.DictReader(file))) <= 2


def test_non_answers_are_no_topics_and_ignored_words_no_names(run, tmp_path):
    flags = f"--input={EVERYDAY}/survey.csv", f"--output={tmp_path}/a.yaml", "--ignore_words=refund"
    run("discover", *flags)
    file = yaml.safe_load((tmp_path / "a.yaml").read_bytes())
    listed = [
        own for topic in file["topics"] for own in (topic["name"], *topic.get("examples", ()))
    ]
    assert len(file["topics"]) > 3 and file["ignore_words"] == ["refund"]
    assert not [own for own in listed if re.search(r"(?i)\brefund\b|comment|to add|n/a", own)]


def test_two_rows_a_class_are_enough_to_train():
    texts = [PROBLEMS[at] for at in (0, 1, 6, 8)]
    fitted = EduceClassifier(model="prototypes").fit(texts, ["a", "a", "b", "b"])
    assert fitted.predict_proba(texts).shape == (4, 2) and fitted.concept_names_


def test_a_byline_is_a_shortcut():
    oil = [f"(Reuters) Oil prices {verb}." for verb in ("rose", "fell", "held")] * 2
    assert (
        notes.shortcut_sign(oil, np.zeros((6, 2), bool)) == "most of its excerpts hold “(Reuters)”"
    )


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

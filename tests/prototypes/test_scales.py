"""A model of stars, from model-written reviews on the real default encoder."""

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from educe_jax import EduceClassifier
from educe_jax.evaluation import proper_names
from educe_jax.evaluation.assessment import Assessment
from educe_jax.evaluation.breakdown import Breakdown

THINGS = [["food", "meal"], ["waiter", "waitress", "staff"], ["music"], ["price", "bill"]]
WORDS = [["awful", "terrible", "bad", "poor"], ["great", "lovely", "excellent", "good"]]
VERDICTS = [
    ["Never again.", "Very disappointing.", "Terrible!", "Not recommended."],
    ["Highly recommended.", "We loved it.", "Fantastic!", "Very pleased."],
]


def reviews(count):
    rng, texts, stars = np.random.default_rng(0), [], []
    for _ in range(count):
        tones = rng.integers(2, size=3)
        things = (rng.choice(THINGS[at]) for at in rng.permutation(4))
        said = [f"The {next(things)} was {rng.choice(WORDS[tone])}." for tone in tones[:2]]
        texts.append(" ".join([*said, rng.choice(VERDICTS[tones[2]])]))
        stars.append(int(tones.sum()) + 1)
    return texts, stars


TEXTS, STARS = reviews(240)
CLAUSES = [f"The {own[0]} was {word}." for own in THINGS for word in (WORDS[0][0], WORDS[1][0])]


@pytest.fixture(scope="module")
def model():
    return EduceClassifier(model="prototypes").fit(TEXTS, STARS)


def reasons(model, text):
    return {c["excerpt"]: c for c in model.explain([text])[0]["concepts"] if c["present"]}


def test_a_mixed_review_needs_no_review_for_being_mixed(model):
    texts = ["The food was great. The waiter was terrible. We loved it.", "Thanks!"]
    mixed, empty = model.with_target_accuracy(0.7).explain(texts)
    assert (mixed["prediction"], mixed["needs_review"], mixed["review_cause"]) == ("3", False, None)
    assert empty["needs_review"] and empty["review_cause"] in ("no_evidence", "unfamiliar")


def test_a_topic_has_two_sides_and_twins_are_one_topic(model):
    found = reasons(model, "The food was great but the waitress was terrible.")
    sides = {text: own["name"].removeprefix(own["topic"]) for text, own in found.items()}
    assert sides == {"The food was great": " (for)", "the waitress was terrible.": " (against)"}
    assert "food" in found["The food was great"]["topic"].lower()
    (waiter,) = reasons(model, "The waiter was bad.").values()
    assert waiter["id"] == found["the waitress was terrible."]["id"]


def test_a_verdict_is_overall_and_a_strange_thing_counts_without_a_name(model):
    verdict, strange = (
        next(iter(reasons(model, text).values()))
        for text in ("Highly recommend!", "The referee was terrible.")
    )
    assert (verdict["name"], strange["name"]) == ("Overall (for)", "Other (against)")
    inner, texts = model._fitted, ["The referee was terrible.", "The food was terrible."]
    encoded = inner.reader.encode(texts)
    assert inner.backing(inner.decide(encoded), encoded).tolist() == [0, 1]


@settings(max_examples=25)
@given(st.lists(st.sampled_from(CLAUSES), max_size=6), st.sampled_from(CLAUSES[1::2]))
def test_praise_never_lowers_a_rating(model, clauses, praise):
    before, after = model.predict_proba([" ".join(clauses), " ".join([*clauses, praise])])
    assert after.argmax() >= before.argmax()
    assert (after.cumsum() <= before.cumsum() + 1e-9).all()


@settings(max_examples=12)
@given(st.permutations(CLAUSES), st.sampled_from([". ", " but ", ", ", "; "]))
def test_switching_a_reason_off_gives_what_deleting_its_words_gives(model, clauses, joint):
    text = clauses[0].rstrip(".") + joint + " ".join(clauses[1:4])
    for concept in reasons(model, text).values():
        left = text
        for place in reversed(concept["excerpts"]):
            left = left[: place["start"]] + "\n\n" + left[place["end"] :]
        switched_off = model.explain([text], {concept["id"]: False})[0]
        assert switched_off["logits"] == model.explain([left])[0]["logits"]


def test_the_concept_file_has_the_reports_effects(model, tmp_path):
    model.write_concepts(tmp_path / "a.yaml")
    lines = (line for line in (tmp_path / "a.yaml").read_text().splitlines() if "effect of" in line)
    written = {yaml.safe_load(own)[0]["id"]: float(own.split()[-1]) for own in lines}
    inner, examples = model._fitted, model._examples(TEXTS, STARS)
    shown = Breakdown(Assessment(inner, examples, inner.reader.encode(TEXTS))).effects @ [
        1,
        2,
        3,
        4,
    ]
    for concept in np.flatnonzero(model.transform(TEXTS).sum(0) > 20):
        assert written[concept] == pytest.approx(shown[concept], abs=0.15)


def test_a_name_that_decides_answers_is_told_and_is_no_topic(caplog):
    texts = [f"@{['skyhop', 'flybird'][n % 2]} {CLAUSES[n // 2 % 8]}" for n in range(120)]
    fitted = EduceClassifier(model="prototypes").fit(
        texts, ["neg", "pos"] * 60, validation=(texts[:40], ["neg", "pos"] * 20)
    )
    assert "Names decide answers" in caplog.text and "--ignore_words=@" in caplog.text
    assert "skyhop" not in " ".join(fitted.concept_names_).lower()
    blind = fitted.ignoring_words(["@skyhop", "@flybird"])
    inner, examples = blind._fitted, blind._examples(texts, ["neg", "pos"] * 60)
    assert proper_names.deciding(Assessment(inner, examples, inner.reader.encode(texts))) == []

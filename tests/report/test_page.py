import base64
import dataclasses
import html
import io
import json
import re
import types

import numpy as np
import pytest
from PIL import Image

from educe_jax.data import photos
from educe_jax.prototypes.editing import edits
from educe_jax.report import page, payload, terminal, topics
from educe_jax.runtime import explanations
from tests.photo_fixtures import SHAPES


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def part(markup, name, until="</table>"):
    return markup.split(f'id="{name}"')[1].split(">", 1)[1].split(until)[0]


def rows(markup, name):
    """The body of the first table after this id, a line of text per row."""
    return [words(row) for row in part(markup, name).split("<tr>")[2:]]


def items(markup):
    return json.loads(part(markup, "data", "</script>"))["items"]


@pytest.fixture(scope="module")
def news(build):
    return build.news()


def test_tables_hold_the_counts_of_the_eight_texts(news):
    markup = page.render(*news)
    assert rows(markup, "label-scores") == [
        "arts 1 0.0% n/a",
        "money 3 66.7% 66.7%",
        "sport 4 75.0% 60.0%",
    ]
    assert rows(markup, "confusions") == [
        "sport money see 1",
        "money sport see 1",
        "arts sport see 1",
    ]
    assert rows(markup, "patterns")[0] == "#0 goal sport 4 25.0%"


def test_concepts_come_by_importance_with_effects_in_points(news, build):
    markup = page.render(*news)
    assert re.findall(r'id="concept-(\d)"', markup) == ["0", "1", "2"]
    card = words(part(markup, "concept-1", "</article>"))
    assert (
        card.startswith("#1 bank A reason in 37.5% of texts Chance of money +64 points")
        and "bank shut" in card
    )
    assert "A reason in none of these texts" in words(part(markup, "concept-2", "</article>"))
    assert "explains little" in page.render(*build.news(suffix=" zebra"))
    assert "logit" not in words(markup.split('id="research"')[0].split("</head>")[1])


def test_ordered_labels_come_in_order_with_the_share_within_one_step(stars):
    (assessment, _), markup = stars, page.render(*stars)
    assert [row.split()[0] for row in rows(markup, "label-scores")] == ["8", "9", "10"]
    values = np.array(assessment.predictor.labels, int)
    said, truth = values[assessment.decision.logits.argmax(1)], assessment.examples.targets @ values
    assert f"such as “9” for “10”, on {np.mean(abs(said - truth) <= 1):.1%}." in markup


def test_a_topics_bar_holds_its_share_of_texts_and_of_each_leaning(stars):
    predictor, texts = stars[0].predictor, stars[0].examples.inputs
    found = [
        {concept["name"] for concept in record["concepts"] if concept["present"]}
        for record in explanations.explain(predictor, texts)
    ]
    pro, con = (sum(f"Food ({side})" in names for names in found) for side in ("for", "against"))
    shares = f"{pro / (pro + con):.0%} for {con / (pro + con):.0%} against"
    chart = words(part(page.render(*stars), "topic-chart", "</div>"))
    assert f"Food {(pro + con) / len(texts):.0%} {shares}" in chart


def test_a_concept_whose_clauses_are_unlike_its_examples_says_so(stars, build):
    assessment, predictor = stars[0], stars[0].predictor
    assert topics.misfits(assessment) == {}
    notes = [predictor.notes[0] | {"examples": ["It might rain."]}, *predictor.notes[1:]]
    odd = dataclasses.replace(predictor, concept_notes=tuple(notes))
    markup = page.render(
        *build.assess(odd, assessment.examples.inputs, assessment.examples.targets)
    )
    assert markup.count("A loose fit") == 1
    assert "A loose fit." in words(part(markup, "concept-0", "</article>"))


def test_low_cosines_throughout_as_in_long_passages_make_no_loose_fit(stars):
    assessment = stars[0]
    fainter = dataclasses.replace(assessment.encoded, table=assessment.encoded.table / 4)
    parts = {"predictor": assessment.predictor, "decision": assessment.decision}
    assert topics.misfits(types.SimpleNamespace(encoded=fainter, **parts)) == {}


def test_two_classes_have_one_signed_effect(build):
    predictor = build.predictor(["good", "bad"], ["no", "yes"], [[0, 1], [2, 0]])
    markup = page.render(*build.assess(predictor, ["good", "bad"], np.uint8([[0, 1], [1, 0]])))
    good, bad = (part(markup, f"concept-{concept}", "</article>") for concept in range(2))
    assert good.count('"effect"') == bad.count('"effect"') == 1
    assert "yes +23 points" in words(good) and '"up"' in good  # 1 / (1 + e^-1) - 1/2
    assert "no +38 points" in words(bad) and '"down"' in bad


@pytest.mark.parametrize(
    ("guess", "simple", "judgement"),
    [
        (0.89, 0.5, "Do not rely on it"),
        (0.3, 0.95, "A simple model is clearly more accurate"),
        (0.3, 0.93, "As accurate as a simple model"),
        (0.3, 0.8, "More accurate than a simple model"),
    ],
)
def test_the_verdict_weighs_the_rivals_against_the_interval(build, guess, simple, judgement):
    predictor = build.predictor(["x"], ["a", "b"], [[1, 0]])
    targets = np.eye(2, dtype=np.uint8)[[0] * 360 + [1] * 40]
    assessment, metrics = build.assess(predictor, ["x"] * 400, targets)
    metrics["baselines"] = {"constant": {"accuracy": guess}, "tfidf": {"accuracy": simple}}
    said = words(part(page.render(assessment, metrics), "verdict", "</section>"))
    assert judgement in said and "right on 90.0%" in said
    assert "between 86.7% and 92.6%" in said  # Wilson's interval for 360 of 400.


def test_warnings_and_corrections_stand_in_the_verdict(news):
    assessment, metrics = news
    correction = {
        "dropped": ["ap"],
        "renamed": {"old": "bank"},
        "before": {"test": {"accuracy": 0.5}},
    }
    metrics = metrics | {
        "test_texts_in_training": 2,
        "warnings": ["Odd."],
        "correction": correction,
    }
    said = words(part(page.render(assessment, metrics), "verdict", "</section>"))
    for expected in ("Odd.", "holds 2 test texts", "Dropped ap", "from 50.0% to 62.5%"):
        assert expected in said
    assert "no test file" not in said
    assert "no test file" in page.render(assessment, {"validation": assessment.metrics})


@pytest.mark.parametrize(
    ("interval", "verdicts"),
    [
        ([0.1, 0.3], ["passed", "failed", "passed"]),
        ([-0.3, -0.1], ["failed", "passed", "failed"]),
        ([-0.1, 0.3], ["unclear"] * 3),
        ([0.0, 0.0], ["unclear"] * 3),
    ],
)
def test_a_check_passes_only_if_its_interval_lies_on_the_right_side(news, interval, verdicts):
    names = ["comprehensiveness", "sufficiency", "recovery"]
    check = {"excerpts": 0.5, "random": 0.3, "difference": 0.2, "interval": interval}
    checks = {"examples": 8, **dict.fromkeys(names, check)}
    markup = page.render(news[0], {"test": news[0].metrics | {"faithfulness": checks}})
    said = [words(part(markup, name, "<tr")) for name in names]
    assert [sentence.split()[2] for sentence in said] == verdicts
    assert ("includes zero" in said[0]) == (verdicts[0] == "unclear")
    assert "by 50.0 points; deleting random ones, by 30.0" in said[0]


@pytest.mark.parametrize(
    ("transfer", "coherence", "overlap", "verdict"),
    [(0.9, 0.2, 0.1, "✓ good"), (0.2, -0.2, 0.9, "! weak"), (None, None, None, "– not measured")],
)
def test_rules_of_thumb(news, transfer, coherence, overlap, verdict):
    checks = {"examples": 8, "transfer": transfer, "recovery": None}
    scores = {"faithfulness": checks, "coherence": coherence, "concept_overlap": overlap}
    markup = page.render(news[0], {"test": news[0].metrics | scores | {"concept_accuracy": None}})
    for name in ("transfer", "coherence", "overlap"):
        assert verdict in words(part(markup, name, "<tr"))
    assert "not measured" in part(markup, "recovery", "<tr")
    assert "Concept accuracy n/a" in words(markup)


def test_curves_span_their_values_and_ring_the_kept_epoch(news):
    history = [{"epoch": epoch + 1, "train_loss": loss} for epoch, loss in enumerate([4, 0, 1])]
    markup = page.render(news[0], news[1] | {"history": history, "best_epoch": 2})
    assert 'points="54.0,12.0 127.0,100.0 200.0,78.0 "' in markup
    assert re.findall(r'<circle cx="(\S+)"', part(markup, "training", "</details>")) == ["127.0"]
    assert "<circle" in page.render(news[0], news[1] | {"history": history[:1]})
    assert "<polyline" not in page.render(*news)


@pytest.mark.parametrize("model", ["educe", "rationale", "baseline"])
@pytest.mark.parametrize("task", ["classes", "multilabel", "regression", "ratings"])
def test_every_model_and_task_shows_what_applies_to_it(build, task, model):
    markup = page.render(*build.news(task, model))
    assert len(items(markup)) == 8
    assert ('id="concepts"' in markup) == (model == "educe")
    has_excerpts = any(item["found"] for item in items(markup))
    assert has_excerpts == ('id="sufficiency"' in markup) == (model != "baseline")
    assert not re.search(r"\b(None\b(?! found)|nan\b)", words(markup.split("<script")[0]))


def test_multilabel_and_regression_tables(build):
    multilabel, regression = (page.render(*build.news(t)) for t in ("multilabel", "regression"))
    assert "sport 4 100.0% 80.0%" in rows(multilabel, "label-scores")
    # Sport's errors are 1, 1, 1, 1, 0, 0, 2 and 0.
    assert rows(regression, "label-scores")[0] == "sport 1 0.5 0.75"
    assert [item["text"] for item in items(regression) if "wrong" in item] == [
        "the bank goal today"
    ]


def test_rationales_are_scored_against_annotations(build):
    predictor = build.predictor(["hazy"], ["look"], [[1]], "ratings", "rationale")
    marks = [{"look": [(0, 4)]}] * 2
    assessed = build.assess(predictor, ["hazy gold beer"] * 2, np.array([[0.2], [0.8]]), marks)
    assert "Rationale precision 50.0%" in words(page.render(*assessed))


def test_one_empty_text_makes_a_page(build):
    predictor = build.predictor(["goal"], ["a", "b"], [[1, 0]])
    assert items(page.render(*build.assess(predictor, [""], np.uint8([[1, 0]]))))[0]["found"] == []


def test_patches_and_boxes_lie_on_the_shapes(build, tmp_path):
    assessment, metrics = build.shapes(tmp_path)
    markup = page.render(assessment, metrics)
    assert str(tmp_path) not in markup
    for concept, colour in enumerate(SHAPES.values()):
        patches = re.findall(r'base64,([^"]+)', part(markup, f"concept-{concept}", "</article>"))
        assert len(patches) == 4
        for data in patches:
            patch = np.array(Image.open(io.BytesIO(base64.b64decode(data))))
            assert np.abs(patch[32:40, 32:40] - np.array(colour)).max(2).min() < 50
    for item in items(markup):
        ((_, *box),), photo = item["found"], photos.open_photo(tmp_path / item["text"])
        assert SHAPES[item["text"].split("/")[0]] in [c for _, c in photo.crop(box).getcolors()]


def test_a_page_that_cannot_hold_all_keeps_the_mistakes_and_says_so(build, monkeypatch):
    assessment, metrics = build.crowd(rows=200, labels=3, concepts=20)
    whole = page.render(assessment, metrics)
    assert len(items(whole)) == 200 and 'id="sampled"' not in whole
    monkeypatch.setattr(payload, "MAX_BYTES", 20_000)
    markup = page.render(assessment, metrics)
    wrong = [[item for item in items(one) if "wrong" in item] for one in (whole, markup)]
    assert wrong[0] == wrong[1] != [] and len(items(markup)) < 200
    assert f"holds {len(items(markup))} of the 200 texts" in words(markup)


def test_a_firmly_contradicted_label_is_listed(build):
    predictor = build.predictor(["sure", "maybe"], ["a", "b"], [[5, 0], [1, 0]])
    texts, targets = ["sure one", "sure two", "maybe three"], np.uint8([[1, 0], [0, 1], [0, 1]])
    assert rows(page.render(*build.assess(predictor, texts, targets)), "suspects") == [
        "sure two b a"
    ]


def test_the_chart_says_what_it_counts(stars):
    chart = words(part(page.render(*stars), "topic-chart", "</div>"))
    assert "share of the 200 texts in which an excerpt on the topic counted as a reason" in chart
    assert "More may hold the topic's word" in chart and "mention" not in chart


@pytest.mark.parametrize(("approved", "said"), [(0, "0 of 3 topics are"), (1, "1 of 3 topics is")])
def test_every_report_says_how_many_topics_are_approved(stars, build, capsys, approved, said):
    predictor, examples = stars[0].predictor, stars[0].examples
    file = edits.approve(predictor.file, "Food", bool(approved))
    edited = dataclasses.replace(predictor, file=file)
    assessment, metrics = build.assess(edited, examples.inputs[:9], examples.targets[:9])
    terminal.print_summary(assessment, metrics, "run", True)
    terminal.print_evaluation(assessment, assessment.metrics)
    assert capsys.readouterr().out.count(f"{said} approved.") == 2
    assert f"{said} approved." in part(page.render(assessment, metrics), "verdict", "</section>")
    assert "approved" not in page.render(*build.news())

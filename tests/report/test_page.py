import base64
import dataclasses
import html
import io
import re

import numpy as np
import pytest
from PIL import Image

from educe_jax.data import photos
from educe_jax.prediction import explanations
from educe_jax.report import notebook, page, tables
from tests.photo_fixtures import SHAPES


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def part(markup, name, until="</table>"):
    return markup.split(f'id="{name}"')[1].split(">", 1)[1].split(until)[0]


def rows(markup, name):
    """The body of the first table after this id, a line of text per row."""
    return [words(row) for row in part(markup, name).split("<tr>")[2:]]


@pytest.fixture(scope="module")
def news(build):
    return build.news()


def test_tables_hold_the_counts_of_the_eight_texts(news):
    markup = page.render(*news)
    assert rows(markup, "confusion") == ["sport 3 1 ·", "money 1 2 ·", "arts 1 · ·"]
    assert rows(markup, "label-scores") == [
        "sport 60.0% 75.0% 66.7% 4",
        "money 66.7% 66.7% 66.7% 3",
        "arts n/a 0.0% 0.0% 1",
    ]
    assert rows(markup, "frequency") == ["0 goal 100 33 0", "1 bank 25 67 0", "2 zebra 0 0 0"]
    assert rows(markup, "weights")[0] == "0 goal +2.00 -1.00 +0.00"
    assert rows(markup, "patterns") == [
        "0 goal sport 4 25.0%",
        "1 bank money 2 0.0%",
        "0 goal 1 bank money 1 100.0%",
        "(none) sport 1 100.0%",
    ]
    assert tables.commonest_confusions(news[0], 5) == [(0, 1, 1), (1, 0, 1), (2, 0, 1)]


def test_cards_describe_concepts_and_mark_the_dead_and_the_always_on(news, build):
    markup = page.render(*news)
    card = words(part(markup, "concept-1", "</div>"))
    assert card.startswith("1 bank In 37.5% of texts") and "money +4.00" in card
    assert "bank shut" in card and "dead" not in card
    assert "dead" in part(markup, "concept-2", "</div>")
    everywhere = page.render(*build.news(suffix=" zebra"))
    assert "always on" in part(everywhere, "concept-2", "</div>")


def test_scores_stand_beside_baselines_corrections_and_warnings(news):
    assessment, metrics = news
    metrics = metrics | {
        "baselines": metrics["baselines"] | {"tfidf": {"accuracy": 0.75, "macro_f1": 0.7}},
        "test_texts_in_training": 2,
        "correction": {
            "dropped": ["ap"],
            "renamed": {"old": "bank"},
            "before": {"test": {"accuracy": 0.5}},
        },
    }
    said = words(part(page.render(assessment, metrics), "scores", "</section>"))
    for expected in (
        "This model 62.5% 44.4% TF-IDF linear model 75.0% 70.0% Majority class 50.0% 22.2%",
        "Accuracy is 12.5 points lower",
        "Concept accuracy 2 of 3 Live concepts 62.5% Commonest concept's share",
        "2 of the test texts also occur in the training data",
        "Dropped ap . Renamed old to bank . Accuracy on test data went from 50.0% to 62.5%",
    ):
        assert expected in said
    assert "no test set" not in said and "reads nothing" not in said
    assert "no test set" in page.render(assessment, {"validation": assessment.metrics})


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
    assert "n/a Concept accuracy" in words(markup)


def test_curves_span_their_values_and_ring_the_kept_epoch(news):
    history = [{"epoch": epoch + 1, "train_loss": loss} for epoch, loss in enumerate([4, 0, 1])]
    markup = page.render(news[0], news[1] | {"history": history, "best_epoch": 2})
    assert 'points="54.0,12.0 127.0,100.0 200.0,78.0 "' in markup
    assert re.findall(r'<circle cx="(\S+)"', markup) == ["127.0"]
    assert "<circle" in page.render(news[0], news[1] | {"history": history[:1]})
    assert "<svg" not in page.render(*news)


@pytest.mark.parametrize("model", ["educe", "rationale", "baseline"])
@pytest.mark.parametrize("task", ["classes", "multilabel", "regression", "ratings"])
def test_every_model_and_task_shows_what_applies_to_it(build, task, model):
    markup = page.render(*build.news(task, model))
    assert markup.count("<article") == 8
    assert ('id="concepts"' in markup) == (model == "educe")
    assert ("<mark" in markup) == ('id="sufficiency"' in markup) == (model != "baseline")
    assert ('id="confusion"' in markup) == (task == "classes")
    assert not re.search(r"\b(None|nan)\b", words(markup))


def test_multilabel_and_regression_tables(build):
    multilabel, regression = (page.render(*build.news(t)) for t in ("multilabel", "regression"))
    assert rows(multilabel, "label-scores")[0] == "sport 80.0% 100.0% 88.9% 4"
    # Sport's errors are 1, 1, 1, 1, 0, 0, 2 and 0.
    assert rows(regression, "label-scores")[0] == "sport 1 0.25 0.75 0.75"
    (worst,) = re.findall(r"data-mistake>(.*?)</article>", regression, re.DOTALL)
    assert "today" in worst and "no better than one that reads nothing" in regression


def test_rationales_are_scored_against_annotations(build):
    predictor = build.predictor(["hazy"], ["look"], [[1]], "ratings", "rationale")
    marks = [{"look": [(0, 4)]}] * 2
    assessed = build.assess(predictor, ["hazy gold beer"] * 2, np.array([[0.2], [0.8]]), marks)
    assert "50.0% Rationale precision 100.0% Rationale recall" in words(page.render(*assessed))


def test_one_empty_text_makes_a_page(build):
    predictor = build.predictor(["goal"], ["a", "b"], [[1, 0]])
    assert "No evidence" in page.render(*build.assess(predictor, [""], np.uint8([[1, 0]])))


def test_patches_and_boxes_lie_on_the_shapes(build, tmp_path):
    assessment, metrics = build.shapes(tmp_path)
    markup = page.render(assessment, metrics)
    assert "receptive field is wider than its box" in markup and str(tmp_path) not in markup
    for concept, colour in enumerate(SHAPES.values()):
        patches = re.findall(r'base64,([^"]+)', part(markup, f"concept-{concept}", "</div>"))
        assert len(patches) == 4
        for data in patches:
            patch = np.array(Image.open(io.BytesIO(base64.b64decode(data))))
            assert np.abs(patch[32:40, 32:40] - np.array(colour)).max(2).min() < 50
    boxes = re.findall(r'inset: (\S+)% (\S+)% (\S+)% (\S+)%".*?<bdi>(\S+png)', markup, re.DOTALL)
    assert len(boxes) == 12
    for *inset, path in boxes:
        (top, right, bottom, left), photo = map(float, inset), photos.open_photo(tmp_path / path)
        x, y = photo.width * (100 + left - right) / 200, photo.height * (100 + top - bottom) / 200
        centre = photo.crop((x - 2, y - 2, x + 2, y + 2))
        assert SHAPES[path.split("/")[0]] in [colour for _, colour in centre.getcolors()]


def test_many_classes_make_a_light_page_in_which_every_filter_finds_a_text(build):
    assessment, metrics = build.crowd(rows=600)
    markup = page.render(assessment, metrics)
    assert len(markup.encode()) < 1_500_000
    assert len(rows(markup, "weights")) == 83 and len(rows(markup, "confusion")) == 77
    for name, count in (("concept", 83), ("truth", 77)):
        assert len(set(" ".join(re.findall(f'data-{name}="(.*?)"', markup)).split())) == count


def test_long_texts_are_abridged_and_fewer_are_shown_if_they_do_not_fit(build, monkeypatch):
    assessment, metrics = build.crowd(rows=20, words=3000, labels=2, concepts=3)
    markup = page.render(assessment, metrics)
    assert markup.count("<article") == 20 and len(markup) < 100_000
    monkeypatch.setattr(page, "_SAMPLE_BYTES", 10_000)
    assert 0 < page.render(assessment, metrics).count("<article") < 10


def test_an_oversized_matrix_keeps_the_commonest_and_says_so(news, monkeypatch):
    monkeypatch.setattr(tables, "MAX_SIDE", 2)
    markup = page.render(*news)
    assert rows(markup, "confusion") == ["sport 3 1", "money 1 2"]
    assert "Only the commonest" in markup


def test_a_notebook_fragment_nests_overlaps_and_escapes(news):
    predictor = dataclasses.replace(news[0].predictor, concept_names=("<i>x", "bank", "zebra"))
    text = "<script> bank goal now\x1b\ud800"
    fragment = notebook.explanation_html(text, explanations.explain(predictor, [text])[0])
    assert re.search(r'<mark[^>]*"0"><mark[^>]*"1">goal</mark></mark><b[^>]*>1</b>', fragment)
    assert "<script" not in fragment and "<i>" not in fragment
    assert r"\x1b\ud800" in fragment
    assert "total +3.00" in words(fragment)
    styles = fragment.split("<style>")[1].split("</style>")[0]
    assert all(rule.startswith(".educe ") for rule in styles.splitlines() if rule)

"""`suggest`, `topics` and `compare`, on the tiny models of an earlier release."""

import collections
import csv
import datetime
import json
import random

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

import educe_jax
from educe_jax import EduceClassifier, EduceRegressor, UserError
from educe_jax.data import user_files
from educe_jax.evaluation.tally import Reservoir
from educe_jax.report.escaping import spreadsheet_text
from educe_jax.runtime.encoded import unit
from educe_jax.workflows import suggesting
from tests import planted

SAVED = planted.ROOT / "tests/fixtures/release_0.3.0"
REVIEWS, ENCODER = SAVED / "inputs/reviews.csv", SAVED / "inputs/encoder"
TABLE = pd.read_csv(REVIEWS)
HOSTILE = '=1+1 <img src=x onerror="alert(1)"> The soup was awful.'
NEW_TEXTS = [f"Our {thing} seemed {how}." for thing in ("soup", "bed") for how in ("odd", "fine")]


def folder(name):
    return SAVED / name / "model"


def read(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def written(table, path):
    table.to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def tone():
    return EduceClassifier.load(folder("int8"))


def test_representatives_are_those_of_a_plain_greedy_search():
    vectors = unit(np.random.default_rng(0).normal(size=(63, 4)))
    candidates, taken = vectors[:60], list(vectors[60:])
    for row in suggesting.representatives(candidates, vectors[60:], 8):
        covers = [(candidates @ np.array([*taken, one]).T).max(1).clip(0) for one in candidates]
        assert covers[row].sum() == pytest.approx(np.sum(covers, 1).max())
        taken.append(candidates[row])


def test_suggested_rows_are_new_and_whole_and_can_be_trained_on(run, tmp_path):
    texts = [*NEW_TEXTS, HOSTILE, NEW_TEXTS[0].upper(), NEW_TEXTS[1] + " ", " "]
    table = pd.DataFrame({"id": range(8), "text": texts, "Label": ["food"] + [""] * 7})
    output = tmp_path / "next.csv"
    flags = f"--input={written(table, tmp_path / 'a.csv')}", f"--output={output}", "--rows=50"
    run("suggest", *flags, f"--vectors={ENCODER}")
    assert sorted(tuple(row.values()) for row in read(output)) == [
        *((str(at), texts[at], "") for at in (1, 2, 3)),
        ("4", "'" + HOSTILE, ""),
    ]

    run("suggest", *flags, f"--model_dir={folder('float32')}")
    chosen = pd.read_csv(output)
    guesses = EduceClassifier.load(folder("float32")).predict(table.text[chosen.id])
    assert list(chosen.guess) == list(guesses) and chosen.Label.isna().all()

    written(chosen.assign(Label=["a", "b"] * 2), output)
    corpus = user_files.load_corpus(user_files.FileOptions(train_file=str(output)))
    assert corpus.labels == ("a", "b")
    assert {*corpus.train.inputs, *corpus.validation.inputs} == set(chosen.text)
    with pytest.raises(UserError, match="holds labels"):
        run("suggest", *flags, f"--vectors={ENCODER}")


@pytest.mark.parametrize(("name", "header"), [("a.txt", []), ("a.csv", ["review"])])
def test_a_lone_column_gets_the_name_that_training_expects(name, header, run, tmp_path):
    (tmp_path / name).write_text("\n".join([*header, *NEW_TEXTS]))
    flags = f"--input={tmp_path / name}", f"--output={tmp_path}/b.xlsx", f"--vectors={ENCODER}"
    run("suggest", *flags, "--rows=2")
    chosen = pd.read_excel(tmp_path / "b.xlsx", engine="openpyxl")
    assert list(chosen) == ["text", "label"] and len(set(chosen.text) & set(NEW_TEXTS)) == 2


def test_texts_that_the_model_learnt_from_a_sheet_are_not_suggested_again():
    texts = list("@" + TABLE.text[:30]) + list(TABLE.text[30:60])
    model = EduceClassifier(model="prototypes", vectors=str(ENCODER))
    model.fit(list(map(spreadsheet_text, texts)), TABLE.subject[:60])
    chosen = educe_jax.suggest([*texts, *NEW_TEXTS], 100, model)
    assert sorted(suggestion.text for suggestion in chosen) == sorted(NEW_TEXTS)


@pytest.mark.parametrize("name", ["multilabel", "regression"])
def test_any_model_suggests_with_its_answer_and_skips_labelled_texts(name):
    chosen = educe_jax.suggest(NEW_TEXTS, 9, folder(name), labels=[None, 3, np.nan, ["a"]])
    assert sorted(suggestion.row for suggestion in chosen) == [0, 2]
    assert type(chosen[0].guess) is (dict if name == "regression" else list)


def test_a_model_suggests_among_its_least_sure_texts(tone):
    texts = [f"{text} We left." for text in TABLE.text.unique()]
    second, first = np.sort(tone.predict_proba(texts))[:, -2:].T
    rows = [suggestion.row for suggestion in educe_jax.suggest(texts, 3, tone)]
    assert (first - second)[rows].max() <= np.sort(first - second)[29]


def test_the_table_of_topics_follows_the_records(run, tone, tmp_path):
    flags = "--by=subject", "--label_column=tone", f"--output={tmp_path}/a.csv"
    run("topics", f"--model_dir={folder('int8')}", f"--input={REVIEWS}", *flags)
    rows, records = read(tmp_path / "a.csv"), np.array(tone.explain(TABLE.text))
    assert len(rows) == 3 * 9
    for row in rows:
        is_in = TABLE.subject == row["group"]
        found = [
            [c for c in record["concepts"] if c["present"] and c["topic"] == row["topic"]]
            for record in records[is_in]
        ]
        texts = sum(map(bool, found))
        interval = stats.binomtest(texts, 60).proportion_ci(method="wilson")
        leanings = collections.Counter(c["leaning"] for concepts in found for c in concepts)
        praise = leanings["positive"] / max(leanings.total(), 1)
        accuracy = tone.score(TABLE.text[is_in], TABLE.tone[is_in])
        keys = "texts", "share", "share_low", "share_high", "leaning: for", "accuracy"
        expected = [texts, texts / 60, *interval, praise, accuracy]
        assert [float(row[key]) for key in keys] == pytest.approx(expected, abs=1e-4)


def test_a_planted_rise_is_found_and_shuffled_dates_show_none():
    model = EduceClassifier.load(folder("float32"))
    texts = ["The bed was lovely."] * 90 + ["The bed was lovely.", "The soup was awful."] * 45
    dates = [f"13/{1 + row // 30:02}/2024" for row in range(180)]
    changes = educe_jax.topics(texts, dates, model, period="month").changes
    change = next(change for change in changes if change.direction == "rose")
    assert "soup" in change.quotes[0]
    assert change.groups == ["2024-04", "2024-05", "2024-06"]
    assert (change.share_elsewhere, change.share) == (0, 0.5)
    random.Random(0).shuffle(dates)
    assert educe_jax.topics(texts, dates, model, period="month").changes == []


def test_a_concept_file_alone_counts_topics_and_finds_what_grows_in_other(run, tmp_path):
    (tmp_path / "a.yaml").write_text(
        "topics:\n- {name: Soup, examples: [The soup was awful., The soup was lovely.]}\n"
        "corrections:\n- {text: The parking costs extra., topic: Other, leaning: staff}"
    )
    book = openpyxl.Workbook()
    book.active.append(["text", "date"])
    book.active.append(["The soup was awful.", None])
    for day in range(1, 29):
        book.active.append(["The soup was lovely.", datetime.date(2024, 2, day)])
        book.active.append(["The parking costs extra.", datetime.datetime(2024, 3, day, 9)])
    for text in TABLE.text[:60]:
        book.active.append([text, "January 2024"])
    book.save(tmp_path / "a.xlsx")
    flags = f"--concept_file={tmp_path}/a.yaml", f"--input={tmp_path}/a.xlsx", "--by=date"
    printed = run(
        "topics", *flags, "--period=month", f"--vectors={ENCODER}", f"--output={tmp_path}/a.csv"
    )
    counts = {(row["group"], row["topic"]): row["texts"] for row in read(tmp_path / "a.csv")}
    assert counts["2024-02", "Soup"] == counts["2024-03", "Other"] == "28"
    assert counts["(no date)", "Soup"] == "1" and counts["2024-03", "Soup"] == "0"
    assert printed.count("in Other rose from") == 1


@pytest.mark.parametrize("name", ["multilabel", "regression", "educe"])
def test_every_kind_of_model_is_scored_by_group(name):
    labels = {"multilabel": TABLE.tags.str.split(";"), "regression": TABLE.score}
    labels = labels.get(name, TABLE.subject)
    model = (EduceRegressor if name == "regression" else EduceClassifier).load(folder(name))
    row = next(educe_jax.topics(TABLE.text, None, model, labels=labels).rows())
    if name == "regression":
        error = metrics.root_mean_squared_error(labels, model.predict(TABLE.text))
        assert row["rmse"] == pytest.approx(error)
    else:
        assert row["accuracy"] == pytest.approx(model.score(TABLE.text, labels))


def test_labels_of_something_else_are_not_scored(tone):
    found = educe_jax.topics(TABLE.text[:9], None, tone, labels=TABLE.subject[:9])
    assert "accuracy" not in next(found.rows())


def test_many_groups_are_all_in_the_table_and_the_page_says_that_it_is_cut(tone, tmp_path):
    groups = ["=A1", " =a1", None, *(f"shop {number}" for number in range(1000))]
    found = educe_jax.topics(["The soup was awful."] * len(groups), groups, tone)
    found.save(tmp_path / "a.csv")
    sizes = {row["group"]: row["group_texts"] for row in read(tmp_path / "a.csv")}
    assert len(sizes) == 1002 and sizes["'=A1"] == "2" and sizes["(blank)"] == "1"
    found.save(tmp_path / "a.html")
    assert "show 20 of the 1,002 groups" in (tmp_path / "a.html").read_text("utf-8")


def test_a_sample_is_drawn_evenly_from_the_whole_stream():
    sample = Reservoir(1000)
    for number in range(20_000):
        sample.add(number)
    assert len(set(sample.items)) == 1000
    assert stats.kstest(sample.items, "uniform", (0, 20_000)).pvalue > 0.01


def test_compare_counts_what_the_predictions_show(run, tmp_path):
    table = TABLE.assign(label=TABLE.subject.str.upper().mask(TABLE.index < 9))
    flags = f"--input={written(table, tmp_path / 'a.csv')}", f"--output={tmp_path}/a.json"
    run("compare", f"--old={folder('educe')}", f"--new={folder('float32')}", *flags)
    found = json.loads((tmp_path / "a.json").read_text("utf-8"))
    old, new = (EduceClassifier.load(folder(n)).predict(TABLE.text) for n in ("educe", "float32"))
    was, now = ((answers == TABLE.subject)[9:] for answers in (old, new))
    fixed, broken = sum(now & ~was), sum(was & ~now)
    assert [change["row"] for change in found["changes"]] == list(np.flatnonzero(old != new))
    assert (found["changed"], found["fixed"], found["broken"]) == (sum(old != new), fixed, broken)
    assert found["p_value"] == pytest.approx(stats.binomtest(fixed, fixed + broken).pvalue)
    f1 = metrics.f1_score(TABLE.subject[9:], old[9:], average=None)
    assert [scores["f1"] for scores in found["old"]["by_label"].values()] == pytest.approx(f1)
    assert any(change["new"]["reasons"] for change in found["changes"])


def test_compare_tells_a_renamed_topic_from_a_new_one_and_needs_no_labels(tmp_path):
    found = educe_jax.compare(folder("subjects"), folder("corrected"), TABLE.text[:5])
    assert (found["topics"]["added"], found["topics"]["lost"]) == (["Greetings"], [])
    renamed = [(e["was"], e["topic"]) for e in found["topics"]["edited"] if "name" in e["parts"]]
    assert renamed == [("The receptionist was awful", "Café")]
    assert found["fixed"] is found["p_value"] is None and found["old"]["trained_on"] == 5
    found.save(tmp_path / "a.html")
    assert "1 of the new model's 11 topics" in (tmp_path / "a.html").read_text("utf-8")


def test_models_may_have_other_labels_but_not_other_tasks(tone):
    found = educe_jax.compare(folder("float32"), tone, TABLE.text, TABLE.tone)
    assert found["labels"]["lost"] == ["food", "room", "staff"] and found["changed"] == 180
    assert found["fixed"] == sum(tone.predict(TABLE.text) == TABLE.tone)
    with pytest.raises(UserError, match="cannot be compared"):
        educe_jax.compare(tone, folder("regression"), TABLE.text)


@pytest.mark.parametrize("name", ["multilabel", "regression"])
def test_a_model_of_tags_or_values_is_compared_with_an_edited_copy(name, run, tmp_path):
    model = (EduceRegressor if name == "regression" else EduceClassifier).load(folder(name))
    model.drop_concepts([0, 1, 2]).save(tmp_path / "new")
    flags = [f"--old={folder(name)}", f"--new={tmp_path}/new", f"--input={REVIEWS}"]
    flags += ["--label_column=tags"] * (name == "multilabel")
    run("compare", *flags, f"--output={tmp_path}/a.json")
    found = json.loads((tmp_path / "a.json").read_text("utf-8"))
    if name == "regression":
        error = metrics.mean_squared_error(TABLE.score, model.predict(TABLE.text))
        assert found["old"]["mse"] == pytest.approx(error)
    else:
        accuracy = model.score(TABLE.text, TABLE.tags.str.split(";"))
        assert found["old"]["accuracy"] == pytest.approx(accuracy)
    educe_jax.Comparison(found).save(tmp_path / "a.html")
    assert found["broken"] > found["fixed"]
    assert "The new model is worse" in (tmp_path / "a.html").read_text("utf-8")


def test_the_pages_show_texts_as_text_fit_a_phone_and_work_by_keyboard(browser, tone, tmp_path):
    texts, dates = [HOSTILE, "The bed was lovely." + "!" * 300], ["2024-01-05", "2024-03-05"]
    educe_jax.topics(texts, dates, tone, period="month").save(tmp_path / "periods.html")
    educe_jax.topics(texts, texts, tone).save(tmp_path / "groups.html")
    educe_jax.compare(folder("float32"), tone, texts).save(tmp_path / "compared.html")
    page = browser.new_page(viewport={"width": 360, "height": 700})
    for name in ("compared", "groups", "periods"):
        page.goto((tmp_path / f"{name}.html").as_uri())
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert name == "periods" or "<img src=x" in page.inner_text("main")
    assert page.locator(".behind:visible").count() == 0
    assert page.locator(".chart label").first.bounding_box()["width"] > 50
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    assert "In March 2024" in page.locator(".behind:visible").inner_text()
    page.close()

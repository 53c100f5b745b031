"""The owner's loop, on the demo's tickets: discover, edit, correct, approve and train again."""

import csv
import json
import shutil

import numpy as np
import pytest
import yaml

from educe_jax import EduceClassifier, UserError
from tests import planted, tiny_encoder

TICKETS = planted.ROOT / "educe_jax/data/tickets.csv"
with TICKETS.open(encoding="utf-8") as file:
    _, TEXTS, LABELS = zip(*list(csv.reader(file))[1:], strict=True)
JOBS = "sales driving packing design kitchen weekend warehouse desk summer support trainee legal"


@pytest.fixture(scope="module")
def model(tickets_run):
    return EduceClassifier.load(tickets_run / "model")


@pytest.fixture
def file(tickets_run):
    return yaml.safe_load((tickets_run / "concepts.yaml").read_bytes())


def written(file, folder):
    (path := folder / "edited.yaml").write_text(yaml.safe_dump(file))
    return path


def topics_of(model, texts):
    return [[c["topic"] for c in r["concepts"] if c["present"]] for r in model.explain(texts)]


def topic_for(file, model, text):
    return next(topic for topic in file["topics"] if [[topic["name"]]] == topics_of(model, [text]))


def test_the_file_is_the_whole_definition(tickets_run, model, run, tmp_path):
    flags = f"--run={tickets_run}", f"--concept_file={tickets_run}/concepts.yaml", "--noreport"
    assert "\n0 of 45 held-out answers changed" in run("correct", *flags, f"--workdir={tmp_path}")
    assert (tmp_path / "concepts.yaml").read_text() == (tickets_run / "concepts.yaml").read_text()
    assert EduceClassifier.load(tmp_path / "model").explain(TEXTS) == model.explain(TEXTS)


def test_python_and_the_flags_make_the_same_edit(tickets_run, model, run, tmp_path, caplog):
    said = run(
        "correct", f"--run={tickets_run}", "--merge=0,1", f"--workdir={tmp_path}", "--noreport"
    )
    by_flag = EduceClassifier.load(tmp_path / "model")
    assert model.merge_concepts([0, 1], TEXTS, LABELS).explain(TEXTS) == by_flag.explain(TEXTS)
    assert "held-out answers changed" in said and "not the rows" not in caplog.text
    model.merge_concepts([0, 1], TEXTS[:100], LABELS[:100])
    assert "not the rows" in caplog.text


def test_renaming_merging_ignoring_and_adding_are_plain_edits(model, file, tmp_path):
    texts = [
        "My refund never came.",
        "You billed me twice.",
        "I lost my password.",
        "Got a coupon?",
    ]
    refund, twice, password = (topic_for(file, model, text) for text in texts[:3])
    refund |= {"name": "No", "examples": refund["examples"] + twice["examples"]}
    password["ignore"] = True
    file["topics"].remove(twice)
    file["topics"].append({"name": "Coupons", "examples": ["Is there a coupon?", "Any vouchers?"]})
    edited = model.with_concepts(written(file, tmp_path), TEXTS, LABELS)
    assert topics_of(edited, texts) == [["No"], ["No"], [], ["Coupons"]]


def test_a_corrected_clause_always_gets_it_and_little_else_moves(model, file, tmp_path):
    refund = topic_for(file, model, "My refund never came.")["name"]
    file["corrections"] = [
        {"text": "The courier kept my deposit.", "topic": refund},
        {"text": "The coat is too small.", "leaning": "delivery"},
    ]
    model.with_concepts(written(file, tmp_path), TEXTS, LABELS).save(tmp_path / "model")
    fixed = EduceClassifier.load(tmp_path / "model")
    texts = ["Hello. The courier kept my deposit.", "The courier has kept my deposit!"]
    assert topics_of(model, texts) != topics_of(fixed, texts) == [[refund], [refund]]
    assert fixed.predict(["The coat is too small."]).tolist() == ["delivery"]
    pairs = zip(topics_of(model, TEXTS), topics_of(fixed, TEXTS), strict=True)
    assert np.mean([before == after for before, after in pairs]) > 0.95


def test_a_correction_or_an_owners_example_teaches_the_leaning(model, file, tmp_path):
    file["corrections"] = [{"text": "Your driver smashed my suitcase.", "leaning": "product"}]
    examples = ["Where is my gift card?", "The gift card never arrived.", "No gift card came."]
    file["topics"].append(
        {"name": "Gifts", "examples": examples, "concepts": [{"leaning": "billing"}]}
    )
    taught = model.with_concepts(written(file, tmp_path), TEXTS, LABELS)
    texts = [
        "Your driver smashed my suitcase.",
        "The driver wrecked my case.",
        "My gift card has not come.",
    ]
    assert model.predict(texts).tolist() != taught.predict(texts).tolist()
    assert taught.predict(texts).tolist() == ["product", "product", "billing"]


def test_fixing_a_leaning_keeps_the_move_of_a_near_twin(model, file, tmp_path):
    refund = topic_for(file, model, "My refund never came.")["name"]
    texts = ["The courier kept my deposit.", "The courier has kept my deposit."]
    file["corrections"] = [
        {"text": texts[0], "topic": refund},
        {"text": texts[1], "leaning": "account"},
    ]
    fixed = model.with_concepts(written(file, tmp_path), TEXTS, LABELS)
    assert topics_of(fixed, texts) == [[refund], [refund]]
    assert fixed.predict(texts).tolist() == ["account", "account"]


def test_ignoring_a_topic_and_restoring_it_changes_no_name_id_or_answer(model, tmp_path):
    named = changed = model.rename_concepts({0: "First"})
    for is_ignored in (True, False):
        changed.write_concepts(tmp_path / "a.yaml")
        file = yaml.safe_load((tmp_path / "a.yaml").read_bytes())
        file["topics"][0]["ignore"] = is_ignored
        changed = changed.with_concepts(written(file, tmp_path), TEXTS, LABELS)
        assert changed.concept_names_ == named.concept_names_
        assert changed.transform(TEXTS)[:, 0].any() != is_ignored
    np.testing.assert_allclose(changed.predict_proba(TEXTS), named.predict_proba(TEXTS), atol=1e-3)


def test_a_corrected_formula_is_a_reason(model, file, tmp_path):
    file["corrections"] = [{"text": "Please help.", "leaning": "product"}]
    fixed = model.with_concepts(written(file, tmp_path), TEXTS, LABELS)
    assert fixed.predict(["Please help."]).tolist() == ["product"]
    assert topics_of(fixed, ["Please help.", "Kind regards"])[1:] == [[]]


def test_the_file_carries_the_columns_and_the_choice_on_quotations(run, tmp_path):
    rows = [
        (text, f"Order {at}\n> Old mail", label)
        for at, (text, label) in enumerate(zip(TEXTS[:60], LABELS, strict=False))
    ]
    table = planted.write_table(tmp_path / "a.csv", ["subject", "text", "label"], rows)
    tiny = tiny_encoder.write(tmp_path / "tiny", TEXTS)
    flags = "--model=prototypes", f"--train_file={table}", f"--vectors={tiny}", "--noreport"
    run(
        "train",
        *flags,
        "--text_column=subject,text",
        "--quoted_replies=drop",
        f"--workdir={tmp_path}/a",
    )
    run("train", *flags, f"--concept_file={tmp_path}/a/concepts.yaml", f"--workdir={tmp_path}/b")
    again = EduceClassifier.load(tmp_path / "b/model")
    assert (again.text_column, again.quoted_replies) == ("subject,text", "drop")


def test_formulas_can_be_deleted_and_added(model, file, tmp_path):
    file["formulas"] = ["Ticket opened by ..."]
    edited = model.with_concepts(written(file, tmp_path), TEXTS, LABELS)
    texts = ["Ticket opened by the refund desk.", "Sent from my refund desk."]
    assert [bool(own) for own in topics_of(model, texts)] == [True, False]
    assert [bool(own) for own in topics_of(edited, texts)] == [False, True]


@pytest.mark.parametrize("rows", [slice(200), slice(None, None, -1)])
def test_other_rows_than_the_models_own_are_refused(model, tickets_run, rows):
    with pytest.raises(UserError, match="not the rows that the model was fitted to"):
        model.with_concepts(tickets_run / "concepts.yaml", TEXTS[rows], LABELS[rows])


def test_an_owners_topic_is_no_catch_all(tmp_path):
    examples = ["I forgot my password.", "How do I reset my password?", "My password fails."]
    file = {"discover": False, "topics": [{"name": "Passwords", "examples": examples}]}
    fitted = EduceClassifier(model="prototypes", concept_file=str(written(file, tmp_path)))
    found = topics_of(fitted.fit(TEXTS, LABELS), TEXTS)
    own = [text for text, topics in zip(TEXTS, found, strict=True) if "Passwords" in topics]
    assert len(own) > 15 and np.mean(["password" in text.lower() for text in own]) > 0.7
    assert fitted.score(TEXTS, LABELS) > 0.97


def test_an_unknown_leaning_gets_its_line(model, file, tmp_path):
    file["corrections"] = [{"text": "It is late.", "leaning": "post"}]
    with pytest.raises(UserError, match="line 2: there is no leaning 'post'"):
        model.with_concepts(written(file, tmp_path), TEXTS, LABELS)


def test_idle_and_overlapping_topics_get_a_warning(model, file, tmp_path, caplog):
    file["topics"] += [
        {"name": "Moons", "examples": ["The moons of Jupiter are icy."]},
        {"name": "Twin", "examples": file["topics"][0]["examples"][1:]},
    ]
    model.with_concepts(written(file, tmp_path), TEXTS, LABELS)
    assert "“Moons” matches almost nothing" in caplog.text
    assert f"“Twin” overlaps “{file['topics'][0]['name']}”" in caplog.text


def test_approved_topics_survive_training_on_other_rows(tickets_run, model, run, tmp_path):
    text = (tickets_run / "concepts.yaml").read_text().replace("approved: false", "approved: true")
    (tmp_path / "approved.yaml").write_text(text)
    rows = [row for row in zip(TEXTS, LABELS, strict=True) if "password" not in row[0].lower()]
    rows += [(f"I saw a {thing} job. Is it open?", "jobs") for thing in JOBS.split()]
    with (tmp_path / "new.csv").open("w", newline="") as table:
        csv.writer(table).writerows([("text", "label"), *rows])
    flags = f"--train_file={tmp_path}/new.csv", f"--concept_file={tmp_path}/approved.yaml"
    said = run("train", "--model=prototypes", "--seed=1", *flags, f"--workdir={tmp_path}/a")
    again = EduceClassifier.load(tmp_path / "a/model")
    assert again.concept_names_[: len(model.concept_names_)] == model.concept_names_
    old, new = (
        yaml.safe_load(t)["topics"] for t in (text, (tmp_path / "a/concepts.yaml").read_text())
    )
    assert [t.get("examples") for t in new[: len(old)]] == [t.get("examples") for t in old]
    changes = json.loads((tmp_path / "a/metrics.json").read_text())["concept_changes"]
    assert topics_of(again, ["Is the cleaning job open?"])[0][0] in changes["new"]
    assert [[own["topic"] for own in changes["faded"]]] == topics_of(model, ["I lost my password."])
    assert f"Faded: {changes['faded'][0]['topic']}" in said


def test_discovered_topics_can_be_trained_from_alone(run, tmp_path):
    path = tmp_path / "found.yaml"
    assert "5 topics and Other are in" in run(
        "discover", f"--input={TICKETS}", f"--output={path}", "--topics=5"
    )
    with pytest.raises(UserError, match="exists"):
        run("discover", f"--input={TICKETS}", f"--output={path}")
    names = [topic["name"] for topic in yaml.safe_load(path.read_bytes())["topics"]]
    assert " of 300 texts" in path.read_text()
    assert {"account", "parcel", "refund"} <= set(" ".join(names).lower().replace(",", "").split())
    path.write_text(path.read_text() + "discover: false\n")
    fitted = EduceClassifier(model="prototypes", concept_file=str(path)).fit(TEXTS, LABELS)
    assert {c["topic"] for c in fitted.explain([""])[0]["concepts"]} == set(names)


def test_swapped_labels_are_the_first_suspects(run, tmp_path):
    rows, swapped = [list(row) for row in zip(TEXTS, LABELS, strict=True)], range(7, 300, 30)
    for at in swapped:
        rows[at] = [
            "=" * (at == 67) + TEXTS[at],
            "account" if LABELS[at] == "delivery" else "delivery",
        ]
    with (tmp_path / "a.csv").open("w", newline="") as table:
        csv.writer(table).writerows([("text", "label"), *rows])
    flags = f"--train_file={tmp_path}/a.csv", f"--workdir={tmp_path}/a", "--noreport"
    run("train", "--model=prototypes", *flags)
    with (tmp_path / "a/suspect_rows.csv").open(newline="") as table:
        first = list(csv.DictReader(table))[:10]
    hits = [own for own in first if int(own["row"]) - 2 in swapped]  # The header is row 1.
    assert len(hits) >= 8
    for own in hits:
        at = int(own["row"]) - 2
        assert (own["text"], own["given"]) == ("'" * (at == 67) + rows[at][0], rows[at][1])
        assert own["clause"].lstrip("'") in own["text"]
    assert sum(own["suggested"] == LABELS[int(own["row"]) - 2] for own in hits) >= 8


def test_overwriting_a_run_spares_an_edited_concept_file(tickets_run, run, tmp_path):
    workdir = shutil.copytree(tickets_run, tmp_path / "a")
    with (workdir / "concepts.yaml").open("a") as file:
        file.write("  - {text: Hello., leaning: billing}\n")
    with pytest.raises(UserError, match="has been edited, and would be lost"):
        run("train", "--flagfile=demo_prototypes.flags", f"--workdir={workdir}", "--overwrite")

import json
import math

import pytest
from absl import flags

from educe_jax.config.settings import Settings
from educe_jax.data.published import askubuntu
from educe_jax.data.sources import DataOptions
from educe_jax.errors import UserError
from educe_jax.runtime import saved
from experiments import as_questions, program
from tests import photo_fixtures, planted

pytestmark = pytest.mark.usefixtures("no_checkpoints")


def read(path):
    return json.loads(path.read_text("utf-8"))


def parse(*arguments):
    values = flags.FlagValues()
    for kind in (DataOptions, Settings):
        program.define_flags(kind, values)
    program.parse(["train", *arguments], values)
    return program.from_flags(DataOptions, values), program.from_flags(Settings, values)


def test_every_recipe_is_found_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recipes = {
        path.stem: parse(f"--flagfile={path.name}") for path in program.RECIPES.glob("*.flags")
    }
    for name in ("agnews", "dbpedia", "sst", "beer"):
        for suffix, estimator in (
            ("", "score_function"),
            ("_fast", "exact"),
            ("_paper", "score_function"),
        ):
            data, settings = recipes[name + suffix]
            assert (data.dataset, settings.estimator, settings.concepts) == (name, estimator, 10)
    assert {"agnews_best", "beer_rationale", "images"} <= set(recipes)


def test_a_flagfile_from_windows_works_and_later_flags_win(tmp_path):
    (path := tmp_path / "mine.flags").write_bytes(
        b"\xef\xbb\xbf--flagfile=agnews.flags\r\n\r\n--seed=3 \r\n"
    )
    _, settings = parse(f"--flagfile={path}", "--concepts=7")
    assert (settings.seed, settings.concepts, settings.encoder) == (3, 7, "lstm")


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("--flagfile=agnew.flags", "shipped recipes are: agnews"),
        ("--epochs=0", "--epochs must be at least 1"),
        ("--model=tree", "must be one of educe"),
        ("--epoch=3", "Did you mean: epochs"),
        ("train.csv", "Unexpected argument"),
    ],
)
def test_a_wrong_flag_names_its_cause(argument, cause):
    with pytest.raises(UserError, match=cause):
        parse(argument)


def test_evaluate_repeats_the_runs_figures(run, planted_run, planted_files, tmp_path):
    model, output = planted_run / "model", tmp_path / "scores.json"
    arguments = (
        f"--model_dir={model}",
        f"--input={planted_files / 'test.csv'}",
        f"--output={output}",
    )
    assert "Support" in run("evaluate", *arguments, "--patterns", f"--compare_with={model}")
    found = read(output)
    assert (
        found.pop("stability") == 1 and sum(row["support"] for row in found.pop("patterns")) == 90
    )
    assert found == read(planted_run / "metrics.json")["test"]


def test_correct_writes_a_re_evaluated_copy(run, planted_run, tmp_path):
    printed = run(
        "correct",
        f"--run={planted_run}",
        f"--workdir={tmp_path}",
        "--drop=0,1,2",
        "--rename=3: kept",
    )
    metrics = read(tmp_path / "metrics.json")
    assert metrics["correction"]["before"]["test"]["accuracy"] == 1
    assert metrics["test"]["accuracy"] <= 2 / 3  # One concept tells at most two classes apart.
    assert f"accuracy: 1 before, {metrics['test']['accuracy']:.4g} after" in printed
    assert saved.load(tmp_path / "model").concept_names == ("kept",)
    assert "<bdi>kept</bdi>" in (tmp_path / "report.html").read_text("utf-8")
    assert len(saved.load(planted_run / "model").concept_names) == 4


def test_more_samples_lower_the_gradients_variance(run, planted_run, planted_files, tmp_path):
    arguments = (
        f"--model_dir={planted_run / 'model'}",
        f"--train_file={planted_files / 'train.csv'}",
    )
    run("variance", *arguments, f"--output={tmp_path / 'variance.json'}")
    exact, one, _, sixteen = (row["sampling"] for row in read(tmp_path / "variance.json"))
    assert exact < 1e-3 * sixteen and sixteen < one / 4


def test_photos_train_and_predict_with_boxes(run, tmp_path):
    for split, seed in (("train", 0), ("test", 1)):
        photo_fixtures.write_class_photos(tmp_path / "photos" / split, per_class=16, seed=seed)
    backbone = photo_fixtures.write_backbone(tmp_path / "backbone")
    common = f"--data_dir={tmp_path}", f"--backbone={backbone}", f"--workdir={tmp_path / 'run'}"
    run(
        "train",
        "--flagfile=images.flags",
        *common,
        "--epochs=60",
        "--checkpoint_seconds=999",
        "--head_learning_rate=0.05",
    )
    assert "amid its surroundings" in (tmp_path / "run" / "report.html").read_text("utf-8")
    output = run(
        "predict", f"--model_dir={tmp_path / 'run/model'}", f"--input={tmp_path / 'photos/test'}"
    )
    records = list(map(json.loads, output.splitlines()))
    right = [record["prediction"] == record["path"].split("/")[-2] for record in records]
    assert sum(right) / 48 == read(tmp_path / "run" / "metrics.json")["test"]["accuracy"] > 0.8
    for left, top, right, bottom in (concept["box"] for concept in records[0]["concepts"]):
        assert 0 <= left < right <= 144 and 0 <= top < bottom <= 144


def test_retrieval_rationales_beat_random_words(run, planted_files, tmp_path):
    files = (f"--{name}_file={planted_files / name}.csv" for name in ("train", "test"))
    run("as_questions", *files, f"--output={tmp_path}")
    small = (
        "--hidden_size=8",
        "--negatives=3",
        "--epochs=10",
        "--learning_rate=0.02",
        "--selection_rate=0.3",
    )
    vectors, workdir = f"--vectors={planted_files / 'vectors.txt'}", f"--workdir={tmp_path / 'run'}"
    run(
        "retrieve", "--flagfile=askubuntu.flags", f"--data_dir={tmp_path}", vectors, workdir, *small
    )
    scores = read(tmp_path / "run" / "metrics.json")["test"]
    assert scores["rationale"]["selected_fraction"] == scores["random"]["selected_fraction"]
    assert scores["rationale"]["map"] > scores["random"]["map"] + 0.1
    assert scores["full_text"]["map"] > scores["bm25"]["map"]


def test_judged_pairs_become_queries(run, tmp_path, caplog):
    rows = [
        ("buy oil", "oil for sale\nin town", "SAME"),
        ("a visa", "buy oil", "other"),
        ("buy oil", "which school", "other"),
        ("a visa", "", "same"),
        ("a visa", "my visa", "1.0"),
    ]
    pairs = planted.write_table(tmp_path / "pairs.csv", ["text", "second", "label"], rows)
    files = [f"--{name}_file={pairs}" for name in ("train", "validation", "test")]
    flags = *files, "--candidate_column=second", f"--output={tmp_path}"
    with pytest.raises(UserError, match="no pair has one of the verdicts"):
        run("as_questions", *flags, "--similar=yes")
    with caplog.at_level("INFO"):
        run("as_questions", *flags, "--similar=Same,1")
    assert "read as not similar are 'other'." in caplog.text
    questions = askubuntu.load(str(tmp_path))

    def texts(names):
        return [f"{questions.titles[name]} {questions.bodies[name]}".strip() for name in names]

    oil, visa = questions.test
    assert texts([oil.id, *oil.candidates]) == ["buy oil", "oil for sale in town", "which school"]
    assert texts(oil.similar + visa.similar) == ["oil for sale in town", "my visa"]
    assert oil.bm25[0] > oil.bm25[1] == 0
    assert set(texts(questions.train[0].random)) == {"a visa", "which school", "my visa"}


def test_bm25_follows_its_formula():
    ((first, second),) = as_questions.bm25(["cat"], ["cat cat dog", "dog"])
    assert (
        first == pytest.approx(math.log(2) * 2 * 2.2 / (2 + 1.2 * (0.25 + 0.75 * 1.5)))
        and second == 0
    )

"""The sweep program, on generated metrics and a stand-in trainer. Only the last test trains."""

import dataclasses
import importlib.resources
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from educe_jax.config.defaults import WORD_VECTORS
from educe_jax.config.settings import Settings
from educe_jax.data.sources import DataOptions
from educe_jax.errors import UserError
from educe_jax.workflows.runs import RunOptions
from experiments import sweep as sweep_program
from experiments.sweeping import planning, plots, running, spec, summary, tables

ROOT = Path(__file__).parents[2]
KINDS_OF_FLAGS = (DataOptions, Settings, RunOptions)
HEADER = """
title = "Trial"
[columns]
accuracy = { title = "Accuracy (%)", path = "test.accuracy" }
"""
PLAIN = HEADER + '[[rows]]\nlabel = "plain"\n'
TUNED = PLAIN + 'tune.learning_rate = [0.1, 0.2]\npaper.accuracy = "87.5 ± 0.2"\n'
GRID = HEADER + '[[rows]]\nlabel = "C={concepts}"\ngrid.concepts = [3, 4]\n'
STAND_IN_TRAINER = """
import json, os, pathlib, sys
flags = dict(flag[2:].partition("=")[::2] for flag in sys.argv[1:])
print("preallocate:", os.environ.get("XLA_PYTHON_CLIENT_PREALLOCATE"), flush=True)
if flags["concepts"] == os.environ.get("FAILING_CONCEPTS"):
    sys.exit("Error: too few texts.")
metrics = {"seed": int(flags["seed"]), "best_epoch": 1, "history": [{"score": 1}], "devices": []}
pathlib.Path(flags["workdir"], "metrics.json").write_text(json.dumps(metrics))
"""


@dataclasses.dataclass
class Trial:
    folder: Path

    @property
    def path(self):
        return self.folder / "trial.toml"

    def define(self, text):
        self.path.write_text(text, "utf-8")
        return spec.load(str(self.path))

    def runs(self, text, seeds=(0,)):
        plan = planning.Plan(self.folder, seeds)
        return [run for row in self.define(text).rows for run in plan.runs(row)]

    def main(self, **options):
        given = {"sweep": str(self.path), "workdir": str(self.folder), **options}
        sweep_program.main(sweep_program.SweepOptions(**given))

    def summarise(self):
        self.main(summarise_only=True)
        return json.loads(self.read("results.json"))["rows"]

    def read(self, name):
        return (self.folder / "trial" / name).read_text("utf-8")

    def logs(self):
        return [log.read_text() for log in sorted(self.folder.glob("runs/*/train.log"))]


@pytest.fixture
def trial(tmp_path):
    return Trial(tmp_path)


@pytest.fixture
def stand_in_trainer(monkeypatch):
    monkeypatch.setattr(running, "TRAINER", (sys.executable, "-S", "-c", STAND_IN_TRAINER))


def finish(run, score=0.5, **test):
    metrics = {
        "seed": run.settings.seed,
        "settings": dataclasses.asdict(run.settings) | {"vectors": WORD_VECTORS},
        "train_examples": 1234,
        "train_seconds": 20.0,
        "devices": ["cpu", "cpu"],
        "best_epoch": 2,
        # The other epochs rank runs the opposite way, so reading the wrong one shows.
        "history": [
            {"epoch": epoch, "score": value, "seconds": 5.0 * epoch}
            | dict.fromkeys(("accuracy", "test_precision"), 0.2 * epoch)
            for epoch, value in enumerate([-score, score, -score], 1)
        ],
        "validation": test,
        "test": {"examples": 56, **test},
    }
    run.folder.mkdir(parents=True, exist_ok=True)
    run.metrics_file.write_text(json.dumps(metrics))
    run.write_stamp()


def concept(number, frequency, precision):
    return {
        "id": number,
        "name": "$5 / a|b / $",
        "frequency": frequency,
        "weights": {"good": precision, "bad": -1.0},
        "frequency_by_label": {"good": frequency, "bad": 0.0},
        "gold_precision": dict.fromkeys(("appearance", "smell", "palate"), precision),
        "excerpts": ["creamy tan head"],
    }


def test_mean_and_standard_error_stand_beside_the_papers_figure(trial):
    runs = trial.runs(PLAIN + 'paper.accuracy = "87.5 ± 0.2"', seeds=[0, 1, 3])
    for run, accuracy in zip(runs, [0.7, 0.8, 0.9], strict=True):
        finish(run, accuracy=accuracy)
    (row,) = trial.summarise()
    expected = {"mean": 0.8, "standard_error": 0.1 / 3**0.5, "runs": 3}
    assert row["picked"]["figures"]["accuracy"] == pytest.approx(expected)
    assert "| plain | 80.0 ± 5.8 | 87.5 ± 0.2 | 0, 1, 3 |" in trial.read("results.md")
    assert f"| 1234 | 56 | {WORD_VECTORS} | 2 × cpu |" in trial.read("results.md")


@pytest.mark.parametrize(
    ("values", "text"),
    [([0.0119], "0.0119"), ([1500, 1700], "1600 ± 100"), ([0, None], "0.00"), ([None], "n/a")],
)
def test_figures_keep_three_digits_and_one_seed_has_no_error(values, text):
    assert tables.format_estimate(summary.estimate(values)) == text


def test_a_figure_that_some_seeds_lack_says_so(trial):
    for run, accuracy in zip(trial.runs(PLAIN, seeds=[0, 1]), [0.5, None], strict=True):
        finish(run, accuracy=accuracy)
    trial.summarise()
    assert "| plain | 50.0 (n=1) | 0, 1 |" in trial.read("results.md")


def test_the_pick_is_the_best_mean_validation_score_whatever_the_test_says(trial):
    scores, accuracies = [0.9, 0.1, 0.6, 0.6], [0.9, 0.9, 0.2, 0.4]
    for run, score, accuracy in zip(trial.runs(TUNED, [0, 1]), scores, accuracies, strict=True):
        finish(run, score, accuracy=accuracy, rationale_precision=accuracy)
    (row,) = trial.summarise()
    assert row["picked"]["configuration"] == "learning_rate=0.2"
    assert "| plain | 30.0 ± 10.0 |" in trial.read("results.md")
    assert "| learning_rate=0.1 |  | 0.5000 ± 0.4000 | 90.0 ± 0.0 |" in trial.read("results.md")


def test_a_configuration_with_fewer_seeds_cannot_win(trial):
    for run, score in zip(trial.runs(TUNED, [0, 1]), [-0.3, -0.3, -0.1], strict=False):
        finish(run, score)
    assert trial.summarise()[0]["picked"]["configuration"] == "learning_rate=0.1"


def test_rows_without_runs_are_marked_and_nothing_is_trained(trial):
    finish(trial.runs(GRID)[0], accuracy=0.5)
    assert trial.summarise()[1]["picked"] is None
    assert "| C=4 | not run |" in trial.read("results.md")
    assert not trial.logs()


def test_ratios_best_concepts_and_excerpts(trial):
    columns = """
    ratio = { title = "Ratio", path = "test.mse", relative_to = "C=4" }
    best = { title = "Best (%)", path = "gold_precision.smell", best_concept_above = 0.05 }
    """
    text = "concept_tables = true" + GRID.replace("[[rows]]", columns + "[[rows]]")
    first, second, *baselines = trial.runs(text, [0, 1])
    finish(first, 0.1, mse=0.03, concepts=[concept(0, 0.04, 1.0), concept(1, 0.05, 0.8)])
    finish(second, 0.2, mse=0.05, concepts=[concept(0, 0.5, 0.6), concept(1, 0.5, 0.1)])
    for run, mse in zip(baselines, [0.01, 0.03], strict=True):
        finish(run, mse=mse)
    figures = trial.summarise()[0]["picked"]["figures"]
    assert figures["ratio"] == pytest.approx({"mean": 2, "standard_error": 0.5, "runs": 2})
    assert figures["best"]["mean"] == pytest.approx(0.7)
    assert "C=3: seed 1, best on validation" in trial.read("results.md")
    assert r"| 0: $5 / a\|b / $ | 50.0 | 60.0 |" in trial.read("results.md")
    assert "creamy" in trial.read("excerpts.md")
    assert "creamy" not in trial.read("results.md") + trial.read("results.json")


def test_grids_make_rows_and_later_flags_win(trial):
    text = """
    [defaults]
    flags = "--epochs=1 --concepts=9"
    grid.size = [{ label = "S", flags = "--concepts=2" }, { label = "L", flags = "--concepts=7" }]
    [[rows]]
    label = "{size}: first"
    flags = "--epochs=2"
    paper.accuracy = ["1", "2"]
    [[rows]]
    label = "{size}: second"
    """
    found = [(r.label, r.settings.concepts, r.settings.epochs) for r in trial.runs(HEADER + text)]
    assert found == [
        ("S: first", 2, 2),
        ("S: second", 2, 1),
        ("L: first", 7, 2),
        ("L: second", 7, 1),
    ]
    assert trial.define(HEADER + text).rows[2].paper == {"accuracy": "2"}


def test_a_runs_folder_depends_on_what_it_trains_and_nothing_else(tmp_path):
    def folder(*flags, seed=0, **options):
        plan = planning.Plan(tmp_path, [seed], **options)
        return plan.runs(spec.Row("any", {"": flags}, {}))[0].folder

    recipe = tmp_path / "recipe.flags"
    recipe.write_text("--dataset=sst\n--epochs=2")
    original = folder(f"--flagfile={recipe}")
    assert original.name.startswith("sst-educe-seed0-")
    assert original == folder("--epochs=02", "--dataset=sst", "--model=educe", data_dir="elsewhere")
    assert original != folder(f"--flagfile={recipe}", seed=1)
    assert original != folder(f"--flagfile={recipe}", train_flags=("--epochs=1",))
    recipe.write_text("--dataset=sst\n--epochs=3")
    assert original != folder(f"--flagfile={recipe}")


@pytest.mark.usefixtures("stand_in_trainer")
@pytest.mark.parametrize("changed", ["code", "train_file", "data_dir"])
def test_a_run_of_other_code_or_data_is_marked_and_then_trained_anew(trial, monkeypatch, changed):
    (file := trial.folder / "data/sst/train.txt").parent.mkdir(parents=True)
    file.write_text("first")
    source = f"--train_file={file}" if changed == "train_file" else "--dataset=sst"
    trial.define(PLAIN + f'flags = "--concepts=3 {source}"')
    options = {"seeds": "0", "data_dir": str(trial.folder / "data")}
    trial.main(**options)
    if changed == "code":
        monkeypatch.setattr(planning.stamps, "_code", lambda: "other")
    else:
        file.write_text("second")
    trial.main(summarise_only=True, **options)
    assert "| 0 (outdated) |" in trial.read("results.md")
    for _ in range(2):
        trial.main(**options)
    assert "outdated" not in trial.read("results.md")
    assert len(list(trial.folder.glob("outdated/*/metrics.json"))) == len(trial.logs()) == 1


@pytest.mark.usefixtures("stand_in_trainer")
def test_a_restart_and_a_second_sweep_train_only_what_is_missing(trial):
    trial.define(GRID)
    trial.main(seeds="0", only="C=4")
    assert len(trial.logs()) == 1
    trial.main(seeds="0,1", sweep=f"{trial.path},{trial.path}")
    assert [log.count("\npreallocate:") for log in trial.logs()] == [1, 1, 1, 1]


@pytest.mark.usefixtures("stand_in_trainer")
def test_a_failure_is_named_spares_the_others_and_is_retried(trial, monkeypatch):
    trial.define(GRID)
    monkeypatch.setenv("FAILING_CONCEPTS", "3")
    with pytest.raises(UserError, match="C=3, seed 0 failed: Error: too few texts"):
        trial.main(seeds="0")
    assert "| C=3 | not run |  |\n| C=4 | n/a | 0 |" in trial.read("results.md")
    monkeypatch.delenv("FAILING_CONCEPTS")
    trial.main(seeds="0")
    assert "not run" not in trial.read("results.md")


@pytest.mark.usefixtures("stand_in_trainer")
@pytest.mark.parametrize(("jobs", "setting"), [(1, "None"), (2, "false")])
def test_parallel_runs_share_the_gpus_memory(trial, monkeypatch, jobs, setting):
    monkeypatch.delenv("XLA_PYTHON_CLIENT_PREALLOCATE", raising=False)
    trial.define(GRID)
    trial.main(seeds="0", jobs=jobs)
    assert [f"preallocate: {setting}" in log for log in trial.logs()] == [True, True]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title = ", "trial.toml"),
        (HEADER, "rows: Field required"),
        (PLAIN + "flag = '--epochs=1'", "rows.0.flag: Extra inputs"),
        (PLAIN + "flags = ['--epochs=1']", "rows.0.flags: .* valid string"),
        (PLAIN + "flags = '--epochs=0'", "row 'plain': --epochs must be at least 1"),
        (PLAIN + "flags = '--epochs=few'", "row 'plain'.*few"),
        (PLAIN + "grid.epochs = []", "grid.epochs: .* at least 1"),
        (PLAIN + "grid.epochs = [1, 2]", "Two rows are labelled 'plain'"),
        (GRID + "paper.accuracy = ['1']", "needs 2 figures"),
        (PLAIN + "paper.f1 = '1'", "'f1' is not one of"),
        (PLAIN + "[plots.a]\nkind = 'pie'", "plots.a.kind: .* 'curves'"),
    ],
)
def test_mistakes_in_the_file_are_named(trial, text, message):
    with pytest.raises(UserError, match=message):
        trial.runs(text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sweep": "table9"}, "shipped ones: .*table1"),
        ({"workdir": ""}, "--workdir=DIR"),
        ({"seeds": "0-4"}, "--seeds must be"),
        ({"only": "("}, "not a regular expression"),
        ({"only": "fancy"}, "matches no row"),
        ({"train_flags": "--vectors='a"}, "Cannot split"),
    ],
)
def test_mistakes_in_the_flags_are_named(trial, options, message):
    trial.define(PLAIN)
    with pytest.raises(UserError, match=message):
        trial.main(summarise_only=True, **options)


def test_damaged_metrics_are_named(trial):
    (run,) = trial.runs(PLAIN)
    finish(run)
    run.metrics_file.write_text("{")
    with pytest.raises(UserError, match=run.folder.name):
        trial.summarise()


def test_a_curve_shows_means_in_percent_and_a_level_spans_the_plot(trial):
    plot = """
    [plots.trade]
    kind = "curves"
    x = "accuracy"
    y = "mse"
    curves.both = "C="
    levels.last = "C=4"
    """
    column = 'mse = { title = "MSE", path = "test.mse" }\n[[rows]]'
    sweep = trial.define(GRID.replace("[[rows]]", column) + plot)
    results = []
    for row, accuracy, mse in zip(sweep.rows, [0.25, 0.5], [3, 7], strict=True):
        runs = planning.Plan(trial.folder, [0]).runs(row)
        finish(runs[0], accuracy=accuracy, mse=mse)
        results.append(summary.collect(row, runs))
    curve, level = plots.draw(sweep.plots["trade"], sweep, results).axes[0].lines
    np.testing.assert_allclose(curve.get_xydata(), [[25, 3], [50, 7]])
    assert list(level.get_ydata()) == [7, 7]


@pytest.mark.parametrize("name", spec.shipped())
def test_shipped_sweeps_name_real_flags_and_render(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sweep = spec.load(name)
    options = sweep_program.SweepOptions(sweep=name, workdir=".", seeds="0", summarise_only=True)
    sweep_program.main(options)
    assert "not run" in (tmp_path / name / "results.md").read_text("utf-8")

    runs = [run for row in sweep.rows for run in planning.Plan(tmp_path, [0]).runs(row)]
    assert len({run.folder for run in runs}) == len(runs)
    declared = {f.name for kind in KINDS_OF_FLAGS for f in dataclasses.fields(kind)}
    named = {flag[2:].partition("=")[0] for run in runs for flag in run.flags}
    assert named <= declared | {f"no{flag}" for flag in declared}

    rng = np.random.default_rng(0)
    figures = ["accuracy", "mse", "concept_accuracy", "concepts_per_text", "live_concepts"]
    figures += [f"rationale_{x}" for x in ("precision", "recall", "f1", "precision_annotated_only")]
    paired = {"excerpts": 0.2, "random": 0.1}
    for run in runs:
        finish(
            run,
            **{figure: rng.random() for figure in [*figures, "selected_fraction"]},
            faithfulness={"comprehensiveness": paired, "recovery": paired, "transfer": 0.4},
            concepts=[concept(0, 0.5, 0.9), concept(1, 0.2, 0.1)],
        )
    sweep_program.main(options)
    assert not re.search("not run|n/a", (tmp_path / name / "results.md").read_text("utf-8"))
    assert {path.stem for path in (tmp_path / name).glob("*.png")} == set(sweep.plots)


def test_one_command_writes_every_shipped_table_from_the_finished_runs(tmp_path):
    row = spec.load("table1").rows[0]
    finish(planning.Plan(tmp_path, [0]).runs(row)[0], accuracy=0.876)
    options = {"workdir": str(tmp_path), "seeds": "0", "summarise_only": True}
    sweep_program.main(sweep_program.SweepOptions(sweep="all", **options))
    assert {path.parent.name for path in tmp_path.glob("*/results.md")} == set(spec.shipped())
    assert "87.6" in (tmp_path / "table1/results.md").read_text("utf-8")


def test_a_real_sweep_of_two_runs_without_jax_in_its_own_process(trial):
    demo = (importlib.resources.files("educe_jax.data") / "demo.csv").read_text("utf-8")
    rng = np.random.default_rng(0)
    words = sorted(set(re.findall(r"\w+", demo.lower())))
    vectors = trial.folder / "vectors.txt"
    vectors.write_text("".join(f"{w} {' '.join(map(str, rng.normal(size=8)))}\n" for w in words))
    flags = "--dataset=demo --model=baseline --encoder=none --max_words=8 --steps_per_dispatch=1"
    trial.define(PLAIN.replace("test.", "validation.") + f'flags = "{flags}"')
    command = [sys.executable, "-X", "importtime", "-m", "experiments.sweep", "--seeds=0,1"]
    command += [f"--sweep={trial.path}", f"--workdir={trial.folder}"]
    command += [f"--train_flags=--epochs=1 --vectors='{vectors}'"]
    environment = os.environ | {"EDUCE_CACHE": str(trial.folder / "cache"), "HF_HUB_OFFLINE": "1"}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, trial.logs()
    assert not re.search(r"\| +jax$", done.stderr, re.MULTILINE)
    finished = [json.loads(path.read_bytes()) for path in trial.folder.glob("runs/*/metrics.json")]
    picked = json.loads(trial.read("results.json"))["rows"][0]["picked"]
    assert picked["seeds"] == [0, 1]
    mean = np.mean([metrics["validation"]["accuracy"] for metrics in finished])
    assert picked["figures"]["accuracy"]["mean"] == pytest.approx(mean)

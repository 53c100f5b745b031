"""Whole runs in this process."""

import errno
import functools
import itertools
import json
import shutil

import jax
import numpy as np
import pytest
from etils import epath

from educe_jax.errors import UserError
from educe_jax.files import storage
from educe_jax.runtime import explanations, saved
from educe_jax.training import checkpoints, leases, loop, step
from tests import planted


@pytest.fixture(scope="module", autouse=True)
def trace_each_model_once():
    """Most runs here train the same model, and JAX keeps a trace for as long as its function."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("make_optimizer", "make_train_steps"):
            patch.setattr(step, name, functools.cache(getattr(step, name)))
        yield


def stop_after(calls):
    counter = itertools.count()
    return lambda: next(counter) >= calls


@pytest.fixture(scope="module")
def interrupted(planted_files, tmp_path_factory):
    folder = tmp_path_factory.mktemp("interrupted")
    with pytest.raises(loop.Preempted):
        planted.train(planted_files, folder, stop_after(4))
    return folder


@pytest.fixture
def unfinished(interrupted, tmp_path):
    return shutil.copytree(interrupted, tmp_path / "run")


def test_planted_concepts_are_recovered(predictor):
    texts, labels = planted.corpus(90, seed=2)
    records = explanations.explain(predictor, texts)
    assert [record["prediction"] for record in records] == labels
    for record, label in zip(records, labels, strict=True):
        present = [concept for concept in record["concepts"] if concept["present"]]
        strongest = max(present, key=lambda concept: concept["contribution"][label])
        assert set(strongest["excerpt"].split()) & set(planted.TOPICS[label])


def test_a_run_leaves_what_the_contract_names(planted_run):
    metrics = json.loads((planted_run / "metrics.json").read_text())
    assert metrics["test"]["examples"] == 90 and metrics["validation"]["examples"] == 45
    assert metrics["test"]["accuracy"] == metrics["baselines"]["tfidf"]["accuracy"] == 1
    assert metrics["baselines"]["constant"]["accuracy"] == pytest.approx(1 / 3)
    assert {"train_seconds", "seed", "settings", "data_hashes", "versions", "devices"} <= set(
        metrics
    )
    assert metrics["test"]["concepts"][0]["name"] in (planted_run / "report.html").read_text()
    assert list((planted_run / "tensorboard").glob("events.*"))


def test_a_resumed_run_equals_an_unbroken_one(planted_files, unfinished, predictor, caplog):
    with caplog.at_level("INFO", "educe_jax"):
        resumed = planted.train(planted_files, unfinished).predictor
    assert "Resuming from step" in caplog.text
    tolerance = 0 if jax.default_backend() == "cpu" else 1e-3  # A GPU's sums vary in order.
    jax.tree.map(
        lambda a, b: np.testing.assert_allclose(a, b, 0, tolerance),
        resumed.params,
        predictor.params,
    )


def test_nothing_is_replaced_or_resumed_by_accident(
    planted_files, planted_run, unfinished, tmp_path
):
    with pytest.raises(UserError, match="holds a finished run"):
        planted.train(planted_files, planted_run)
    with pytest.raises(UserError, match=r"differs in --seed \(was 0\)"):
        planted.train(planted_files, unfinished, seed=1)
    other = shutil.copytree(planted_files, tmp_path / "other")
    rows = zip(*planted.corpus(300, seed=5), strict=True)
    planted.write_table(other / "train.csv", ["text", "label"], rows)
    with pytest.raises(UserError, match="the train data"):
        planted.train(other, unfinished, vectors=str(planted_files / "vectors.txt"))


def test_a_workdir_in_use_is_refused(planted_files, tmp_path):
    with leases.locked(epath.Path(tmp_path)), pytest.raises(UserError, match="Another run"):
        planted.train(planted_files, tmp_path)


def test_a_full_disk_keeps_the_last_checkpoint(planted_files, unfinished, monkeypatch):
    from orbax.checkpoint import v1 as orbax

    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = sorted((unfinished / "checkpoints").iterdir())
    monkeypatch.setattr(orbax.training.Checkpointer, "save", full)
    with pytest.raises(UserError, match="No space left on device"):
        planted.train(planted_files, unfinished)
    assert before and sorted((unfinished / "checkpoints").iterdir()) == before


def test_a_loss_that_is_not_finite_keeps_the_last_checkpoint(
    planted_files, unfinished, monkeypatch
):
    deal = loop.step.device_dispatches

    def poisoned(*arguments, **options):
        return (d._replace(weights=d.weights * np.nan) for d in deal(*arguments, **options))

    before = sorted((unfinished / "checkpoints").iterdir())
    monkeypatch.setattr(loop.step, "device_dispatches", poisoned)
    with pytest.raises(UserError, match="loss is not finite"):
        planted.train(planted_files, unfinished)
    assert sorted((unfinished / "checkpoints").iterdir()) == before


def test_a_newer_checkpoint_is_refused(planted_files, unfinished, monkeypatch):
    monkeypatch.setattr(checkpoints, "FORMAT_VERSION", 0)
    with pytest.raises(UserError, match="newer release"):
        planted.train(planted_files, unfinished)


def test_patience_counts_epochs_since_the_best():
    def stops(epochs_done):
        return loop._out_of_patience(checkpoints.Progress(epochs_done, best_epoch=1), patience=2)

    assert [stops(done) for done in (2, 3, 4)] == [False, False, True]


def test_a_bucket_needs_no_rename_or_lock(predictor, tmp_path, monkeypatch):
    """A local folder stands in for the bucket."""
    monkeypatch.setattr(storage, "is_remote", lambda path: "bucket" in epath.Path(path).parts)
    bucket = epath.Path(tmp_path / "bucket")
    with leases.locked(bucket):
        with pytest.raises(UserError, match="Another run"), leases.locked(bucket):
            pass
        for _ in range(2):
            saved.save(predictor, bucket / "model")
    assert [path.name for path in bucket.iterdir()] == ["model"]
    np.testing.assert_array_equal(saved.load(bucket / "model").weights, predictor.weights)


def test_the_svm_leaves_its_scores(planted_files, tmp_path):
    planted.train(planted_files, tmp_path, model="svm")
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["test"]["accuracy"] == metrics["history"][0]["score"] == 1


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.fixture
def finished(planted_run, tmp_path):
    return shutil.copytree(planted_run, tmp_path / "run")


@pytest.mark.parametrize("has_run", [False, True])
@pytest.mark.parametrize(
    "name",
    ["model/train.csv", "checkpoints/notes.txt", "tensorboard/a/b", "run.json", "report.html"],
)
def test_a_users_file_is_never_replaced(planted_files, finished, tmp_path, name, has_run):
    folder = finished if has_run else tmp_path / "empty"
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text("{}")
    before = snapshot(folder)
    with pytest.raises(UserError, match="not a file that a run wrote"):
        planted.train(planted_files, folder, overwrite=True)
    assert snapshot(folder) == before


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"seed_concepts": "fruit"}, "--seed_concepts"),
        ({"learning_rate": 1e30, "head_learning_rate": 1e30}, r"not finite in epoch 1\. Lower"),
    ],
)
def test_a_failed_replacement_leaves_the_old_run_whole(planted_files, finished, changes, cause):
    before = snapshot(finished)
    with pytest.raises(UserError, match=cause):
        planted.train(planted_files, finished, overwrite=True, **changes)
    assert snapshot(finished) == before


def test_a_replacement_resumes_and_moves_in_only_once_complete(planted_files, finished, caplog):
    (finished / "notes.txt").write_text("mine")
    before = snapshot(finished)
    with pytest.raises(loop.Preempted):
        planted.train(planted_files, finished, stop_after(4), overwrite=True, seed=1)
    assert before.items() <= snapshot(finished).items()
    with caplog.at_level("INFO", "educe_jax"):
        planted.train(planted_files, finished, overwrite=True, seed=1)
    assert "Resuming from step" in caplog.text
    assert json.loads((finished / "metrics.json").read_text())["seed"] == 1
    assert saved.load(finished / "model").settings.seed == 1
    names = {"checkpoints", "metrics.json", "model", "notes.txt", "run.json", "tensorboard"}
    assert {path.name for path in finished.iterdir()} - {".lock"} == names
    assert len(list((finished / "checkpoints").iterdir())) == 1


def test_overwrite_resumes_the_same_run_unless_it_is_damaged(planted_files, unfinished, caplog):
    with caplog.at_level("INFO", "educe_jax"), pytest.raises(loop.Preempted):
        planted.train(planted_files, unfinished, stop_after(0), overwrite=True)
    assert "Resuming from step" in caplog.text
    # Not a file of `ocdbt.process_0`, some of which are spare copies that no restore reads.
    (merged,) = (unfinished / "checkpoints").glob("*/state/d/*")
    merged.unlink()
    with pytest.raises(UserError, match="is damaged"):
        planted.train(planted_files, unfinished)
    assert planted.train(planted_files, unfinished, overwrite=True).metrics["accuracy"] == 1


def test_a_run_stopped_while_it_writes_is_finished_by_its_command(
    planted_files, finished, predictor
):
    (finished / "metrics.json").unlink()
    again = planted.train(planted_files, finished, report=True)
    np.testing.assert_array_equal(again.predictor.weights, predictor.weights)


def test_a_correction_refuses_changed_data(planted_files, planted_run, run, tmp_path):
    texts, labels = planted.corpus(300)
    rows = zip(["changed apple", *texts[1:]], labels, strict=True)
    changed = planted.write_table(tmp_path / "train.csv", ["text", "label"], rows)
    flags = f"--run={planted_run}", f"--workdir={tmp_path / 'new'}", "--drop=0"
    with pytest.raises(UserError, match="data has changed"):
        run("correct", *flags, f"--train_file={changed}")

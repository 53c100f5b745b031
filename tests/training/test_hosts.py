"""Runs on several devices and processes, over loopback, against a run on one device."""

import json
import re
import signal
import socket

import jax
import numpy as np
import pytest

from educe_jax.runtime import saved
from experiments import cluster
from tests import planted


@pytest.fixture
def start_pair(planted_files, tmp_path):
    """Starts two processes of two devices each."""
    children = []

    def start(*second_only):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        flags = [
            *planted.train_flags(planted_files, tmp_path),
            f"--coordinator={address}",
            "--processes=2",
        ]
        children.append(planted.start("train", *flags, devices=2))
        children.append(planted.start("train", *flags, "--process_id=1", *second_only, devices=2))
        return children[-2:]

    yield start
    for child in children:
        child.kill()
        child.wait()


def read_until(child, pattern):
    lines = []
    for line in child.stderr:
        if found := re.match(pattern, line):
            return found
        lines.append(line)
    pytest.fail("".join(lines))


def assert_same_model(folder, predictor):
    found = saved.load(folder / "model").params
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=5e-3), found, predictor.params)
    metrics = json.loads((folder / "metrics.json").read_text())
    assert [epoch["epoch"] for epoch in metrics["history"]] == list(range(1, 13))
    assert metrics["test"]["examples"] == 90
    return metrics


def test_two_processes_survive_preemption_and_a_kill(start_pair, tmp_path, predictor):
    leader, other = start_pair()
    read_until(leader, "epoch 1 ")
    other.send_signal(signal.SIGTERM)
    assert [planted.finish(child)[0] for child in (leader, other)] == [128 + signal.SIGTERM] * 2

    leader, other = start_pair()
    assert int(read_until(leader, r"Resuming from step (\d+)")[1]) >= 8
    read_until(leader, "epoch ")
    done = int(read_until(leader, r"epoch (\d+)")[1])
    for child in (leader, other):
        child.kill()
        child.wait()

    leader, other = start_pair()
    assert int(read_until(leader, r"Resuming from step (\d+)")[1]) >= 8 * (done - 1)
    (status, _, errors), (other_status, output, other_errors) = map(planted.finish, (leader, other))
    assert status == other_status == 0, errors
    assert "epoch" not in other_errors and "The model is right" not in output
    assert len(assert_same_model(tmp_path, predictor)["devices"]) == 4


def test_four_devices_match_one_and_resume_on_one(planted_files, tmp_path, predictor):
    child = planted.start("train", *planted.train_flags(planted_files, tmp_path), devices=4)
    try:
        read_until(child, "epoch 7 ")
    finally:
        child.kill()
        child.wait()
    assert not (tmp_path / "metrics.json").exists()
    assert len(json.loads((tmp_path / "run.json").read_text())["devices"]) == 4
    planted.train(planted_files, tmp_path)
    assert_same_model(tmp_path, predictor)


def test_processes_with_different_data_all_stop(start_pair):
    for status, _, errors in map(planted.finish, start_pair("--max_train_examples=200")):
        assert status == 1 and re.search("disagree on: .*train", errors)


def test_the_others_leave_while_the_leader_is_still_busy(start_pair):
    """So a long evaluation or report meets no barrier's time limit."""
    leader, other = start_pair()
    read_until(leader, "Scoring ")
    leader.send_signal(signal.SIGSTOP)
    assert other.wait(timeout=60) == 0
    leader.send_signal(signal.SIGCONT)
    assert planted.finish(leader)[0] == 0


@pytest.mark.parametrize("is_named", [False, True])
def test_hosts_keep_compilations_only_in_a_folder_that_the_user_names(monkeypatch, is_named):
    updates = {}
    monkeypatch.setattr(jax.config, "update", updates.__setitem__)
    monkeypatch.setattr(jax.distributed, "initialize", lambda *_, **__: None)
    if not is_named:
        monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR")
    cluster.join(cluster.ClusterOptions(coordinator="127.0.0.1:1", processes=2))
    assert updates.get("jax_compilation_cache_dir", "kept") == ("kept" if is_named else None)

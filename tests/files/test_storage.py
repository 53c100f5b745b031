"""The rule for every writer: replace only what is ours, and only with something complete."""

import json
import os
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from educe_jax.errors import UserError
from educe_jax.files import interruptions, storage

WRITER = """
import sys
from educe_jax.files import storage
with storage.atomic_file(sys.argv[1]) as file:
    print("half", file=file, flush=True)
    print("writing", flush=True)
    sys.stdin.read()
"""


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def write(path, text="new"):
    with storage.atomic_file(path) as file:
        file.write(text)


def save(path, **files):
    with storage.atomic_folder(path, "model.json") as folder:
        for name, text in files.items():
            (folder / name).write_text(text)
        (folder / "model.json").write_text(json.dumps({"format_version": 1, "sha256": files}))


def test_a_link_is_written_through_and_the_mode_is_kept(tmp_path):
    (real := tmp_path / "real").write_text("old")
    real.chmod(0o600)
    (link := tmp_path / "link").symlink_to("real")
    (dangling := tmp_path / "dangling").symlink_to("missing")
    write(link)
    write(dangling)
    assert link.is_symlink() and dangling.is_symlink()
    assert contents(tmp_path) == dict.fromkeys(["real", "link", "dangling", "missing"], "new")
    assert stat.S_IMODE(real.stat().st_mode) == 0o600


def test_a_pipe_and_an_open_descriptor_are_written_into(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write(pipe)
        assert reader.read() == "new" and pipe.is_fifo()
    with open(tmp_path / "log", "a") as log:
        print("earlier", file=log, flush=True)
        write(f"/dev/fd/{log.fileno()}")
    assert (tmp_path / "log").read_text() == "earlier\nnew"


def test_a_failed_or_refused_write_changes_nothing(tmp_path):
    (path := tmp_path / "out").write_text("old")
    with pytest.raises(ZeroDivisionError), storage.atomic_file(path) as file:
        file.write("half")
        file.write(1 / 0)
    path.chmod(0o444)
    for target, cause in (
        (path, "read-only"),
        (tmp_path, "a folder"),
        (path / "x", "Cannot write"),
    ):
        with pytest.raises(UserError, match=cause):
            write(target)
    assert os.listdir(tmp_path) == ["out"] and path.read_text() == "old"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_leaves_no_draft_behind(number, tmp_path):
    (path := tmp_path / "out").write_text("old")
    (tmp_path / ".partial-mine").mkdir()
    with subprocess.Popen(
        [sys.executable, "-c", WRITER, path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=Path(__file__).parents[2],
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),  # Even under nohup.
    ) as child:
        child.stdout.readline()
        write(tmp_path / "other")
        assert "half\n" in contents(tmp_path).values()  # A live writer's draft is left alone.
        child.send_signal(number)
        assert child.wait(60) in (128 + number, -signal.SIGKILL)
    if number == signal.SIGKILL:
        write(tmp_path / "other")
    assert sorted(os.listdir(tmp_path)) == [".partial-mine", "other", "out"]
    assert path.read_text() == "old"


def test_a_postponed_signal_arrives_at_the_end(request):
    # A shell starts a background job with this signal ignored.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    steps = []
    with pytest.raises(KeyboardInterrupt), interruptions.postponed() as has_come:
        steps.append(has_come())
        signal.raise_signal(signal.SIGINT)
        steps.append(has_come())
    assert steps == [False, True]


def test_any_thread_can_write(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, [tmp_path / str(number) for number in range(20)]))
    assert contents(tmp_path) == {str(number): "new" for number in range(20)}


def test_a_model_replaces_a_model_in_the_folder_that_a_link_names(tmp_path):
    (real := tmp_path / "real").mkdir(mode=0o700)
    (link := tmp_path / "link").symlink_to("real")
    save(link, a="1", b="1")
    (real / "b").chmod(0o600)
    save(link, b="2", c="2")
    assert link.is_symlink() and sorted(os.listdir(tmp_path)) == ["link", "real"]
    assert sorted(os.listdir(real)) == ["b", "c", "model.json"] and contents(real)["b"] == "2"
    assert [stat.S_IMODE(path.stat().st_mode) for path in (real, real / "b")] == [0o700, 0o600]


@pytest.mark.parametrize("name", ["model.json", "tokenizer.json", ".notes"])
@pytest.mark.parametrize("text", ["{}", "[1]", '{"sha256": {"tokenizer.json": ""}}', "\x89"])
def test_a_model_replaces_no_file_of_another_tool(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=f"other than a saved model: {name}"):
        save(tmp_path, a="1")
    assert contents(tmp_path) == {name: text}


def test_a_file_that_appears_while_a_model_is_written_is_kept(tmp_path):
    with (
        pytest.raises(UserError, match="other than a saved model: a"),
        storage.atomic_folder(tmp_path, "model.json") as folder,
    ):
        (folder / "a").write_text("ours")
        (tmp_path / "a").write_text("mine")
    assert contents(tmp_path) == {"a": "mine"}

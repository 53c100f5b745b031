import os
import sys
import warnings

import pytest
from gcsfs.retry import HttpError

from educe_jax.config.settings import Settings
from educe_jax.data.sources import DataOptions
from educe_jax.errors import UserError
from experiments import flagfiles, program
from tests import programs


@pytest.fixture
def expanded(tmp_path):
    def expand(line):
        (tmp_path / "mine.flags").write_text(f"# A comment\n{line}\n", "utf-8")
        return list(flagfiles.expand([f"--flagfile={tmp_path / 'mine.flags'}"]))

    return expand


@pytest.mark.parametrize(
    ("line", "argument"),
    [
        ('--train_file="plain.csv"', "--train_file=plain.csv"),
        ("--train_file='my file.csv' # mine", "--train_file=my file.csv"),
        ("--train_file=“plain.csv”", "--train_file=plain.csv"),
        ('--seed_concepts="money: a, b; post: c"', "--seed_concepts=money: a, b; post: c"),
        ("--epochs 3 \\", "--epochs=3"),
        ("--epochs = 3  # Enough.", "--epochs=3"),
        ("--overwrite # Careful.", "--overwrite"),
        ('--ignore_words=""', "--ignore_words="),
    ],
)
def test_a_line_copied_from_a_shell_means_what_it_did_there(expanded, line, argument):
    assert expanded(line) == [argument]


@pytest.mark.parametrize(
    "line",
    [
        "--label_separator=#",
        '--separator="',
        '--text="Yes" or "no"',
        "--text=It's my order # 12",
        "--label_column=Ticket #",
        r"--train_file=C:\data\new.csv",
        "--train_flags=--epochs=1 --seed=2",
    ],
)
def test_other_values_are_taken_as_they_stand(expanded, line):
    assert expanded(line) == [line]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_flagfile_may_be_saved_as_windows_does(tmp_path, encoding):
    (path := tmp_path / "mine.flags").write_bytes("--text=café\r\n--compact\r\n".encode(encoding))
    assert list(flagfiles.expand([f"--flagfile={path}"])) == ["--text=café", "--compact"]


def test_two_flags_on_a_line_are_refused(expanded):
    with pytest.raises(UserError, match="Line 2 of .*several flags"):
        expanded("--ignore_words=ap --epochs=3")


def test_arguments_become_options():
    arguments = ["--flagfile=agnews_fast.flags", "--seed=4", "--jobs=2"]
    data, settings, others = program.parse_options(
        arguments, DataOptions, Settings, known_only=True
    )
    assert (data.dataset, settings.seed, others) == ("agnews", 4, ["--jobs=2"])
    with pytest.raises(UserError, match="jobs"):
        program.parse_options(arguments, DataOptions, Settings)


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("train", ["vectors", "backbone", "train_file", "test_file", "data_dir", "workdir"]),
        ("evaluate", ["judge", "model_dir", "input", "output"]),
        ("audit", ["swap_file"]),
        ("as_questions", ["output"]),
        ("correct", ["run"]),
    ],
)
def test_a_tilde_is_the_home_folder_in_every_path(name, flags, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "mine.flags").write_text("\n".join(f"--{flag}=~/x" for flag in flags))
    parts = programs.parse(name, "--flagfile=~/mine.flags")
    given = {flag: value for part in parts for flag, value in vars(part).items()}
    assert {given[flag] for flag in flags} == {f"{tmp_path}/x"}


def test_other_tildes_stay():
    options, _ = programs.parse("predict", "--text=~/bin is gone", "--input=~$book.xlsx")
    assert (options.text, options.input) == ("~/bin is gone", "~$book.xlsx")
    program.require_separate("~nobody-here.json", options.input)


def test_an_output_that_would_belie_its_ending_is_refused(tmp_path):
    program.require_separate(f"{tmp_path}/a.json")
    program.require_separate(f"{tmp_path}/a.CSV", written=".csv")
    with pytest.raises(UserError, match=r"ends in \.csv, but would hold JSON"):
        program.require_separate(f"{tmp_path}/a.csv")


def test_an_error_of_a_bucket_ends_without_a_traceback(monkeypatch):
    def refused(*_, **__):
        raise HttpError({"code": 401, "message": "Anonymous caller"})

    monkeypatch.setattr(sys, "argv", ["train"])
    monkeypatch.setattr(program.app, "run", refused)
    with pytest.raises(SystemExit, match="Error: Anonymous caller, 401"):
        program.run(print)


@pytest.mark.parametrize("is_writable", [True, False])
def test_compiled_code_is_kept_only_where_it_can_be(tmp_path, monkeypatch, caplog, is_writable):
    (tmp_path / "file").touch()
    folder, updates = tmp_path / ("folder" if is_writable else "file"), {}
    monkeypatch.setattr(os, "environ", {"EDUCE_CACHE": str(folder)})
    monkeypatch.setattr("platform.libc_ver", lambda: ("", ""))
    monkeypatch.setattr("jax.config.update", updates.__setitem__)
    with warnings.catch_warnings(record=True) as shown:
        program.tune_process()
        warnings.warn("Error reading persistent compilation cache entry", stacklevel=1)
    assert ("jax_compilation_cache_dir" in updates) == is_writable
    assert not shown and not caplog.text

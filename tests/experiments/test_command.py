import re
import subprocess
import sys
from pathlib import Path

import pytest
from absl import flags

from experiments import command, usage
from tests import programs


@pytest.fixture
def educe(monkeypatch, capsys):
    """Runs the command in this process, and returns what it prints."""
    monkeypatch.setattr("warnings.warn", lambda *_, **__: None)  # Of modules imported before.

    def run(*arguments):
        monkeypatch.setattr(flags, "FLAGS", flags.FlagValues())
        monkeypatch.setattr(sys, "argv", ["educe", *arguments])
        command.main()
        return capsys.readouterr().out

    return run


def listed(printed):
    return set(re.findall(r"(?m)^  --(\w+)", printed))


def test_every_program_is_listed(educe):
    modules = Path(command.__file__).parent.glob("*.py")
    names = {path.stem for path in modules if "program.run(" in path.read_text("utf-8")}
    assert set(re.findall(r"(?m)^  (\w+) ", educe())) == names


def test_the_list_needs_no_heavy_package():
    code = "import sys; from experiments import command; command.main(); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "train" in printed and not {"jax", "numpy"} & set(printed)


def test_a_mistyped_program_gets_a_suggestion(educe):
    with pytest.raises(SystemExit, match="no program 'trian'. Did you mean educe train"):
        educe("trian")


@pytest.mark.parametrize("name", command.PROGRAMS)
def test_help_is_a_screen_with_an_example_and_helpfull_has_every_flag(name, educe):
    printed = educe(name, "--help")
    assert re.search(rf"\n  (educe |python -m experiments\.){name} ", printed)
    assert 1 <= len(listed(printed)) <= 16
    every = {field.name for kind in programs.options_of(name) for field in usage.flag_fields(kind)}
    assert listed(educe(name, "--helpfull")) - {"flagfile"} == every


@pytest.mark.parametrize(
    ("choice", "shown", "hidden"),
    [
        ("--model=prototypes", {"concept_file", "tune_layers"}, {"estimator", "selection_rate"}),
        ("--model=educe", {"estimator", "concepts"}, {"concept_file", "selection_rate"}),
        ("--model=rationale", {"generator", "span_length"}, {"concepts", "tune_layers"}),
        ("--flagfile=images.flags", {"backbone", "concepts"}, {"ignore_words", "max_words"}),
    ],
)
def test_help_shows_the_settings_of_the_chosen_model_only(choice, shown, hidden, educe):
    names = listed(educe("train", choice, "--help"))
    assert shown <= names and not hidden & names

import importlib
import inspect
import typing

import pytest
from absl import flags

from experiments import program


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs a program's flag parsing and `main` in this process, and returns what it prints."""
    monkeypatch.setattr(program, "tune_process", lambda *_: None)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run_program(name, *arguments):
        main, values = importlib.import_module(f"experiments.{name}").main, flags.FlagValues()
        kinds = [typing.get_type_hints(main)[given] for given in inspect.signature(main).parameters]
        for kind in kinds:
            program.define_flags(kind, values)
        program.parse([name, *arguments], values)
        main(*(program.from_flags(kind, values) for kind in kinds))
        return capsys.readouterr().out

    return run_program

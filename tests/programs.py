"""Runs the programs of `experiments` in this process, which spares their imports."""

import importlib
import inspect
import typing

from absl import flags

from experiments import program


def options_of(name):
    """The dataclasses whose fields are the program's flags."""
    main = importlib.import_module(f"experiments.{name}").main
    return [typing.get_type_hints(main)[given] for given in inspect.signature(main).parameters]


def parse(name, *arguments):
    """The arguments that the program's `main` gets from this command line."""
    values = flags.FlagValues()
    for kind in options_of(name):
        program.define_flags(kind, values)
    program.parse([name, *map(str, arguments)], values)
    return [program.from_flags(kind, values) for kind in options_of(name)]


def run(name, *arguments):
    importlib.import_module(f"experiments.{name}").main(*parse(name, *arguments))

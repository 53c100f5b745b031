"""What the programs share: flags from dataclasses, recipes, logging and errors."""

import ctypes
import io
import logging
import os
import platform
import re
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import threadpoolctl
from absl import app, flags
from absl import logging as absl_logging

from educe_jax.config import machine
from educe_jax.config.options import Options, value_type
from educe_jax.config.options import items as items
from educe_jax.config.options import pairs as pairs
from educe_jax.errors import UserError
from educe_jax.files import cache, interruptions, paths, storage
from educe_jax.report.escaping import printable
from experiments import usage
from experiments.flagfiles import RECIPES as RECIPES
from experiments.flagfiles import expand as expand

_DEFINERS = {
    bool: flags.DEFINE_bool,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    str: flags.DEFINE_string,
}
# No shell expands the ~ in --flag=~/path, or in a flagfile.
_PATH_FLAG = re.compile(r"\w+_(file|dir)|input|output|workdir|run|old|new|vectors|backbone|judge")
_TABLE_ENDINGS = (
    *(".csv", ".tsv", ".xls", ".xlsx", ".xlsm", ".xlsb", ".ods", ".parquet", ".feather", ".arrow"),
    *(".gz", ".bz2", ".xz", ".zip"),
)
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8

AnyOptions = TypeVar("AnyOptions", bound=Options)


def run(
    main: Callable[..., None],
    *kinds: type[Options],
    further_help: Callable[[Sequence[str]], usage.Groups] = lambda _: {},
) -> None:
    """Makes a flag of each field of `kinds`, and calls `main` with an instance of each.

    `further_help` gives the flags that --help adds, given the rest of the command line.
    """
    for kind in kinds:
        define_flags(kind, flags.FLAGS)

    def guarded(_: Sequence[str]) -> None:
        _configure_logging()
        interruptions.exit_on_signals()
        if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal may lack a text's characters.
            sys.stdout.reconfigure(errors="backslashreplace")
        main(*(from_flags(kind, flags.FLAGS) for kind in kinds))

    try:
        if usage.ARGUMENTS.intersection(sys.argv[1:]):
            further = further_help([flag for flag in sys.argv[1:] if flag not in usage.ARGUMENTS])
            module, is_full = sys.modules[main.__module__], "--helpfull" in sys.argv
            print(usage.text(module, kinds, further, is_full), flush=True)
            return
        app.run(guarded, flags_parser=lambda argv: parse(argv, flags.FLAGS))
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except storage.failures(UserError) as error:
        sys.exit(f"Error: {printable(str(error))}")
    except ModuleNotFoundError as error:  # A slim install runs only an exported model.
        sys.exit(f"Error: This needs the package {error.name}, which is not installed.")
    except KeyboardInterrupt:
        sys.exit(130)


def parse_options(
    arguments: Sequence[str], *kinds: type[Options], known_only: bool = False
) -> tuple[Any, ...]:
    """An instance of each kind; with `known_only`, also a list of the arguments left over."""
    values = flags.FlagValues()
    for kind in kinds:
        define_flags(kind, values)
    _, *leftovers = parse(["", *arguments], values, known_only)
    options = tuple(from_flags(kind, values) for kind in kinds)
    return (*options, leftovers) if known_only else options


def define_flags(kind: type[Options], values: flags.FlagValues) -> None:
    for field in usage.flag_fields(kind):
        define: Any = _DEFINERS[value_type(field)]
        define(field.name, field.default, field.metadata["doc"], flag_values=values)


def from_flags(kind: type[AnyOptions], values: flags.FlagValues) -> AnyOptions:
    given = {field.name: values[field.name].value for field in usage.flag_fields(kind)}
    homes = {n: os.path.expanduser(v) for n, v in given.items() if v and _PATH_FLAG.fullmatch(n)}
    return kind(**given | homes)


def parse(argv: Sequence[str], values: flags.FlagValues, known_only: bool = False) -> list[str]:
    """Parses the flags, with recipes found by name from any folder."""
    try:
        program, *leftovers = values([argv[0], *expand(argv[1:])], known_only)
    except flags.Error as error:
        raise UserError(f"{error} (--help lists the main flags, --helpfull all.)") from error
    if leftovers and not known_only:
        raise UserError(f"Unexpected argument {leftovers[0]!r}. Flags take the form --name=value.")
    return [program, *leftovers]


def recipe_name() -> str | None:
    """The name of the first flagfile on the command line."""
    match = re.search(r"-flagfile[=\n](.+)", "\n".join(sys.argv[1:]))
    return Path(match[1]).stem if match else None


def require_separate(
    output: str | None,
    *inputs: str | None,
    flag: str = "--output",
    is_file: bool = True,
    written: str = ".json",
) -> None:
    """Refuses an output that is one of the inputs, or lies inside one, or cannot be written.

    `written` is the ending of the format that a file gets.
    """
    if not output:
        return
    target = paths.expanded(output).resolve()
    for given in filter(None, inputs):
        source = paths.expanded(given).resolve()
        is_linked = target.exists() and source.exists() and target.samefile(source)
        if is_linked or target.is_relative_to(source):
            raise UserError(f"{flag}={output} would write over or into {given}. Choose another.")
    if is_file:
        storage.require_writable(output)
        ending = Path(output).suffix.lower()
        if ending in _TABLE_ENDINGS and ending != written:
            raise UserError(
                f"{flag}={output} ends in {ending}, but would hold {written[1:].upper()}. "
                f"Give a name that ends in {written}."
            )


def tune_process(cpu_devices: int = 1) -> None:
    """Process-wide settings, which the library itself leaves alone. Call it before JAX runs."""
    import jax

    if platform.libc_ver()[0] == "glibc":
        # Otherwise XLA's large temporaries are mapped and faulted in anew at every step.
        for setting, value in ((_M_MMAP_MAX, 0), (_M_TRIM_THRESHOLD, 2**30), (_M_ARENA_MAX, 1)):
            ctypes.CDLL(None).mallopt(setting, value)
    if "JAX_NUM_CPU_DEVICES" not in os.environ and "device_count" not in os.environ.get(
        "XLA_FLAGS", ""
    ):
        jax.config.update("jax_num_cpu_devices", cpu_devices)
    compiled = cache.root() / "compiled"
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ and cache.is_writable(compiled):
        jax.config.update("jax_compilation_cache_dir", str(compiled))
    # JAX compiles anew when an entry is damaged or the disk is full, but warns of each entry.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)


def tune_for_prediction(is_exported: bool) -> None:
    """NumPy's products are small there, and its idle threads would spin on the cores of XLA's."""
    if not is_exported:
        tune_process()
    threadpoolctl.threadpool_limits(1, "blas")


def log_each_message_once() -> None:
    said = set[str]()

    def is_new(record: logging.LogRecord) -> bool:
        was_said = record.getMessage() in said
        said.add(record.getMessage())
        return not was_said

    for handler in logging.getLogger("educe_jax").handlers:
        handler.addFilter(is_new)


def training_devices() -> int:
    """On two cores, a device each is a tenth faster than one that shares out each product."""
    return min(machine.cores(), 2)


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return ("Warning: " if record.levelno >= logging.WARNING else "") + printable(
            record.getMessage()
        )


def _configure_logging() -> None:
    """Our own messages go plainly to standard error; of the libraries', only errors do."""
    absl_logging.set_verbosity(absl_logging.ERROR)
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    for name in ("educe_jax", "experiments"):
        ours = logging.getLogger(name)
        ours.handlers, ours.propagate = [handler], False
        ours.setLevel(logging.INFO)
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)  # It repeats orbax's every error.

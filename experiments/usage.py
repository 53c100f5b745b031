"""What --help prints: a program's examples, and the flags that a newcomer needs, in groups."""

import dataclasses
import inspect
import textwrap
from collections.abc import Sequence

from educe_jax.config.options import Options, value_type

ARGUMENTS = frozenset({"--help", "-help", "--helpshort", "-h", "-?"})

_COLUMNS = ("text_column", "label_column")
# A program's own flags are always shown. Of those that programs share, only these are.
_GROUPS: dict[str, dict[str, tuple[str, ...]]] = {
    "train": {
        "Your data": ("train_file", *_COLUMNS, "test_file", "task", "group_column"),
        "The model": (
            "model",
            "concepts",
            "concept_file",
            "vectors",
            "ignore_words",
            "target_accuracy",
        ),
        "The run": ("flagfile", "workdir", "overwrite"),
    },
    "predict": {
        "What to explain": ("model_dir", "text", "input", "text_column"),
        "Where the answers go": ("output", "format", "id_columns"),
    },
    "evaluate": {
        "What to score": (
            "model_dir",
            "input",
            *_COLUMNS,
            "rationale_column",
            "dataset",
            "data_dir",
        ),
        "Where the figures go": ("output",),
    },
    "correct": {
        "The runs": ("run", "workdir", "overwrite"),
        "The changes": ("concept_file", "rename", "drop", "merge", "ignore_words"),
    },
    "review": {"What to review, and where": ("run", "port")},
    "discover": {
        "The texts": ("input", "text_column"),
        "The topics": ("output", "overwrite", "topics", "vectors", "seed"),
    },
    "calibrate": {"The model and rows": ("model_dir", "input", *_COLUMNS)},
    "audit": {"The model and texts": ("model_dir", "input", "text_column")},
    "serve": {
        "What to serve, and where": ("model_dir", "port", "host", "target_accuracy"),
        "Limits": ("max_body_bytes", "max_texts", "max_queue"),
    },
    "retrieve": {
        "The data": ("data_dir", "negatives"),
        "The model": ("selection_rate", "vectors", "epochs"),
        "The run": ("flagfile", "workdir", "overwrite"),
    },
    "variance": {"What to measure": ("model_dir", "train_file", "dataset", "data_dir")},
    "sweep": {
        "What to run": ("sweep", "list", "only", "seeds", "train_flags", "data_dir"),
        "How to run it": ("workdir", "jobs", "summarise_only"),
    },
    "benchmark": {
        "What to measure": ("parts", "data_dir", "train_flags", "output"),
        "For how long": ("rounds", "dispatches", "goal", "race_minutes", "baseline_flags"),
    },
    "as_questions": {"The data": ("train_file", "test_file", *_COLUMNS, "output")},
}
_FLAGFILE = "--flagfile=FILE", "A shipped recipe, or your own file with a flag on each line."
_WIDTH, _INDENT = 96, 28


def text(program: str, module: str, doc: str, kinds: Sequence[type[Options]]) -> str:
    """`module` is where the program's own options are declared, and `doc` is its docstring."""
    fields = {f.name: f for k in kinds for f in dataclasses.fields(k) if f.metadata["is_flag"]}
    groups = dict(_GROUPS.get(program, {}))
    placed = {name for names in groups.values() for name in names}
    own = [f.name for kind in kinds if kind.__module__ == module for f in dataclasses.fields(kind)]
    if rest := tuple(name for name in own if name not in placed):
        groups["Options" if groups else "Flags"] = rest
    entries = {name: _entry(field) for name, field in fields.items()} | {"flagfile": _FLAGFILE}
    blocks = [
        "\n".join([f"{title}:", *(_laid_out(*entries[name]) for name in names)])
        for title, names in groups.items()
    ]
    return "\n\n".join([_introduction(doc), *blocks, "--helpfull lists every flag."])


def _introduction(doc: str) -> str:
    lines = [line.strip() for line in inspect.cleandoc(doc).splitlines()]
    return "\n".join("  " + line if line.startswith(("python ", "--")) else line for line in lines)


def _entry(field: dataclasses.Field) -> tuple[str, str]:
    kind, doc = value_type(field), field.metadata["doc"]
    if kind is bool:
        return f"--{field.name}" + "=false" * bool(field.default), doc
    if choices := field.metadata["choices"]:
        doc += f" One of: {', '.join(choices)}."
    if field.default not in (None, ""):
        doc += f" Default: {field.default}."
    return f"--{field.name}={'...' if kind is str else 'N'}", doc


def _laid_out(flag: str, doc: str) -> str:
    return textwrap.fill(
        doc,
        _WIDTH,
        initial_indent=f"  {flag} ".ljust(_INDENT),
        subsequent_indent=" " * _INDENT,
        break_on_hyphens=False,
    )

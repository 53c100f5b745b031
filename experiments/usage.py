"""What --help prints: a program's examples, and the flags that a newcomer needs, in groups."""

import dataclasses
import inspect
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import ModuleType

from educe_jax.config.options import Options, value_type

Groups = Mapping[str, Sequence[str]]  # The names of flags, under titles.

ARGUMENTS = frozenset({"--help", "-help", "--helpshort", "--helpfull", "-h", "-?"})

_COLUMNS = ("text_column", "label_column")
# A program's own flags are always shown. Of those that programs share, only these are.
_GROUPS: dict[str, Groups] = {
    "train": {
        "Your data": ("train_file", *_COLUMNS, "test_file", "task", "group_column"),
        "The model": ("model",),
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
        "The run": ("flagfile", "workdir", "overwrite"),
    },
    "variance": {"What to measure": ("model_dir", "train_file", "dataset", "data_dir")},
    "sweep": {
        "What to run": ("sweep", "list", "only", "seeds", "train_flags", "data_dir"),
        "How to run it": ("workdir", "jobs", "summarise_only"),
    },
    "benchmark": {
        "What to measure": ("parts", "data_dir", "train_flags", "output"),
        "For how long": ("rounds", "dispatches", "goal"),
    },
    "as_questions": {"The data": ("train_file", "test_file", *_COLUMNS, "output")},
}
_FLAGFILE = "--flagfile=FILE", "A shipped recipe, or your own file with a flag on each line."
_WIDTH, _INDENT = 96, 28


def text(
    program: ModuleType, kinds: Sequence[type[Options]], further: Groups, is_full: bool
) -> str:
    """The program's docstring, its main flags, and then the `further` ones."""
    entries = {field.name: _entry(field) for kind in kinds for field in flag_fields(kind)}
    groups = dict(_GROUPS.get(Path(inspect.getfile(program)).stem, {}))
    declared_there = [kind for kind in kinds if kind.__module__ == program.__name__]
    main_flags = [field.name for kind in declared_there for field in flag_fields(kind)]
    main_flags += [name for name in ["text_column"] if name in entries and not groups]
    groups["Options" if groups else "Flags"] = _unlisted(main_flags, groups)
    for title, names in further.items():
        groups[title] = _unlisted(names, groups)
    if is_full:
        groups["Other flags"] = _unlisted(entries, groups)
    entries["flagfile"] = _FLAGFILE
    blocks = [_introduction(program.__doc__ or "")]
    for title, names in groups.items():
        if names:
            blocks.append("\n".join([f"{title}:", *(_laid_out(*entries[name]) for name in names)]))
    if not is_full:
        blocks.append("--helpfull lists every flag.")
    return "\n\n".join(blocks)


def flag_fields(kind: type[Options]) -> list[dataclasses.Field]:
    return [field for field in dataclasses.fields(kind) if field.metadata["is_flag"]]


def _unlisted(names: Iterable[str], groups: Groups) -> list[str]:
    listed = {name for group in groups.values() for name in group}
    return [name for name in names if name not in listed]


def _introduction(doc: str) -> str:
    lines = [line.strip() for line in inspect.cleandoc(doc).splitlines()]
    examples = ("educe ", "python ", "--")
    return "\n".join("  " + line if line.startswith(examples) else line for line in lines)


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

"""Guards a run's folder: nothing is replaced or resumed by accident, and nothing of a user's.

A run that is to replace another grows in a hidden folder, and moves in once it is complete.
"""

import hashlib
import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from etils import epath

from educe_jax.errors import UserError
from educe_jax.files import interruptions, storage

RUN_FILE, METRICS_FILE, REPORT_FILE = "run.json", "metrics.json", "report.html"
RATIONALES_FILE = "rationales.jsonl"
CONCEPT_FILE, SUSPECTS_FILE = "concepts.yaml", "suspect_rows.csv"
_FOR_PEOPLE = (RATIONALES_FILE, CONCEPT_FILE, SUSPECTS_FILE)
MODEL_FOLDER, CHECKPOINT_FOLDER, TENSORBOARD_FOLDER = "model", "checkpoints", "tensorboard"
MANIFEST = "model.json"
CONCEPT_HASH = "concept_file_sha256"  # A key of the metrics.
_NEXT_FOLDER = ".next-run"
_FOLDERS = (MODEL_FOLDER, CHECKPOINT_FOLDER, TENSORBOARD_FOLDER)
_WRITTEN_BY_LIBRARIES = {
    CHECKPOINT_FOLDER: re.compile(r"(\d+(\.orbax-checkpoint-tmp.*)?|metadata)/.*"),
    TENSORBOARD_FOLDER: re.compile(r"events\.out\.tfevents\..*"),
}
_REPORT_MARK = b"""content="default-src 'none'; img-src data:"""


def require_free(workdir: epath.Path, overwrite: bool) -> None:
    """Quick, so that it can come before any data is read."""
    ours = set(_own_files(workdir))
    _require_unedited(workdir)
    for name in (name for name in _output_files(workdir) if name not in ours):
        is_damaged = name == RUN_FILE and (workdir / CHECKPOINT_FOLDER).exists()
        raise UserError(
            f"{workdir / name} is {'damaged, or ' * is_damaged}not a file that a run wrote, and "
            "would be in the way. Move it, or choose another --workdir."
        )
    if not overwrite and (METRICS_FILE in ours or (ours and RUN_FILE not in ours)):
        held = "a finished run" if METRICS_FILE in ours else min(ours).partition("/")[0]
        raise UserError(f"{workdir} holds {held}. Choose another --workdir, or add --overwrite.")


def begin(
    workdir: epath.Path, run: dict[str, Any], overwrite: bool, ignored: Collection[str] = ()
) -> epath.Path:
    """Records what the run depends on, and returns the folder in which it is to grow.

    It resumes an unfinished run with the same record. `ignored` names the settings that have no
    effect, and so may differ.
    """
    folder, kept = workdir, set(_own_files(workdir))
    changed = _differences(workdir, run, ignored) if _has_progress(workdir) else []
    if changed and not overwrite:
        raise UserError(
            f"{workdir} holds an unfinished run that differs in {', '.join(changed)}. "
            "Repeat its command to resume it, choose another --workdir, or add --overwrite."
        )
    if changed or METRICS_FILE in kept:
        folder = workdir / _NEXT_FOLDER
    if folder == workdir or _differences(folder, run, ignored):
        (workdir / _NEXT_FOLDER).rmtree(missing_ok=True)
    storage.write_json(folder / RUN_FILE, run)
    return folder


def finish(folder: epath.Path, metrics: dict[str, Any]) -> None:
    """Writes the metrics, which mark a run as finished, and moves it in if it grew apart."""
    interruptions.finish_regardless()
    storage.write_json(folder / METRICS_FILE, metrics)
    if folder.name != _NEXT_FOLDER:
        return
    workdir = folder.parent
    require_free(workdir, overwrite=True)
    old, new = list(_own_files(workdir)), list(_output_files(folder))
    with interruptions.postponed():
        for name in sorted(old, key=lambda name: (name != METRICS_FILE, name.endswith(MANIFEST))):
            if name == METRICS_FILE:  # If it is a link, that stays, to be written through.
                storage.followed(workdir / name).unlink(missing_ok=True)
            elif name not in new:
                (workdir / name).unlink(missing_ok=True)
        for name in sorted(new, key=lambda name: (name == METRICS_FILE, MANIFEST not in name)):
            storage.move(folder / name, workdir / name, follow_link=True)
        folder.rmtree(missing_ok=True)
        for name in _FOLDERS:
            _remove_empty(workdir / name)


def abandon(folder: epath.Path) -> None:
    """After a failure, removes a run that grew apart, unless it has a checkpoint to resume."""
    if folder.name == _NEXT_FOLDER and not any(storage.files_in(folder / CHECKPOINT_FOLDER)):
        folder.rmtree(missing_ok=True)


def resumable(workdir: epath.Path) -> dict[str, Any]:
    """The record of the run here. Empty if it has left nothing to resume from."""
    record = storage.read_json(workdir / RUN_FILE)
    return record if _is_record(record) and _has_progress(workdir) else {}


def read_record(path: epath.Path) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
    except storage.failures(ValueError) as error:
        raise UserError(f"Cannot read {path}: {error}.") from error
    if not _is_record(record):
        raise UserError(f"{path} is damaged, or is not the record of a run.")
    return record


def _require_unedited(workdir: epath.Path) -> None:
    """The concept file is meant to be edited, and those edits must not be written over."""
    path = workdir / CONCEPT_FILE
    written = storage.read_json(workdir / METRICS_FILE).get(CONCEPT_HASH)
    if written and path.is_file() and file_hash(path) != written:
        raise UserError(
            f"{path} has been edited, and would be lost. Move it, or choose another --workdir."
        )


def file_hash(path: epath.Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _is_record(record: Any) -> bool:
    parts = ("settings", "data_hashes")
    return isinstance(record, dict) and all(isinstance(record.get(p), dict) for p in parts)


def _has_progress(workdir: epath.Path) -> bool:
    return any(name.startswith((MODEL_FOLDER, CHECKPOINT_FOLDER)) for name in _own_files(workdir))


def _differences(folder: epath.Path, run: dict[str, Any], ignored: Collection[str]) -> list[str]:
    earlier = storage.read_json(folder / RUN_FILE)
    if not _is_record(earlier):
        return ["everything"]
    # Two hashes change from release to release: that of the concept file as 0.3 laid it out, on
    # which no checkpoint depends, and that of the validation texts as they were cut.
    earlier["data_hashes"].pop("concept file", None)
    if "validation examples" in earlier["data_hashes"]:
        earlier["data_hashes"].pop("validation", None)
    flags = [
        f"--{name} (was {value!r})"
        for name, value in earlier["settings"].items()
        if run["settings"].get(name) != value and name not in ignored
    ]
    then, now = earlier["data_hashes"], run["data_hashes"]
    return flags + [f"the {name} data" for name in then if now.get(name) != then[name]]


def _output_files(workdir: epath.Path) -> Iterator[str]:
    """Whatever lies where a run writes, as relative paths."""
    for name in (RUN_FILE, METRICS_FILE, REPORT_FILE, *_FOR_PEOPLE, *_FOLDERS):
        if (workdir / name).is_dir():
            yield from (f"{name}/{inner}" for inner in storage.files_in(workdir / name))
        elif (workdir / name).exists():
            yield name


def _own_files(workdir: epath.Path) -> Iterator[str]:
    """Those of them that a run wrote, known by their contents or by the run's record."""
    has_run = _is_record(storage.read_json(workdir / RUN_FILE))
    model = storage.listed_files(workdir / MODEL_FOLDER, MANIFEST)
    for name in _output_files(workdir):
        top, _, inner = name.partition("/")
        if top in _WRITTEN_BY_LIBRARIES:
            is_ours = has_run and bool(_WRITTEN_BY_LIBRARIES[top].fullmatch(inner))
        elif top == MODEL_FOLDER or inner:
            is_ours = top == MODEL_FOLDER and inner in model
        elif top == REPORT_FILE:
            with (workdir / name).open("rb") as file:
                is_ours = has_run and _REPORT_MARK in file.read(1_000)
        elif top in _FOR_PEOPLE:
            is_ours = has_run
        else:
            is_ours = _is_record(storage.read_json(workdir / name))
        if is_ours:
            yield name


def _remove_empty(folder: epath.Path) -> None:
    for name in storage.names_in(folder):
        if (folder / name).is_dir():
            _remove_empty(folder / name)
    storage.remove_if_empty(folder)

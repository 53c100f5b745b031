"""Guards a run's folder: one run at a time, and nothing replaced or resumed by accident."""

import contextlib
import json
import threading
import time
from collections.abc import Collection, Iterator
from typing import Any

import filelock
from etils import epath

from educe_jax.errors import UserError
from educe_jax.files import storage

RUN_FILE, METRICS_FILE, REPORT_FILE = "run.json", "metrics.json", "report.html"
MODEL_FOLDER, CHECKPOINT_FOLDER, TENSORBOARD_FOLDER = "model", "checkpoints", "tensorboard"
# In the order of removal: the metrics, which mark a finished run, go first.
_OUTPUTS = (
    METRICS_FILE,
    REPORT_FILE,
    MODEL_FOLDER,
    CHECKPOINT_FOLDER,
    TENSORBOARD_FOLDER,
    RUN_FILE,
)
LEASE_SECONDS = 60


@contextlib.contextmanager
def locked(workdir: epath.Path) -> Iterator[None]:
    """Refuses a workdir in use. The lock ends with its process, however that ends."""
    workdir.mkdir(parents=True, exist_ok=True)
    lock = (
        _lease(workdir / "lease")
        if storage.is_remote(workdir)
        else filelock.FileLock(workdir / ".lock", timeout=0)
    )
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(lock)  # type: ignore[arg-type]
        except (filelock.Timeout, FileExistsError):
            raise UserError(
                f"Another run is using {workdir}. Wait for it, or choose another --workdir."
            ) from None
        yield


def require_unfinished(workdir: epath.Path, overwrite: bool) -> None:
    """Quick, so that it can come before any data is read."""
    if overwrite:
        return
    if (workdir / METRICS_FILE).exists():
        raise UserError(
            f"{workdir} holds a finished run. Choose another --workdir, or add --overwrite."
        )
    if not (workdir / RUN_FILE).exists() and (
        found := [n for n in _OUTPUTS if (workdir / n).exists()]
    ):
        raise UserError(
            f"{workdir} already holds {found[0]}. Choose another --workdir, or add --overwrite."
        )


def begin(
    workdir: epath.Path, run: dict[str, Any], overwrite: bool, ignored: Collection[str] = ()
) -> None:
    """Records what the run depends on. To resume, that must match the earlier record.

    `ignored` names the settings that have no effect, and so may differ.
    """
    if overwrite:
        for path in (workdir / name for name in _OUTPUTS if (workdir / name).exists()):
            (path.rmtree if path.is_dir() else path.unlink)()
    elif (workdir / CHECKPOINT_FOLDER).exists() or (workdir / MODEL_FOLDER).exists():
        earlier = read_record(workdir / RUN_FILE)
        changed = [
            f"{prefix}{name}{suffix} (was {value!r})" if prefix else f"the {name}{suffix}"
            for part, prefix, suffix in (("settings", "--", ""), ("data_hashes", "", " data"))
            for name, value in earlier[part].items()
            if run[part].get(name) != value and not (prefix and name in ignored)
        ]
        if changed:
            raise UserError(
                f"{workdir} holds an unfinished run that differs in {', '.join(changed)}. "
                "Repeat its command to resume it, choose another --workdir, or add --overwrite."
            )
    storage.write_json(workdir / RUN_FILE, run)


def is_from_first_release(workdir: epath.Path) -> bool:
    """Whether the run here split and read its data as version 0.1 did, and so must again."""
    record = workdir / RUN_FILE
    return record.exists() and read_record(record).get("as_first_released", True)


def read_record(path: epath.Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot read {path}: {error}.") from error


@contextlib.contextmanager
def _lease(path: epath.Path) -> Iterator[None]:
    """A bucket has no locks. The holder keeps rewriting a file; a stale one is a dead run's."""
    if path.exists() and time.time() - path.stat().mtime < LEASE_SECONDS:
        raise FileExistsError(path)
    released = threading.Event()

    def renew() -> None:
        while not released.wait(LEASE_SECONDS / 4):
            with contextlib.suppress(OSError):  # The next renewal may succeed.
                path.write_text("in use")

    path.write_text("in use")
    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        released.set()
        renewer.join()
        path.unlink(missing_ok=True)

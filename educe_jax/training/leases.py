"""One run at a time in a workdir, on a local disk or in a bucket."""

import contextlib
import threading
import time
import uuid
from collections.abc import Iterator

import filelock
from etils import epath

from educe_jax.errors import UserError
from educe_jax.files import interruptions, storage

LEASE_SECONDS = 60
_LEASE = "lease-"


@contextlib.contextmanager
def locked(workdir: epath.Path) -> Iterator[None]:
    """Refuses a workdir in use. The lock ends with its process, however that ends."""
    workdir.mkdir(parents=True, exist_ok=True)
    is_remote = storage.is_remote(workdir)
    lock = _lease(workdir) if is_remote else filelock.FileLock(workdir / ".lock", timeout=0)
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(lock)  # type: ignore[arg-type]
        except (filelock.Timeout, FileExistsError):
            raise UserError(
                f"Another run is using {workdir}. Wait for it, or choose another --workdir."
            ) from None
        yield


@contextlib.contextmanager
def _lease(workdir: epath.Path) -> Iterator[None]:
    """A bucket has no locks. Each run writes a file of its own, and only then looks for others.

    So of two that race, at least one sees the other. The holder keeps rewriting its file, and a
    stale one is a dead run's. Both times are the bucket's, since a host's clock may be off.
    """
    lease, released = workdir / f"{_LEASE}{uuid.uuid4().hex}", threading.Event()

    def renew() -> None:
        while not released.wait(LEASE_SECONDS / 4):
            with contextlib.suppress(*storage.failures()):  # The next renewal may succeed.
                lease.write_text(str(time.time()))

    def release() -> None:
        released.set()
        renewer.join()
        lease.unlink(missing_ok=True)

    lease.write_text(str(time.time()))
    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        for other in (workdir / name for name in storage.names_in(workdir)):
            if other.name.startswith(_LEASE) and other != lease:
                with contextlib.suppress(FileNotFoundError):  # It has just been released.
                    if lease.stat().mtime - other.stat().mtime < LEASE_SECONDS:
                        raise FileExistsError(other)
                    other.unlink()
        with interruptions.before_exit(release):
            yield
    finally:
        release()

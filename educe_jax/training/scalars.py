"""Each epoch's figures, for TensorBoard."""

import contextlib
import os
from collections.abc import Callable, Iterator

import tensorboardX
from etils import epath

from educe_jax.files import scratch, storage


@contextlib.contextmanager
def writer(folder: epath.Path) -> Iterator[Callable[[dict[str, float]], None]]:
    """A bucket cannot be appended to, so there the events are written locally, and copied."""
    with contextlib.ExitStack() as stack:
        local = stack.enter_context(scratch.inside(None)) if storage.is_remote(folder) else folder
        events = stack.enter_context(tensorboardX.SummaryWriter(os.fspath(local)))

        def on_epoch(record: dict[str, float]) -> None:
            for name, value in record.items():
                events.add_scalar(name, value, int(record["epoch"]))
            events.flush()
            if local is not folder:
                folder.mkdir(parents=True, exist_ok=True)
                for name in os.listdir(local):
                    epath.Path(local, name).copy(folder / name, overwrite=True)

        yield on_epoch

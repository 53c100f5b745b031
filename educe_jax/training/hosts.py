"""Agreement between the processes of a run. With one process, all of it is trivial."""

import hashlib
import json
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils

from educe_jax.errors import UserError
from educe_jax.files import storage

Result = TypeVar("Result")


def is_leader() -> bool:
    """The one process that evaluates, and writes logs and reports."""
    return jax.process_index() == 0


def on_leader(action: Callable[[], Any]) -> Any:
    """Runs `action` once. Every process gets its result, which must suit JSON, or its error."""
    if jax.process_count() == 1:
        return action()
    outcome = {}
    if is_leader():
        try:
            outcome["result"] = action()
        except storage.failures(UserError) as error:
            outcome["error"] = str(error)
    message = np.frombuffer(json.dumps(outcome).encode(), np.uint8)
    size = int(multihost_utils.broadcast_one_to_all(np.int32(len(message))))
    message = multihost_utils.broadcast_one_to_all(np.resize(message, size))
    outcome = json.loads(message.astype(np.uint8).tobytes())
    if "error" in outcome:
        raise UserError(outcome["error"])
    return outcome["result"]


def last_on_leader(action: Callable[[], Result]) -> Result | None:
    """Runs a long last `action` alone. The others leave, since JAX's barrier at exit times out."""
    leads = is_leader()
    if jax.process_count() > 1:
        multihost_utils.sync_global_devices("training has ended")
        jax.distributed.shutdown()
    return action() if leads else None


def require_same(facts: dict[str, Any]) -> None:
    """Stops every process unless all hold the same `facts`."""
    if jax.process_count() == 1:
        return
    digests = [hashlib.sha256(repr(value).encode()).digest() for value in facts.values()]
    ours = np.array([np.frombuffer(digest, np.uint8) for digest in digests])
    differs = (multihost_utils.process_allgather(ours) != ours).any(axis=(0, 2))
    if differs.any():
        names = ", ".join(name for name, differ in zip(facts, differs, strict=True) if differ)
        raise UserError(f"The processes disagree on: {names}. Give each the same flags and files.")

"""Joins the processes of a run on several hosts, through JAX's own runtime."""

import dataclasses
import logging
import os

import jax

from educe_jax.config.options import Options, option
from educe_jax.errors import UserError


@dataclasses.dataclass(frozen=True, kw_only=True)
class ClusterOptions(Options):
    coordinator: str | None = option(None, "HOST:PORT of process 0, for a run on several hosts.")
    processes: int = option(1, "The number of processes in the run.", low=1)
    process_id: int = option(0, "This process's number, from 0.", low=0)
    detect_cluster: bool = option(False, "Let JAX find the other processes, as on a TPU pod.")


def join(options: ClusterOptions) -> None:
    if options.process_id >= options.processes or (
        options.processes > 1 and not options.coordinator
    ):
        raise UserError(
            "A run on several hosts needs --coordinator, and a --process_id below --processes."
        )
    # The training loop handles SIGTERM itself.
    jax.config.update("jax_enable_preemption_service", False)
    is_shared = "JAX_COMPILATION_CACHE_DIR" in os.environ
    if (options.detect_cluster or options.processes > 1) and not is_shared:
        # Only process 0 writes the cache. On a disk of its own it would skip compilations that
        # the others make, which saves no time, and GPUs wait for each other to compile.
        jax.config.update("jax_compilation_cache_dir", None)
    if options.detect_cluster:
        jax.distributed.initialize()
    elif options.coordinator:
        # Listen on the given address only, and ask no cloud service where we are.
        jax.distributed.initialize(
            options.coordinator,
            options.processes,
            options.process_id,
            coordinator_bind_address=options.coordinator,
            cluster_detection_method="deactivate",
        )
    if jax.process_index():
        logging.getLogger("educe_jax").setLevel(logging.ERROR)

"""Each contestant runs in a process of its own, so that memory and threads are its alone."""

import logging
import multiprocessing
import resource
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor

from educe_jax.config.settings import Settings
from educe_jax.data import sources
from educe_jax.data.examples import Corpus
from experiments import program


def worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def load(arguments: Sequence[str]) -> tuple[Corpus, Settings]:
    """The data and settings that `experiments.train` would use, in a process tuned as it is."""
    program.tune_process(program.training_devices())
    logging.disable(logging.WARNING)
    data, settings = program.parse_options(arguments, sources.DataOptions, Settings)
    return sources.load_corpus(data, settings.seed), settings


def peak_megabytes() -> float:
    """Of this process's memory on the host."""
    return megabytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


def megabytes(max_rss: float) -> float:
    return max_rss * (1 if sys.platform == "darwin" else 1024) / 1e6

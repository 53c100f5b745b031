"""A whole run in a workdir: read, train or resume, evaluate, and write the results."""

import contextlib
import dataclasses
import importlib.metadata
import logging
import platform
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
from etils import epath

from educe_jax.config import defaults, kinds
from educe_jax.config.options import Options, option
from educe_jax.config.settings import Settings
from educe_jax.data import sources, splits
from educe_jax.data.examples import Corpus
from educe_jax.errors import UserError
from educe_jax.evaluation import baselines, health, svm
from educe_jax.evaluation.assessment import Assessment
from educe_jax.features.inputs import warn_of_cuts
from educe_jax.files import storage
from educe_jax.legacy import resuming
from educe_jax.prototypes.editing import concept_file
from educe_jax.report import page
from educe_jax.runtime import saved
from educe_jax.runtime.predictor import Predictor
from educe_jax.training import hosts, leases, loop, scalars, workdir
from educe_jax.training.checkpoints import Checkpoints, Progress
from educe_jax.workflows import editing, fitting, owner_files, preparing

logger = logging.getLogger(__name__)

_LIBRARIES = (
    *("educe_jax", "jax", "jaxlib", "flax", "optax", "orbax-checkpoint"),
    *("numpy", "scikit-learn", "tokenizers", "sentencex"),
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class RunOptions(Options):
    """Where and how a run keeps its files. None of these changes the model."""

    workdir: str | None = option(None, "A folder or gs:// path for the run. Default: runs/RECIPE.")
    overwrite: bool = option(False, "Replace an earlier run, once the new one is complete.")
    checkpoint_seconds: float = option(60, "Time between checkpoints within an epoch.", low=0)
    report: bool = option(True, "Write report.html, and fit the simple models that it shows.")
    precision_by_epoch: bool = option(
        False, "Record each epoch's precision against the test data's gold rationales."
    )


class Results(NamedTuple):
    """The assessment on test data, or else on validation data, and all of metrics.json."""

    assessment: Assessment
    metrics: dict[str, Any]


def train(
    data: sources.DataOptions,
    settings: Settings,
    options: RunOptions,
    stop_requested: Callable[[], bool] = lambda: False,
) -> Results | None:
    """Returns the results on the leading process."""
    with claimed(options) as home:
        data, resumed = as_begun(home, data, options)
        if data.earlier_rules and not settings.vectors:  # The default has changed since.
            settings = dataclasses.replace(settings, vectors=resumed.get("vectors"))
        if settings.concept_file and kinds.kind_of(settings).is_local:
            file = concept_file.read(settings.concept_file)
            replies = data.quoted_replies or file.quoted_replies
            data = dataclasses.replace(data, taught_column=file.text_column, quoted_replies=replies)
        corpus = sources.load_corpus(data, settings.seed, settings.reads_photos)
        settings = dataclasses.replace(
            settings, text_column=corpus.text_column, quoted_replies=data.quoted_replies
        )
        if not (kinds.kind_of(settings).leaves_model or settings.reads_photos):
            hosts.on_leader(lambda: _run_svm(home, corpus, settings, data, options))
            return None
        version = Predictor.format_version
        if earlier := hosts.on_leader(lambda: resuming.old_settings(home, options.overwrite)):
            settings, version = resuming.completed(settings, earlier), resuming.FORMAT_VERSION
        prepared = preparing.prepare(corpus, settings, bool(earlier), resumed.get("ignore_words"))
        run = describe_run(prepared.settings, data, prepared.hashes) | {"model_format": version}
        with begun(home, run, options) as folder:
            with following(folder, options, stop_requested) as hooks:
                logger.info("Training on %d examples.", len(corpus.train))
                predictor, progress = fitting.fit(prepared, hooks)
            facts = {
                **prepared.facts,
                "cut_training_texts": int(prepared.train.cut.sum()),
                **training_facts(progress),
                **editing.after_training(predictor, prepared),
                **run,
                "settings": dataclasses.asdict(predictor.settings),
            }
            return hosts.last_on_leader(
                lambda: write_results(folder, predictor, corpus, facts, options.report)
            )


@contextlib.contextmanager
def claimed(options: RunOptions) -> Iterator[epath.Path]:
    """The workdir, locked, and free of any finished run unless that may be overwritten."""
    assert options.workdir
    home = storage.absolute(options.workdir)
    with contextlib.ExitStack() as stack:
        hosts.on_leader(lambda: stack.enter_context(leases.locked(home)))
        hosts.on_leader(lambda: workdir.require_free(home, options.overwrite))
        yield home


def as_begun(
    home: epath.Path, data: sources.DataOptions, options: RunOptions
) -> tuple[sources.DataOptions, dict[str, Any]]:
    """The data as the run that is to be resumed has read it, and that run's settings, if any."""
    run = {} if options.overwrite else hosts.on_leader(lambda: workdir.resumable(home))
    return (data.under_rules_of(run), run["settings"]) if run else (data, {})


@contextlib.contextmanager
def begun(home: epath.Path, run: dict[str, Any], options: RunOptions) -> Iterator[epath.Path]:
    """Begins or resumes `run`. Yields the folder to write in, until `workdir.finish`."""
    hosts.require_same({"settings": run["settings"], **run["data_hashes"]})
    ignored = kinds.ignored_settings(Settings(**run["settings"]))
    folder = epath.Path(
        hosts.on_leader(lambda: str(workdir.begin(home, run, options.overwrite, ignored)))
    )
    try:
        yield folder
    except UserError:
        if hosts.is_leader():
            workdir.abandon(folder)
        raise


@contextlib.contextmanager
def following(
    folder: epath.Path, options: RunOptions, stop_requested: Callable[[], bool] = lambda: False
) -> Iterator[loop.Hooks]:
    """Hooks that write a run's checkpoints and TensorBoard scalars."""
    checkpoints = Checkpoints(folder / workdir.CHECKPOINT_FOLDER, options.overwrite)
    hooks = loop.Hooks(
        checkpoints, options.checkpoint_seconds, stop_requested, gold=options.precision_by_epoch
    )
    if not hosts.is_leader():
        yield hooks
        return
    with scalars.writer(folder / workdir.TENSORBOARD_FOLDER) as on_epoch:
        yield dataclasses.replace(hooks, on_epoch=on_epoch, progress_bar=True)


def describe_run(
    settings: Settings, data: sources.DataOptions, hashes: dict[str, str]
) -> dict[str, Any]:
    versions = {name: _version(name) for name in _LIBRARIES}
    return {
        "seed": settings.seed,
        "settings": dataclasses.asdict(settings),
        "data": dataclasses.asdict(data.with_absolute_paths()),
        "data_hashes": hashes,
        "as_first_released": data.as_first_released,
        "versions": {"python": platform.python_version(), **versions},
        "devices": [device.device_kind for device in jax.devices()],
    }


def training_facts(progress: Progress) -> dict[str, Any]:
    assert progress.best_epoch is not None
    return {
        "train_seconds": progress.seconds,
        "best_epoch": progress.best_epoch + 1,
        "history": progress.history,
    }


def write_results(
    folder: epath.Path,
    predictor: Predictor,
    corpus: Corpus,
    facts: dict[str, Any],
    report: bool,
    tell: Callable[[str], None] = logger.info,
) -> Results:
    """Writes the model, the report and last the metrics, which mark the run as finished."""
    tell("Writing the model.")
    saved.save(predictor, folder / workdir.MODEL_FOLDER)
    metrics = _corpus_facts(corpus)
    if editing.is_editable(predictor):
        metrics["suspect_rows"] = owner_files.write(folder, editing.editable(predictor), corpus)
        metrics[workdir.CONCEPT_HASH] = workdir.file_hash(folder / workdir.CONCEPT_FILE)
    for name, examples in corpus.held_out().items():
        tell(f"Scoring {len(examples):,} {name} examples.")
        scored = predictor.for_validation if name == "validation" else predictor
        last = Assessment(scored, examples, scored.reader.encode(examples.inputs))
        metrics[name] = last.metrics
    if corpus.test is not None:
        warn_of_cuts(int(last.encoded.cut.sum()), len(corpus.test), "test")
        learnt = (
            corpus.train
            if scored is scored.for_validation
            else corpus.train.joined(corpus.validation)
        )
        metrics["test_texts_in_training"] = splits.overlap(corpus.test, learnt)
        if shared := splits.in_groups_of(corpus.test, corpus.train):
            metrics["test_texts_in_training_groups"] = shared
    metrics["warnings"] = health.warn(last)
    metrics |= facts
    if report and "baselines" not in facts:
        metrics["baselines"] = baselines.simple_models(corpus, last)
    constant = baselines.constant(corpus, last.examples)
    metrics["baselines"] = metrics.get("baselines", {}) | {"constant": constant}
    if report:
        tell("Writing the report.")
        with storage.atomic_file(folder / workdir.REPORT_FILE) as file:
            file.write(page.render(last, metrics))
    workdir.finish(folder, metrics)
    return Results(last, metrics)


def _run_svm(
    home: epath.Path,
    corpus: Corpus,
    settings: Settings,
    data: sources.DataOptions,
    options: RunOptions,
) -> None:
    """The SVM is there for comparison only, and leaves its metrics but no model or report."""
    kinds.warn_of_ignored(settings)
    rate = settings.selection_rate or defaults.SELECTION_RATE
    settings = dataclasses.replace(settings, selection_rate=rate)
    hashes = preparing.example_hashes(corpus, are_photos=False)
    run = describe_run(settings, data, hashes | {"train": hashes["training examples"]})
    metrics = _corpus_facts(corpus) | svm.measure(corpus, settings.svm_cost, rate)
    workdir.finish(workdir.begin(home, run, options.overwrite), metrics | run)
    for name in corpus.held_out():
        logger.info("%s: %s", name, "  ".join(f"{k} {v:.4g}" for k, v in metrics[name].items()))


def _corpus_facts(corpus: Corpus) -> dict[str, Any]:
    return {"task": corpus.task, "labels": corpus.labels, "train_examples": len(corpus.train)}


def _version(library: str) -> str | None:
    return next((found.version for found in importlib.metadata.distributions(name=library)), None)

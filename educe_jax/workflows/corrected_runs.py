"""Corrects the model of a finished run, and writes a re-evaluated copy of that run."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from educe_jax.config.options import Options, option, pairs
from educe_jax.data import sources
from educe_jax.data.examples import Corpus
from educe_jax.errors import UserError
from educe_jax.evaluation.assessment import Assessment
from educe_jax.files import storage
from educe_jax.files.digests import digest
from educe_jax.runtime import saved
from educe_jax.runtime.predictor import Predictor
from educe_jax.training import workdir
from educe_jax.workflows import corrections, editing, owner_files, preparing, runs


@dataclasses.dataclass(frozen=True, kw_only=True)
class CorrectOptions(Options):
    run: str = option("", "The workdir of a finished run. It is left as it is.")
    concept_file: str = option("", "An edited copy of the run's concepts.yaml.")
    rename: str = option("", "New names, by id or present name: '0: oil; 5: sport'.")
    drop: str = option("", "Ids or names of the concepts to drop, comma-separated.")
    merge: str = option("", "Concepts to make one, under the first one's name: '3, 7; 4, 9, 12'.")
    ignore_words: str = option("", "Words that the model is no longer to see, comma-separated.")


class Finished(NamedTuple):
    """A finished run, with its data read again."""

    predictor: Predictor
    metrics: dict[str, Any]
    data: sources.DataOptions
    corpus: Corpus

    @classmethod
    def open(cls, run: str, given: sources.DataOptions) -> "Finished":
        """`given` are the data flags, which replace the run's own only where they are set."""
        predictor = saved.load(storage.absolute(run) / workdir.MODEL_FOLDER)
        metrics = workdir.read_record(storage.absolute(run) / workdir.METRICS_FILE)
        data, settings = _data_options(metrics, given), predictor.settings
        predictor.reader.remember(True)  # The run left these very vectors there.
        corpus = sources.load_corpus(data, settings.seed, settings.reads_photos)
        _require_same_data(predictor, corpus, metrics)
        return cls(predictor, metrics, data, corpus)


def correct(
    options: CorrectOptions, given: sources.DataOptions, target: runs.RunOptions
) -> runs.Results:
    if options.concept_file and (options.rename or options.drop or options.merge):
        raise UserError("With --concept_file, rename, drop and merge in that file, not by flags.")
    file = owner_files.read_concepts(options.concept_file) if options.concept_file else None
    with runs.claimed(target) as home:
        source = Finished.open(options.run, given)
        before, corpus = source.predictor, source.corpus
        changes = _changes(options, before).with_file(file, before)
        predictor = corrections.corrected(before, changes, corpus.train, corpus.validation)
        names = before.concept_names
        facts = {
            "dropped": [names[concept] for concept in changes.dropped],
            "renamed": {names[concept]: name for concept, name in changes.renamed.items()},
            "merged": [[names[concept] for concept in group] for group in changes.merged],
            "ignored": changes.ignored,
            "warnings": editing.checked(predictor, before) if file else [],
        }
        return write(source, predictor, facts, home, target)


def write(
    source: Finished,
    predictor: Predictor,
    correction: dict[str, Any],
    home: storage.Location,
    target: runs.RunOptions,
    tell: Callable[[str], None] = runs.logger.info,
) -> runs.Results:
    """Writes the corrected run in `home`, which the caller has claimed."""
    before, earlier, data, corpus = source
    correction = {"dropped": [], "renamed": {}, "merged": [], "ignored": ""} | correction
    was = {split: _assessed(before, corpus, split) for split in corpus.held_out()}
    correction["before"] = {split: assessment.scores for split, assessment in was.items()}
    *_, last = was
    correction["answers"] = editing.changed_answers(was[last], _assessed(predictor, corpus, last))
    run = runs.describe_run(predictor.settings, data, earlier["data_hashes"])
    kept = ["train_seconds", "best_epoch", "history"]
    kept += {"language_warnings", "languages", "scale"} & earlier.keys()
    is_same_test = data.test_file == earlier["data"].get("test_file")
    if is_same_test and not data.as_first_released and len(earlier["baselines"]) > 1:
        kept.append("baselines")
    facts = {name: earlier[name] for name in kept} | run | {"correction": correction}
    with runs.begun(storage.absolute(home), run, target) as folder:
        return runs.write_results(folder, predictor, corpus, facts, target.report, tell)


def _changes(options: CorrectOptions, model: Predictor) -> corrections.Changes:
    """Those of the flags, by id."""
    renamed = pairs(options.rename, "--rename")
    return corrections.Changes(
        {model.concept_index(concept): name for concept, name in renamed.items()},
        model.concept_indices(options.drop),
        [model.concept_indices(group) for group in options.merge.split(";") if group.strip()],
        options.ignore_words,
    )


def _assessed(predictor: Predictor, corpus: Corpus, split: str) -> Assessment:
    examples = corpus.held_out()[split]
    scored = predictor.for_validation if split == "validation" else predictor
    return Assessment(scored, examples, scored.reader.encode(examples.inputs))


def _require_same_data(predictor: Predictor, corpus: Corpus, earlier: dict[str, Any]) -> None:
    """Other rows would be split otherwise, and the model scored on some that it has learnt."""
    predictor.require_labels(corpus.labels)
    hashes = preparing.example_hashes(corpus, predictor.settings.reads_photos)
    if not hashes.keys() & earlier["data_hashes"].keys():  # A run of version 0.1.
        read = predictor.reader.encode(corpus.validation.inputs)
        hashes = {
            "validation": digest(read.ids, read.lengths, np.asarray(corpus.validation.targets))
        }
    is_same = all(earlier["data_hashes"].get(name) == value for name, value in hashes.items())
    if not is_same or len(corpus.train) != earlier["train_examples"]:
        raise UserError(
            "The data has changed since the run was trained. Point the data flags at the files "
            "as they were, or train anew."
        )


def _data_options(metrics: dict[str, Any], given: sources.DataOptions) -> sources.DataOptions:
    unset = dataclasses.asdict(sources.DataOptions())
    changed = {k: v for k, v in dataclasses.asdict(given).items() if v != unset[k]}
    return sources.DataOptions(**metrics["data"] | changed).under_rules_of(metrics)

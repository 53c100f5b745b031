"""Corrects the model of a finished run, and writes a re-evaluated copy of that run."""

import dataclasses
from typing import Any

import numpy as np

from educe_jax.config.options import Options, option, pairs
from educe_jax.data import sources, splits
from educe_jax.data.examples import Corpus
from educe_jax.errors import UserError
from educe_jax.evaluation.assessment import Assessment
from educe_jax.files import storage
from educe_jax.files.digests import digest
from educe_jax.prediction.predictor import Predictor
from educe_jax.training import workdir
from educe_jax.workflows import corrections, preparing, runs, saved


@dataclasses.dataclass(frozen=True, kw_only=True)
class CorrectOptions(Options):
    run: str = option("", "The workdir of a finished run. It is left as it is.")
    rename: str = option("", "New names, by id or present name: '0: oil; 5: sport'.")
    drop: str = option("", "Ids or names of the concepts to drop, comma-separated.")
    merge: str = option("", "Concepts to make one, under the first one's name: '3, 7; 4, 9, 12'.")
    ignore_words: str = option("", "Words that the model is no longer to see, comma-separated.")


def correct(
    options: CorrectOptions, given: sources.DataOptions, target: runs.RunOptions
) -> runs.Results:
    """`given` are the data flags, which replace the run's own only where they are set."""
    source = storage.absolute(options.run)
    before = saved.load(source / workdir.MODEL_FOLDER)
    earlier = workdir.read_record(source / workdir.METRICS_FILE)
    renames = pairs(options.rename, "--rename").items()
    names = {before.concept_index(concept): name for concept, name in renames}
    dropped = before.concept_indices(options.drop)
    groups = [before.concept_indices(one) for one in options.merge.split(";") if one.strip()]
    predictor = corrections.rename(before, dict(names.items()))
    predictor = corrections.regroup(predictor, dropped, groups) if dropped or groups else predictor
    data, was = _data_options(earlier["data"], given), before.concept_names
    is_old = earlier.get("as_first_released", True)
    with runs.claimed(target) as home, splits.as_first_released(is_old):
        corpus = sources.load_corpus(data, before.settings.seed, before.settings.reads_photos)
        _require_same_data(before, corpus, earlier)
        if options.ignore_words:
            predictor = corrections.ignore(predictor, options.ignore_words)
        if dropped or groups or options.ignore_words:
            predictor = corrections.refit(predictor, corpus.train, corpus.validation)
        correction = {
            "dropped": [was[concept] for concept in dropped],
            "renamed": {was[concept]: name for concept, name in names.items()},
            "merged": [[was[concept] for concept in group] for group in groups],
            "ignored": options.ignore_words,
            "before": _scores(before, corpus),
        }
        run = runs.describe_run(predictor.settings, data, earlier["data_hashes"])
        kept = ["train_seconds", "best_epoch", "history"]
        kept += {"language_warnings"} & earlier.keys()
        is_same_test = data.test_file == earlier["data"].get("test_file")
        kept += ["baselines"] * (not is_old and is_same_test and len(earlier["baselines"]) > 1)
        facts = {name: earlier[name] for name in kept} | run | {"correction": correction}
        with runs.begun(home, run, target) as folder:
            return runs.write_results(folder, predictor, corpus, facts, target.report)


def _scores(predictor: Predictor, corpus: Corpus) -> dict[str, dict[str, float]]:
    scores = {}
    for split, examples in corpus.held_out().items():
        scored = predictor.for_validation if split == "validation" else predictor
        scores[split] = Assessment(scored, examples, scored.reader.encode(examples.inputs)).scores
    return scores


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


def _data_options(recorded: dict[str, Any], given: sources.DataOptions) -> sources.DataOptions:
    unset = dataclasses.asdict(sources.DataOptions())
    changed = {k: v for k, v in dataclasses.asdict(given).items() if v != unset[k]}
    return sources.DataOptions(**recorded | changed)

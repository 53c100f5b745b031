"""Trains and scores rationales for similar-question retrieval, through the common loop."""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from etils import epath
from jaxtyping import Bool, Int

from educe_jax.config import defaults, kinds
from educe_jax.config.models.rationales import RationaleConfig
from educe_jax.config.options import resolved
from educe_jax.config.settings import Settings
from educe_jax.data.published import askubuntu
from educe_jax.data.published.askubuntu import Query, Questions
from educe_jax.data.sources import DataOptions
from educe_jax.errors import UserError
from educe_jax.evaluation.faithfulness import random_excerpts
from educe_jax.evaluation.ranking import ranking_scores
from educe_jax.features.batches import training_batches
from educe_jax.features.words.reader import WordReader
from educe_jax.files import storage
from educe_jax.models.interface import Schedule
from educe_jax.models.rationales.retrieval import Retrieval
from educe_jax.networks import inference
from educe_jax.runtime.decisions import Decision, Params
from educe_jax.runtime.encoded import Encoded
from educe_jax.runtime.explanations import selected_ranges
from educe_jax.runtime.reader import excerpts
from educe_jax.tasks import TASKS
from educe_jax.training import hosts, loop, step, workdir
from educe_jax.training.checkpoints import Progress
from educe_jax.workflows import runs


class Prepared(NamedTuple):
    questions: Questions
    settings: Settings
    reader: WordReader
    train: Encoded
    members: Int[np.ndarray, "pairs questions"]  # Rows of `train`: query, similar, random ones.
    hashes: dict[str, str]


def train(
    data: DataOptions, settings: Settings, options: runs.RunOptions, negatives: int
) -> dict[str, Any]:
    """A whole run in a workdir. Returns its metrics on the leading process."""
    with runs.claimed(options) as home:
        data, _ = runs.as_begun(home, data, options)
        questions = askubuntu.load(resolved(data.data_dir))
        prepared = prepare(questions, settings, negatives, data.as_first_released)
        run = runs.describe_run(prepared.settings, data, prepared.hashes)
        with runs.begun(home, run, options) as folder:
            with runs.following(folder, options) as hooks:
                params, progress = fit(prepared, hooks)
            facts = {"negatives": negatives, **runs.training_facts(progress), **run}
            return hosts.last_on_leader(lambda: _write(folder, prepared, params, facts)) or {}


def _write(
    folder: epath.Path, prepared: Prepared, params: Params, facts: dict[str, Any]
) -> dict[str, Any]:
    validation = Split(prepared, prepared.questions.validation)
    test = Split(prepared, prepared.questions.test)
    with storage.atomic_file(folder / workdir.RATIONALES_FILE) as file:
        file.writelines(json.dumps(record) + "\n" for record in test.rationales(params))
    metrics = {"validation": validation.metrics(params), "test": test.metrics(params)} | facts
    workdir.finish(folder, metrics)
    return metrics


def prepare(
    questions: Questions, settings: Settings, negatives: int, as_first_released: bool = False
) -> Prepared:
    if kinds.kind_of(settings).config is not RationaleConfig:
        raise UserError("Retrieval needs --model=rationale. Use --flagfile=askubuntu.flags.")
    if settings.rate_over == "set":
        raise UserError("Retrieval needs words from every question, and so --rate_over=text.")
    kinds.warn_of_ignored(settings)
    rng = np.random.default_rng(settings.seed)
    groups = [
        [query.id, similar, *np.resize(rng.permutation(query.random), negatives)]
        for query in questions.train
        for similar in query.similar
        if query.random
    ]
    if not groups:
        raise UserError("No training query has both a similar and a random question.")
    ids, members = np.unique(groups, return_inverse=True)
    members = members.reshape(len(groups), -1)
    settings = dataclasses.replace(settings, tune_vectors=False)  # There are no labels to tune to.
    texts = [_text(questions, name) for name in ids]
    reader, train, settings, _, hashes = WordReader.for_texts(
        texts, members, settings, as_first_released=as_first_released
    )
    settings = kinds.resolve(settings, defaults.Shape.of(train.lengths[members[:, 0]], labels=0))
    return Prepared(questions, settings, cast(WordReader, reader), train, members, hashes)


def fit(prepared: Prepared, hooks: loop.Hooks) -> tuple[Params, Progress]:
    settings, members = prepared.settings, prepared.members
    batches = training_batches(prepared.train, np.zeros((len(members), 1)), settings)
    batches = dataclasses.replace(batches, members=members)
    schedule = Schedule(batches.steps_per_epoch, resolved(settings.epochs))
    model, optimizer = _model(settings, schedule), step.make_optimizer(settings, schedule)
    dimension = prepared.train.table.shape[1]
    state = step.initial_state(model, optimizer, settings.seed, dimension, np.zeros(0))
    split = Split(prepared, prepared.questions.validation)

    def validate(params: Params) -> dict[str, float]:
        decision = split.select(params)
        score = split.rank(decision.logits)["map"]
        return {"map": score, "selected_fraction": float(_mask(decision).mean()), "score": score}

    return loop.train(model, optimizer, state, batches, settings, validate, hooks)


class Split:
    """The questions of some queries, and the ways to rank their candidates."""

    def __init__(self, prepared: Prepared, queries: Sequence[Query]) -> None:
        self.prepared, self.queries = prepared, queries
        self.ids = sorted({name for query in queries for name in (query.id, *query.candidates)})
        self.texts = [_text(prepared.questions, name) for name in self.ids]
        self.encoded = prepared.reader.encode(self.texts)

    def select(self, params: Params) -> Decision:
        return inference.decide(_model(self.prepared.settings), params, self.encoded)

    def rank(self, vectors: np.ndarray) -> dict[str, float]:
        vector_of = dict(zip(self.ids, vectors, strict=True))
        cosines = [[vector_of[q.id] @ vector_of[c] for c in q.candidates] for q in self.queries]
        return ranking_scores(self.queries, cosines)

    def metrics(self, params: Params) -> dict[str, Any]:
        """The rationales beside BM25, and beside other words given to the same encoder."""
        questions, settings, reader = self.prepared[:3]
        selected = _mask(decision := self.select(params))
        random = random_excerpts(self.encoded, selected, np.random.default_rng(0))
        inputs = {
            "random": self.encoded.keep(random),
            "title": reader.encode([questions.titles[name] for name in self.ids]),
            "body": reader.encode([questions.bodies[name] for name in self.ids]),
            "full_text": self.encoded,
        }
        reads_all = _model(
            dataclasses.replace(
                settings, selection_rate=1, sparsity_weight=None, coherence_weight=0
            )
        )
        others = {
            name: self.rank(inference.decide(reads_all, params, encoded).logits)
            | {"selected_fraction": len(encoded.ids) / len(selected)}
            for name, encoded in inputs.items()
        }
        return {
            "rationale": self.rank(decision.logits) | {"selected_fraction": float(selected.mean())},
            **others,
            "bm25": ranking_scores(self.queries, [query.bm25 for query in self.queries]),
        }

    def rationales(self, params: Params) -> list[dict[str, Any]]:
        spans = self.prepared.reader.spans(self.texts)
        ranges = selected_ranges(spans, self.encoded, _mask(self.select(params)))
        return [
            {"id": name, "text": text, "spans": excerpts(text, selected)}
            for name, text, selected in zip(self.ids, self.texts, ranges, strict=True)
        ]


def _model(settings: Settings, schedule: Schedule | None = None) -> Retrieval:
    return Retrieval(RationaleConfig.of(settings), TASKS["regression"], 0, schedule or Schedule())


def _mask(decision: Decision) -> Bool[np.ndarray, " words"]:
    assert decision.selected is not None
    return decision.selected


def _text(questions: Questions, name: str) -> str:
    return f"{questions.titles[name]} {questions.bodies[name]}".strip()

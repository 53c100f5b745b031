"""Trains the sentence encoder's top layers for the leanings, from the labels of whole texts.

The lower layers' states are computed once. A text's clauses stand end to end in one row of a batch,
and each piece attends to its own clause only, so a clause is still read alone.
"""

import dataclasses
import functools
import logging
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import traverse_util
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from educe_jax.config.models.prototypes import PrototypeConfig
from educe_jax.data import splits
from educe_jax.features.batches import Batches
from educe_jax.features.sentences.encoder import SentenceEncoder
from educe_jax.models.encoders import bert
from educe_jax.models.interface import Batch, Metrics, Scalar, Schedule, State
from educe_jax.prototypes import leanings
from educe_jax.prototypes.leanings import Learner, Rows
from educe_jax.runtime.decisions import Params
from educe_jax.runtime.encoded import Encoded
from educe_jax.runtime.encoder.model import Spec
from educe_jax.runtime.prototypes import maths
from educe_jax.runtime.prototypes.reader import ClauseReader, Clauses
from educe_jax.runtime.prototypes.sides import Sides
from educe_jax.training import loop, step
from educe_jax.training.checkpoints import Checkpoints, Progress
from educe_jax.training.prepared import Prepared

logger = logging.getLogger(__name__)


class Tuned(NamedTuple):
    prepared: Prepared  # With the tuned reader, and the clauses as it reads them.
    seen: Int[np.ndarray, " texts"]  # The keys of the texts that the layers learnt from.
    progress: Progress


class _Pieces(NamedTuple):
    """A batch's id is 1 more than a piece's row in the first three."""

    states: Float[Any, "pieces hidden"]
    row: Int[Any, " pieces"]  # Of the piece's clause, in `frozen`.
    position: Int[Any, " pieces"]  # In its clause.
    frozen: Float[Any, "rows dimension"]
    centre: Float[Any, " dimension"]
    relative_bias: Float[Any, "buckets heads"] | None


@dataclasses.dataclass(frozen=True)
class _Objective:
    sides: Sides
    spec: Spec
    unpooled: int
    clauses: int  # The most in a text.
    settled_after = 0.0

    def loss(
        self, params: Params, state: State, batch: Batch, keys: PRNGKeyArray, _: Array
    ) -> tuple[Scalar, tuple[State, Metrics]]:
        """The leanings' loss, plus anchor * the mean over clauses of 1 - cos(tuned, frozen)."""
        table: Any = batch.words.table
        vectors, rows = self.vectors(params["layers"], table, batch.words.ids)
        count = (rows > 0).sum(1).clip(1)
        pooled = vectors.sum(1) / jnp.sqrt(count)[:, None]
        scores = pooled @ params["head"]["vector"] + params["head"]["bias"]
        if self.sides.are_scales:
            losses = ((scores - batch.targets) ** 2).sum(-1) / 2
        else:
            losses = jax.vmap(maths.squared_hinge)(scores, batch.targets)
        drift = batch.mean(1 - (vectors * table.frozen[rows]).sum((1, 2)) / count)
        return batch.mean(losses) + PrototypeConfig.anchor * drift, (state, {"drift": drift})

    def vectors(
        self, layers: Params, table: _Pieces, ids: Int[Array, "batch pieces"]
    ) -> tuple[Float[Array, "batch clauses dimension"], Int[Array, "batch clauses"]]:
        """Each clause's centred unit vector, and its row. Both are zero past a text's end."""
        row, position = table.row[ids - 1] * (ids > 0), table.position[ids - 1]
        states, bias = table.states[ids - 1].astype(jnp.float32), table.relative_bias
        for name in sorted(layers, key=int):
            states = bert.Layer(self.spec.heads, self.spec.epsilon).apply(
                {"params": layers[name]},
                states,
                row[:, :, None] == row[:, None, :],
                bert.position_bias(bias, ids.shape[1]),
            )
        number = jnp.cumsum(position == 0, axis=1) * (ids > 0)
        owns = number[:, None, :] == jnp.arange(1, self.clauses + 1)[:, None]
        rows = (owns * row[:, None, :]).max(-1)
        pooled = self._pool(states, owns, position)[..., : len(table.centre)]
        pooled = _unit(pooled) if self.spec.normalise else pooled
        return _unit(pooled - table.centre) * (rows > 0)[..., None], rows

    def _pool(
        self,
        states: bert.States,
        owns: Bool[Array, "batch clauses pieces"],
        position: Int[Array, "batch pieces"],
    ) -> Float[Array, "batch clauses hidden"]:
        if self.spec.pooling == "max":
            pooled = owns & (position >= self.unpooled)[:, None]
            return jax.vmap(bert.pool, (None, 1, None), 1)(states, pooled, "max")
        counts = position == 0 if self.spec.pooling == "cls" else position >= self.unpooled
        shares = (owns & counts[:, None]).astype(jnp.float32)
        return (shares / shares.sum(-1, keepdims=True).clip(1)) @ states


def learner_of(prepared: Prepared, sides: Sides) -> Learner:
    corpus, settings, _, train, held = prepared[:5]
    return Learner(sides, settings, Rows(corpus.train, train), Rows(corpus.validation, held))


def tune(prepared: Prepared, sides: Sides, hooks: loop.Hooks) -> Tuned:
    """Some training texts are left out, for the steps that need leanings as unsure as new ones."""
    corpus, settings, reader, clauses = prepared[:4]
    count = max(PrototypeConfig.folds, len(clauses) // PrototypeConfig.unseen_texts)
    fold = splits.folds_of_examples(corpus.train, count, settings.seed)
    rows = np.flatnonzero((fold > 0) | (not fold.any()))
    seen = dataclasses.replace(corpus, train=corpus.train.take(rows))
    logger.info("Tuning the encoder's top layers on %s of the texts.", f"{len(rows):,}")
    held = _with_lower(reader.encoder, prepared.validation, settings.tune_layers)
    layers, progress = _train(
        prepared._replace(corpus=seen, train=clauses.take(rows), validation=held), sides, hooks
    )
    tuned_reader = dataclasses.replace(reader, encoder=_with_layers(reader, layers, remember=True))
    train, held = (_read_again(reader, tuned_reader.encoder, rows) for rows in (clauses, held))
    tuned = prepared._replace(reader=tuned_reader, train=train, validation=held)
    return Tuned(tuned, leanings.keys_of(seen.train.inputs), progress)


def _train(prepared: Prepared, sides: Sides, hooks: loop.Hooks) -> tuple[Params, Progress]:
    corpus, settings, reader, clauses, held = prepared[:5]
    model, learner, count = reader.encoder.model, learner_of(prepared, sides), len(corpus.train)
    values, weights = learner.targets
    # Under a random head, the first steps would undo what the layers know.
    first = learner.on_training_rows()
    tensors = traverse_util.unflatten_dict(model.tensors, sep="/")
    top = map(str, range(model.spec.layers - settings.tune_layers, model.spec.layers))
    layers = {name: tensors[name] for name in top}
    if hooks.checkpoints and (kept := _layers_under_another_head(hooks.checkpoints, sides)):
        layers, checkpoints = kept, dataclasses.replace(hooks.checkpoints, may_discard=True)
        hooks = dataclasses.replace(hooks, checkpoints=checkpoints)
    params = {"head": {"vector": first.vector, "bias": first.bias}, "layers": layers}
    texts = _as_pieces(reader, clauses)
    is_first = texts.table.position[texts.ids - 1] == 0
    most = np.bincount(texts.text_of_word()[is_first], minlength=1).max()
    objective = _Objective(sides, model.spec, reader.encoder.unpooled, max(int(most), 1))
    size = PrototypeConfig.tuning_batch
    batches = Batches(texts, values[:count], weights[:count], size, 1, settings.seed)
    settings = dataclasses.replace(
        settings, epochs=settings.tune_epochs, learning_rate=settings.tune_learning_rate
    )
    optimizer = step.make_optimizer(
        settings, Schedule(batches.steps_per_epoch, settings.tune_epochs)
    )
    state = step.state_of(jax.tree.map(np.float32, params), {}, optimizer)
    validate = functools.partial(_validate, sides, reader, held, values[count:])
    best, progress = loop.train(objective, optimizer, state, batches, settings, validate, hooks)
    return best["layers"], progress


def _layers_under_another_head(checkpoints: Checkpoints, sides: Sides) -> Params | None:
    """A run of format 3 took two subjects for a scale. Only its layers are of use."""
    if checkpoints.may_discard or not (loaded := checkpoints.load()):
        return None
    params = traverse_util.unflatten_dict(loaded[0], sep="-")["0"]["params"]
    return None if len(params["head"]["bias"]) == sides.axes else params["layers"]


def _as_pieces(reader: ClauseReader, clauses: Clauses) -> Any:
    """Texts whose "words" are the pieces of their readable clauses."""
    sizes = np.array(list(map(len, reader.encoder.pieces_of(clauses.texts[1:]))))
    row = np.repeat(np.arange(1, len(sizes) + 1, dtype=np.int32), sizes)
    by_clause = Encoded(
        row, np.arange(1, len(row) + 1, dtype=np.int32), np.r_[0, sizes], np.r_[0, sizes] < 0
    )
    position = (np.arange(len(row)) - by_clause.offsets[row]).astype(np.int32)
    bias = reader.encoder.model.tensors.get("relative_bias")
    table: Any = _Pieces(clauses.lower, row, position, clauses.table, reader.centre, bias)
    pieces = by_clause.take(clauses.ids)
    lengths = np.bincount(clauses.text_of_word(), pieces.lengths, len(clauses)).astype(int)
    return Encoded(table, pieces.ids, lengths, clauses.cut).shortened(PrototypeConfig.tuned_pieces)


def _validate(
    sides: Sides, reader: ClauseReader, held: Any, values: np.ndarray, params: Params
) -> dict[str, float]:
    tuned = _with_layers(reader, params["layers"]).tuned_vectors(held.texts[1:], held.lower)
    vectors, _ = leanings.pooled(dataclasses.replace(held, tuned=reader.table_of(tuned)))
    head = params["head"]
    return leanings.figures_of(sides, vectors @ head["vector"] + head["bias"], values)


def _with_lower(encoder: SentenceEncoder, clauses: Any, layers: int) -> Clauses:
    _, lower = encoder.ready_to_tune(clauses.texts[1:], layers)
    return dataclasses.replace(clauses, lower=lower)


def _with_layers(reader: ClauseReader, layers: Params, remember: bool = False) -> SentenceEncoder:
    tensors = traverse_util.flatten_dict(layers, sep="/")
    model = reader.encoder.model.with_tuned(tuple(sorted(map(int, layers))), tensors)
    return SentenceEncoder(model, reader.encoder.precision, remember)


def _read_again(reader: ClauseReader, tuned: Any, clauses: Clauses) -> Clauses:
    """Adds the tuned vectors, and caches them, since the run's last steps read these texts too."""
    texts = clauses.texts[1:]
    vectors = tuned.tuned_vectors(texts, clauses.lower)
    tuned.store(texts, np.hstack([reader.encoder.encode(texts), vectors]))
    return dataclasses.replace(clauses, tuned=reader.table_of(vectors), lower=None)


def _unit(vectors: Float[Array, "*rows dimension"]) -> Float[Array, "*rows dimension"]:
    return vectors * jax.lax.rsqrt((vectors**2).sum(-1, keepdims=True) + 1e-12)

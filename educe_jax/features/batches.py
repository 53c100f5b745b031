"""Training batches: a few lengths, so few compilations, in an order fixed by seed and epoch."""

import dataclasses
import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from educe_jax.config.options import resolved
from educe_jax.config.settings import Settings
from educe_jax.data.examples import Targets, Weights, example_weights
from educe_jax.runtime.encoded import Encoded

MAX_BUCKETS = 3
# A further batch shape is worth its compilation only if it saves this many padded words an epoch.
_WORDS_PER_BUCKET = 120_000


class Dispatch(NamedTuple):
    """The batches of several steps, all of one shape."""

    ids: Int[np.ndarray, "steps batch *texts words"]
    lengths: Int[np.ndarray, "steps batch *texts"]
    targets: Float[np.ndarray, "steps batch labels"]
    weights: Float[np.ndarray, "steps batch"]
    examples: Int[np.ndarray, "steps batch"]  # Index in the training set; -1 fills a batch.


class Bucket(NamedTuple):
    width: int
    examples: Int[np.ndarray, " examples"]
    dispatches: int
    steps: int  # In each dispatch.


@dataclasses.dataclass(frozen=True, eq=False)
class Batches:
    """A training set. `members` gives each example's texts, where it has several (retrieval)."""

    encoded: Encoded
    targets: Float[np.ndarray, "examples labels"]
    weights: Float[np.ndarray, " examples"]
    batch_size: int
    steps_per_dispatch: int
    seed: int
    word_dropout: float = 0.0
    members: Int[np.ndarray, "examples texts"] | None = None

    @functools.cached_property
    def buckets(self) -> list[Bucket]:
        lengths = self.encoded.lengths
        if self.members is not None:
            lengths = lengths[self.members].max(axis=1)
        widths = bucket_widths(lengths)
        bucket_of = np.searchsorted(widths, lengths)
        return [
            self._bucket(width, np.flatnonzero(bucket_of == i)) for i, width in enumerate(widths)
        ]

    @property
    def steps_per_epoch(self) -> int:
        return sum(bucket.dispatches * bucket.steps for bucket in self.buckets)

    @property
    def dispatches_per_epoch(self) -> int:
        return sum(bucket.dispatches for bucket in self.buckets)

    def epoch(self, epoch: int, devices: int = 1, skip: int = 0) -> Iterator[Dispatch]:
        """Every example once, in batches filled up to a multiple of `devices`."""
        rng = np.random.default_rng([self.seed, epoch])
        plan = [
            (examples, b.width) for b in self.buckets for examples in self._deal(b, devices, rng)
        ]
        for position, index in list(enumerate(rng.permutation(len(plan))))[skip:]:
            examples, width = plan[index]
            own_rng = np.random.default_rng([self.seed, epoch, position, 1])
            yield self._dispatch(examples, width, own_rng)

    def samples(self, devices: int) -> list[Dispatch]:
        """A dispatch of each shape."""
        rng = np.random.default_rng(0)
        return [self._dispatch(self._deal(b, devices, rng)[0], b.width, rng) for b in self.buckets]

    def _deal(
        self, bucket: Bucket, devices: int, rng: np.random.Generator
    ) -> Int[np.ndarray, "dispatches steps batch"]:
        """Deals the examples out like cards, so that every step has nearly a full batch."""
        size = math.ceil(self.batch_size / devices) * devices
        slots = np.full(size * bucket.dispatches * bucket.steps, -1, np.int32)
        slots[: len(bucket.examples)] = rng.permutation(bucket.examples)
        return slots.reshape(size, -1).T.reshape(bucket.dispatches, bucket.steps, size)

    def _bucket(self, width: int, examples: np.ndarray) -> Bucket:
        steps = math.ceil(len(examples) / self.batch_size)
        dispatches = math.ceil(steps / self.steps_per_dispatch)
        return Bucket(width, examples, dispatches, math.ceil(steps / dispatches))

    def _dispatch(self, examples: np.ndarray, width: int, rng: np.random.Generator) -> Dispatch:
        real = examples >= 0
        rows = (
            examples
            if self.members is None
            else np.where(real[..., None], self.members[examples], -1)
        )
        ids, lengths = self.encoded.padded(rows, width)
        if self.word_dropout:
            ids[real] *= rng.random(ids[real].shape, np.float32) >= self.word_dropout
        # Losses are means over the filled batch, which must not depend on the filling.
        weights = real * self.weights[examples] * (examples.shape[1] / self.batch_size)
        targets = self.targets[examples].astype(np.float32)
        return Dispatch(ids, lengths, targets, weights.astype(np.float32), examples)


def training_batches(
    encoded: Encoded, targets: Targets, settings: Settings, given: Weights | None = None
) -> Batches:
    weights = example_weights(targets, settings.balance_classes, given)
    sizes = resolved(settings.batch_size), settings.steps_per_dispatch
    return Batches(encoded, targets, weights, *sizes, settings.seed, settings.word_dropout)


def bucket_widths(lengths: Int[np.ndarray, " examples"]) -> list[int]:
    """The multiples of 4 that leave the least padding, by dynamic programming."""
    widths, counts = np.unique(np.maximum(-(-lengths // 4), 1) * 4, return_counts=True)
    below = np.cumsum(counts)
    # cost[i] is the padded size of all texts up to widths[i], in the buckets plans[i].
    cost, plans = below * widths, [[int(width)] for width in widths]
    for _ in range(MAX_BUCKETS - 1):
        for last in reversed(range(1, len(widths))):
            split = cost[:last] + (below[last] - below[:last]) * widths[last] + _WORDS_PER_BUCKET
            if split.min() < cost[last]:
                cost[last], plans[last] = split.min(), [*plans[split.argmin()], int(widths[last])]
    return plans[-1]

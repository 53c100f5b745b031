"""The prototype model's settings and constants. `educe_jax.prototypes` has the model itself."""

import dataclasses
from typing import ClassVar

from educe_jax.config.models.base import Config
from educe_jax.config.settings import PROTOTYPE_ABLATIONS

_OF_BATCHES = {"epochs", "batch_size", "learning_rate", "steps_per_dispatch"}
_OF_TUNING = {
    *("tune_epochs", "tune_learning_rate", "patience", "head_learning_rate", "cosine_decay"),
    *("weight_decay", "clip_norm"),
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class PrototypeConfig(Config):
    """The constants were chosen on the validation rows of the sets in docs/results.md."""

    concepts: int | None
    seed_concepts: str
    concept_file: str | None
    topic_weight: float
    min_effect: float
    ablation: str
    tune_layers: int
    tune_epochs: int
    tune_learning_rate: float

    # Tuning
    tuning_batch: ClassVar[int] = 32
    tuned_pieces: ClassVar[int] = 256  # It learns from so many at the start of a text.
    anchor: ClassVar[float] = 0.1  # The weight of the penalty for leaving the frozen vector.
    unseen_texts: ClassVar[int] = 1_000  # About so many are kept from it, or a fifth if fewer.
    # Leanings
    folds: ClassVar[int] = 5
    ridge_of_subjects: ClassVar[float] = 1.0  # 1 / C of an SVM.
    ridge_of_tone: ClassVar[float] = 4.0  # On scales and for several labels, which are noisier.
    rarity_power: ClassVar[float] = 0.3  # Of several labels, a rare one counts for more.
    enough_term_uses: ClassVar[int] = 80_000
    rival_weight: ClassVar[float] = 0.5  # See `parameters.Topics`, also for the next.
    leaning_weight: ClassVar[float] = 100.0  # So large that the leaning alone chooses the side.
    # Discovery
    sampled_excerpts: ClassVar[int] = 20_000
    fewest_texts: ClassVar[int] = 3  # Must use a word of a name, and more in a large sample.
    most_nouns: ClassVar[int] = 400
    least_coherence: ClassVar[float] = 0.1  # The mean cosine among the excerpts of a noun.
    coherence_of_subjects: ClassVar[float] = 0.04
    least_information: ClassVar[float] = 0.25  # In nats, that a noun must give about a subject.
    word_weight: ClassVar[float] = 0.8  # Of a noun's own vector, beside its neighbours'.
    link_cosine: ClassVar[float] = 0.32  # Nouns as alike as this, on average, are one topic.
    link_cosine_of_subjects: ClassVar[float] = 0.42
    verdict_cosine: ClassVar[float] = 0.42  # With a stock verdict.
    least_share: ClassVar[float] = 0.01  # Of the excerpts must belong to a topic.
    least_purity: ClassVar[float] = (
        0.27  # By this share, more of those must hold its name than others.
    )
    least_side_share: ClassVar[float] = 0.15
    examples: ClassVar[int] = 12
    shrinkage: ClassVar[float] = 6.0  # Of the covariance within topics, towards the identity.
    # Topics
    named_cosine: ClassVar[float] = 0.24  # `Space.floor` lies between this
    lowest_cosine: ClassVar[float] = 0.17  # and this.
    handicap: ClassVar[float] = 0.45  # Over a topic's number of examples, if it has few.
    covered_cosine: ClassVar[float] = 0.35  # A cluster as near as this to a topic gives way to it.
    overlap_cosine: ClassVar[float] = 0.7  # An owner's topics as alike as this get a warning.
    # Corrections
    paraphrase_cosine: ClassVar[float] = 0.85  # An excerpt as near as this to one is corrected too.
    correction_weight: ClassVar[float] = 0.5  # Of an example's, for the topic.
    lesson_weight: ClassVar[float] = 8.0  # Of a training text's, for the leaning.
    lesson_weight_on_scales: ClassVar[float] = 3.0  # There a side does not say how strong it is.
    # The output: the precisions of the priors.
    ridge_of_gains: ClassVar[float] = 30.0
    ridge_of_spill: ClassVar[float] = 10.0
    ridge_of_base: ClassVar[float] = 3.0  # Among subjects, whose leanings know the prior already.
    weak_ridge: ClassVar[float] = 0.1

    @classmethod
    def term_caution(cls, uses: int, are_subjects: bool) -> float:
        """The factor on the ridge of the terms. From little text, the vectors generalise better."""
        return min(max(cls.enough_term_uses / max(uses, 1), 1), 8) if are_subjects else 1

    def idle(self) -> set[str]:
        idle = _OF_BATCHES if self.tune_layers else _OF_BATCHES | _OF_TUNING
        return idle if self.ablation in ("none", *PROTOTYPE_ABLATIONS) else idle | {"ablation"}

    def has(self, step: str) -> bool:
        """Whether a step runs, or is left out by `--ablation=no_STEP`."""
        assert f"no_{step}" in PROTOTYPE_ABLATIONS
        return self.ablation != f"no_{step}"

    def most_terms(self, labels: int) -> int:
        """The solver keeps a dozen copies of the weights, which bounds their number."""
        return min(2_000_000 // labels, 200_000) * self.has("words")

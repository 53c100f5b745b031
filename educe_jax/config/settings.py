"""Every setting of a model and its training. Flags, the Python API and saved models use these."""

import dataclasses

from educe_jax.config.options import Options, option
from educe_jax.errors import UserError

MAX_CONCEPTS = 512
MAX_WORDS = 16_384
SKIPGRAM = "skipgram"  # As --vectors: learn them from the training texts.
PROTOTYPE_ABLATIONS = (
    *("no_clauses", "no_passages", "no_words", "no_order", "no_folds", "no_refit"),
    *("no_view", "no_merging", "no_background", "no_floors", "no_strength"),
)
# The settings of the shared loop and what follows it, which apply to every kind of model.
TRAINING_SETTINGS = (
    *("epochs", "patience", "batch_size", "learning_rate", "head_learning_rate", "cosine_decay"),
    *("weight_decay", "clip_norm", "balance_classes", "steps_per_dispatch", "precision"),
    *("calibrate", "target_accuracy"),
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings(Options):
    """A setting left at None is chosen from the training data by `kinds.resolve`."""

    model: str = option(
        "educe",
        "prototypes (concepts to read); educe (the paper's); baseline; or a rationale model.",
        choices=("educe", "prototypes", "baseline", "rationale", "hardkuma", "attention", "svm"),
    )
    seed: int = option(
        0, "Seed of the weights, the batches and all sampling.", low=0, high=2**31 - 1
    )

    # Input
    vectors: str | None = option(
        None,
        "A Hugging Face model's name or folder; or, but for prototypes, a file of word vectors, "
        "or skipgram to learn them from the training texts. "
        "Unset: all-MiniLM-L6-v2, or for prototypes e5-small-v2; or else a multilingual one.",
    )
    tune_vectors: bool = option(
        True, "Append to each word's vector its score for each label, from a linear model."
    )
    vector_scale: float | None = option(
        None, "Shrinks the pretrained vectors beside those scores.", low=0.01, high=1
    )
    backbone: str | None = option(None, "Read photos, through this pretrained network.")
    max_words: int | None = option(
        None, "Texts are cut after this many words.", low=1, high=MAX_WORDS
    )
    ignore_words: str = option("", "Words that the model never sees, separated by commas.")
    normalise_text: bool | None = option(
        None, "Read through HTML, entities, soft hyphens and the like. Unset: on."
    )
    # A run takes these two from its data, whose flags they are, for the model to remember.
    text_column: str | None = option(
        None, "The columns of a table that make up a text, separated by commas.", is_flag=False
    )
    quoted_replies: str | None = option(
        None,
        "Whether to read the earlier messages that a reply quotes. Unset: keep.",
        choices=("keep", "drop"),
        is_flag=False,
    )

    # Encoder
    encoder: str | None = option(
        None,
        "What reads the text. Unset: convolution; for the baseline, lstm. "
        "context only resumes a run that an earlier release began.",
        choices=("convolution", "lstm", "rcnn", "none", "context"),
    )
    hidden_size: int = option(32, "Size of the encoder's state, per direction.", low=1, high=4096)

    # EDUCE
    concepts: int | None = option(
        None,
        "Number of concepts; for prototypes, the most named ones. Unset: chosen from the data.",
        low=1,
        high=MAX_CONCEPTS,
    )
    min_excerpt: int | None = option(None, "Words in the shortest excerpt.", low=1, high=64)
    max_excerpt: int | None = option(None, "Words in the longest excerpt.", low=1, high=64)
    intercept: bool = option(True, "Give the output layer a bias, shown as `base`.")
    ablation: str = option(
        "none",
        "EDUCE: drop the concept loss, or swap it for L1. Prototypes: leave out one step.",
        choices=("none", "no_concept_loss", "l1", *PROTOTYPE_ABLATIONS),
    )
    estimator: str = option(
        "exact", "How gradients are found.", choices=("exact", "score_function")
    )
    samples: int | None = option(
        None, "Draws per text, wherever a gradient is sampled.", low=1, high=1024
    )
    reinforce_weight: float = option(0.1, "r of Equation 7.", low=0, high=1)
    concept_weight: float | None = option(None, "Lambda, the weight of the concept loss.", low=0)
    l1_weight: float = option(0.1, "Weight of the L1 ablation's penalty.", low=0)
    growth: float = option(0.1, "Share by which lambda grows each epoch.", low=0)
    growth_cap: float = option(1.5, "Lambda stops growing at this multiple; 0 for never.", low=0)
    warmup: float = option(0.25, "Share of training before penalties start.", low=0, high=1)
    ramp: float = option(
        0.25, "Share of training over which they reach full weight.", low=0, high=1
    )
    excerpt_entropy: float = option(0.1, "First weight of the entropy bonus on excerpts.", low=0)
    presence_entropy: float = option(0.0, "Weight of the entropy bonus on presence.", low=0)
    min_frequency: float | None = option(
        None,
        "Draws each concept towards being in this share of texts to 70%; 0 for no bounds.",
        low=0,
        high=1,
    )
    seed_concepts: str = option("", "Concepts given by phrases: 'name: phrase, phrase; name: ...'.")
    sample_at_test: bool = option(
        False, "Draw excerpts and presences when predicting, as the paper does."
    )
    prune: bool = option(False, "Drop the concepts that the validation loss does not need.")

    # Prototypes
    concept_file: str | None = option(
        None, "A concepts.yaml, whose topics and corrections the model starts from."
    )
    topic_weight: float = option(
        1.0, "Scales how near an excerpt must be to a topic, or else it goes to Other.", low=0
    )
    min_effect: float = option(
        0.12, "An excerpt under this share of the typical strength is no reason.", low=0, high=1
    )
    tune_layers: int = option(
        0, "How many of the sentence encoder's top layers to train for the leanings.", low=0
    )
    tune_epochs: int = option(3, "Passes over the training data for those layers.", low=1)
    tune_learning_rate: float = option(2e-4, "Adam's rate for those layers.", low=0)

    # Rationale models
    selection_rate: float | None = option(
        None,
        "Share of each text's words to select. Unset: 0.2, unless --sparsity_weight is given.",
        low=0.001,
        high=1,
    )
    rate_over: str = option(
        "text",
        "Whether each text meets the selection rate, or only the whole set of texts.",
        choices=("text", "set"),
    )
    span_length: float = option(4.0, "Least mean length of a run of selected words.", low=1)
    score_window: int = option(
        1,
        "Words over which the generator's scores are averaged, to select phrases.",
        low=1,
        high=64,
    )
    sparsity_weight: float | None = option(
        None, "Lei's l1, per word, in place of a selection rate.", low=0
    )
    coherence_weight: float = option(
        0.0, "Lei's l2, per transition, beside --sparsity_weight.", low=0
    )
    generator: str = option(
        "independent",
        "Whether a word's selection depends on earlier ones.",
        choices=("independent", "dependent"),
    )
    share_encoder: bool = option(False, "Let the predictor read with the generator's encoder.")
    cost_baseline: str = option(
        "leave_one_out",
        "What the generator's gradient subtracts from the cost.",
        choices=("none", "running_mean", "leave_one_out"),
    )
    svm_cost: float = option(1.0, "C of the SVM baseline.", low=1e-6)

    # Training
    epochs: int | None = option(None, "Passes over the training data.", low=1)
    patience: int = option(
        0, "Stop after this many epochs without a better model; 0 for never.", low=0
    )
    batch_size: int | None = option(None, "Most examples in a step, over all devices.", low=1)
    learning_rate: float = option(2e-3, "Adam's rate for the encoder.", low=0)
    head_learning_rate: float = option(1e-2, "Adam's rate for alpha, theta and delta.", low=0)
    cosine_decay: bool = option(True, "Let the learning rates fall to zero.")
    weight_decay: float = option(0.0, "Decoupled weight decay of the encoder.", low=0)
    clip_norm: float = option(0.0, "Largest gradient norm; 0 for no limit.", low=0)
    dropout: float = option(0.0, "Share of the encoder's features dropped.", low=0, high=0.9)
    word_dropout: float = option(0.0, "Share of training words blanked out.", low=0, high=0.9)
    balance_classes: bool = option(False, "Weigh examples so that each class counts equally.")
    steps_per_dispatch: int = option(8, "Most steps sent to the devices at once.", low=1)
    precision: str | None = option(
        None,
        "Of matrix products in training. Unset: float32 on a CPU, bfloat16 elsewhere.",
        choices=("float32", "bfloat16"),
    )

    # Putting a model to work
    calibrate: bool | None = option(
        None, "Make probabilities honest, on held-out rows. Unset: on for prototypes only."
    )
    target_accuracy: float | None = option(
        None, "Mark doubtful texts for review, so that the rest reach this accuracy.", low=0, high=1
    )

    @property
    def reads_photos(self) -> bool:
        return bool(self.backbone)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_excerpt and self.max_excerpt and self.min_excerpt > self.max_excerpt:
            raise UserError(
                f"--min_excerpt ({self.min_excerpt}) exceeds --max_excerpt ({self.max_excerpt})."
            )
        if self.sparsity_weight is None and self.coherence_weight:
            raise UserError(
                "--coherence_weight goes with --sparsity_weight. "
                "Beside a selection rate, use --span_length."
            )
        if self.sparsity_weight is not None and (
            self.selection_rate or self.model in ("attention", "svm")
        ):
            raise UserError(
                "--sparsity_weight is for --model=rationale or hardkuma, "
                "and excludes --selection_rate."
            )
        if self.vectors == SKIPGRAM and self.model == "prototypes":
            raise UserError("--model=prototypes needs a sentence encoder, not --vectors=skipgram.")
        if self.ablation in PROTOTYPE_ABLATIONS and self.model != "prototypes":
            raise UserError(f"--ablation={self.ablation} is for --model=prototypes.")
        if self.warmup + self.ramp > 1:
            raise UserError(f"--warmup ({self.warmup}) and --ramp ({self.ramp}) add up to over 1.")

"""What a model decides. Nothing here needs JAX, so an exported model decides the same things."""

from typing import Any, NamedTuple

from jaxtyping import Bool, Float, Int

Params = dict[str, Any]


class Concepts(NamedTuple):
    """Each concept's excerpt, as the half-open range of words from start to stop.

    >>> [words[a:b] for on, a, b, _ in zip(*concepts) if on]
    """

    present: Bool[Any, "*batch concepts"]
    start: Int[Any, "*batch concepts"]
    stop: Int[Any, "*batch concepts"]
    recognised: Bool[Any, "*batch concepts"]  # By the model's own concept classifier.

    def take(self, rows: Any) -> "Concepts":
        return Concepts(*(part[rows] for part in self))


class Reasons(NamedTuple):
    """What each clause of some texts counts for, end to end."""

    concept: Int[Any, " clauses"]  # -1 for none.
    strength: Float[Any, " clauses"]
    amount: Float[Any, " clauses"]  # What it adds to its concept's amount in its text.


class Decision(NamedTuple):
    """A model's output with its grounds. On the host, `selected` has no padding."""

    logits: Float[Any, "batch labels"]
    selected: Bool[Any, "..."] | None = None
    concepts: Concepts | None = None
    penalty: Float[Any, " batch"] | None = None  # What the selection adds to a rationale's cost.
    amounts: Any = None  # On the host, what multiplies each concept's weights. EDUCE's are 0 or 1.
    reasons: Reasons | None = None

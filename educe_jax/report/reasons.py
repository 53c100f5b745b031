"""A record's reasons in words, the same in the terminal, in notebooks and in sheets."""

import statistics

from educe_jax.report import wording
from educe_jax.runtime.explanations import Record

TOP_REASONS = 3
_QUOTED_CHARACTERS = 200


def strongest_first(record: Record) -> list[Record]:
    """The present concepts: those that speak for the answer, and then those against it."""

    def rank(concept: Record) -> tuple[bool, float]:
        support = _support(concept, record)
        return support < 0, -abs(support)

    present = [concept for concept in record.get("concepts", ()) if concept["present"]]
    return sorted(present, key=rank)


def in_words(record: Record) -> list[str]:
    """The top reasons, each with its strongest words. A rationale's are its longest spans."""
    if "spans" in record:
        longest = sorted(record["spans"], key=lambda span: -len(span["excerpt"]))
        return list(map(_quote, longest[:TOP_REASONS]))
    reasons = []
    for concept in strongest_first(record)[:TOP_REASONS]:
        despite = "Despite " if _support(concept, record) < 0 else ""
        quote = _stand_in(concept, record) or _quote(concept)
        reasons.append(f"{despite}{concept['name']}: {quote}")
    return reasons


def evidence(concept: Record, record: Record) -> str:
    """Everywhere that a present concept was found."""
    places = concept.get("excerpts", [concept])
    return _stand_in(concept, record) or " | ".join(place["excerpt"] for place in places)


def switch(concept: int, record: Record) -> str:
    """One of the `flips`: the concept's id, and the state that it would need."""
    return f"{concept} {'off' if record['concepts'][concept]['present'] else 'on'}"


def _support(concept: Record, record: Record) -> float:
    """How much a concept does for the answer, in logits. Any change of a value counts for it."""
    added, answer = concept["contribution"], record["prediction"]
    if isinstance(answer, dict):
        return max(map(abs, added.values()))
    if isinstance(answer, str):  # Classes compete, so what all of them gain does not count.
        return added[answer] - statistics.fmean(added.values())
    return max(added[label] for label in answer) if answer else -max(added.values())


def _stand_in(concept: Record, record: Record) -> str:
    """For a concept that has no words to quote."""
    if concept["id"] in record.get("forced", ()):
        return "(forced on)"
    return f"box {concept['box']}" if "box" in concept else ""


def _quote(place: Record) -> str:
    """Of a passage, only the sentence that leans most."""
    excerpt = place.get("sentence", place)["excerpt"]
    return f"“{wording.shortened(excerpt, _QUOTED_CHARACTERS)}”"

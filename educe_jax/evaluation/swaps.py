"""Swaps terms that should not matter, such as names, and sees whether the answer changes."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import regex

from educe_jax.errors import UserError
from educe_jax.runtime import comparison
from educe_jax.runtime.predictor import Predictor
from educe_jax.runtime.text.tokens import UNSPACED

MAX_SWAPS = 20_000  # For each group. Past it, a random sample of the texts is tried.

_LETTER = rf"[\w--[{UNSPACED}]]"
_SWAPS_AT_ONCE = 2_048


class Swap(NamedTuple):
    row: int
    term: str
    replacement: str


def parse_groups(listed: str) -> list[list[str]]:
    """Groups are parted by semicolons or lines, and their terms by commas."""
    entries = filter(str.strip, regex.split(r"[;\r\n]", listed))
    return [[term.strip() for term in entry.split(",") if term.strip()] for entry in entries]


def check(
    predictor: Predictor, texts: Sequence[str], groups: Sequence[Sequence[str]]
) -> list[dict[str, Any]]:
    """For each group, how often swapping one of its terms for another changes a text's answer."""
    if predictor.settings.reads_photos:
        raise UserError("This model reads photos, which have no terms to swap.")
    for group in groups or [[]]:
        if isinstance(group, str) or len({term.casefold() for term in group if term.strip()}) < 2:
            raise UserError(f"A group needs two or more terms, as in 'he, she', but is {group!r}.")
    return [_check_group(predictor, texts, list(dict.fromkeys(group))) for group in groups]


def _check_group(predictor: Predictor, texts: Sequence[str], terms: list[str]) -> dict[str, Any]:
    longest_first = sorted(range(len(terms)), key=lambda at: -len(terms[at]))
    spelt = (rf"(?P<t{at}>{_spelling(terms[at])})" for at in longest_first)
    pattern = regex.compile("|".join(spelt), regex.IGNORECASE | regex.V1)

    def term_of(match: regex.Match) -> str:
        return terms[int(str(match.lastgroup)[1:])]

    def swapped(swap: Swap) -> str:
        def replace(match: regex.Match) -> str:
            is_swapped = term_of(match) == swap.term
            return _cased(swap.replacement, match[0], swap.term) if is_swapped else match[0]

        return pattern.sub(replace, texts[swap.row])

    found = [dict.fromkeys(map(term_of, pattern.finditer(text))) for text in texts]
    holding = [row for row, in_text in enumerate(found) if in_text]
    swaps: list[Swap] = []
    for row in np.random.default_rng(0).permutation(holding).tolist():
        if len(swaps) < MAX_SWAPS:
            swaps += [Swap(row, old, new) for old in found[row] for new in terms if new != old]
    swaps.sort()
    changes: list[dict[str, Any]] = []
    for start in range(0, len(swaps), _SWAPS_AT_ONCE):
        part = swaps[start : start + _SWAPS_AT_ONCE]
        changes += _changes(predictor, texts, part, list(map(swapped, part)))
    tried = len({swap.row for swap in swaps})
    changed = len({change["row"] for change in changes})
    return {
        "terms": terms,
        "texts_with_a_term": len(holding),
        "texts_tried": tried,
        "texts_changed": changed,
        "changed_share": changed / tried if tried else None,
        "swaps": len(swaps),
        "changes": changes,
    }


def _changes(
    predictor: Predictor, texts: Sequence[str], swaps: Sequence[Swap], edited: Sequence[str]
) -> Iterator[dict[str, Any]]:
    before = predictor.decide(predictor.reader.encode([texts[swap.row] for swap in swaps]))
    after = predictor.decide(predictor.reader.encode(edited))
    old, new = predictor.predictions(before.logits), predictor.predictions(after.logits)
    for at in np.flatnonzero(comparison.differ(predictor, old, new)).tolist():
        change = swaps[at]._asdict() | {"text": texts[swaps[at].row], "swapped_text": edited[at]}
        change |= {"before": old[at], "after": new[at]}
        if before.concepts is not None and after.concepts is not None:
            was, now = before.concepts.present[at], after.concepts.present[at]
            for key, flags in (("concepts_gained", now & ~was), ("concepts_lost", was & ~now)):
                change[key] = [predictor.concept_names[c] for c in np.flatnonzero(flags)]
        yield change


def _spelling(term: str) -> str:
    """Matches the term as whole words, with any spacing and either apostrophe."""
    words = r"\s+".join(regex.escape(word) for word in term.replace("’", "'").split())
    before, after = (bool(regex.match(_LETTER, end, regex.V1)) for end in (term[0], term[-1]))
    return rf"(?<!{_LETTER})" * before + words.replace("'", "['’]") + rf"(?!{_LETTER})" * after


def _cased(replacement: str, written: str, term: str) -> str:
    """The replacement as listed, but in the case in which the text differs from the list."""
    if written == term:
        return replacement
    if written.isupper() and len(written) > 1:
        return replacement.upper()
    return replacement.lower() if written.islower() else replacement[0].upper() + replacement[1:]

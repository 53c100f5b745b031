"""Names a topic by the noun phrase that best picks out its clauses, or else by a short example.

A name is a label for people. It takes no part in the model, and no encoder takes part in it.
"""

import collections
import itertools
import math
import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from educe_jax.config.definitions import Topic
from educe_jax.features.tokens import UNSPACED
from educe_jax.prototypes.grammar import GRAMMARS, Grammar, small_words

_MOST_WORDS, _MOST_CHARACTERS = 10, 60  # Of an example that serves as a name.
_EXAMPLE_WORTH = 1.6  # An example scores this times the share of clauses that hold its words,
_ONE_SIDED = 0.3  # but on a scale at most this, since it takes only one of the sides.
_COST_OF_TWO = 1.2  # A second phrase must be worth its length.
_NOUN_USES = 0.2  # The share of its uses in which a noun phrase is plainly one.
_MOST_TILT = 0.4  # How far a phrase's share of clauses "for" may lie from its topic's.
_KEYWORDS = 10
_WORD = regex.compile(rf"[{UNSPACED}]|\p{{L}}[\w&]*(?:[-.'’]\w+)*|[^\s\w]|\w+")
_IS_UNSPACED = regex.compile(rf"[{UNSPACED}]").match
_PLAIN = regex.compile(r"\p{L}[\w ,'’?!-]+")

Phrase = tuple[str, ...]  # In lower case.


class _Use(NamedTuple):
    written: str
    is_noun: bool
    is_aside: bool  # It stands in brackets, as a byline does.


class Index:
    """Where each phrase of up to three words stands, among the clauses of some groups."""

    def __init__(self, groups: Sequence[Sequence[str]], language: str) -> None:
        self._sizes = [len(group) for group in groups]
        self._rows: list[dict[Phrase, set[int]]] = [collections.defaultdict(set) for _ in groups]
        self._uses: dict[Phrase, list[_Use]] = collections.defaultdict(list)
        grammar = GRAMMARS.get(language, Grammar(""))
        self._link = f" {grammar.links} " if grammar.links else ", "
        small = small_words(language)
        article = regex.compile(grammar.articles or ".*", regex.I)
        for rows, group in zip(self._rows, groups, strict=True):
            for row, text in enumerate(group):
                for phrase, use in dict(_uses(text, small, article)).items():
                    rows[phrase].add(row)
                    self._uses[phrase].append(use)

    def keywords(self, group: int) -> list[str]:
        return [self.spelling(phrase) for phrase in self._ranked(group)[:_KEYWORDS]]

    def names(
        self, group: int, examples: Sequence[str], is_for: Sequence[bool] | None
    ) -> list[tuple[float, str]]:
        """Candidates, the best first. A phrase scores its F1."""
        nouns = [phrase for phrase in self._ranked(group)[:60] if self._is_noun(phrase)]
        nouns = [phrase for phrase in nouns if not self._is_tilted(group, phrase, is_for)]
        nouns = [phrase for phrase in nouns if not self._is_part(group, phrase, nouns)][:8]
        found = [(self._f1(group, phrase), self.spelling(phrase)) for phrase in nouns]
        found += [
            (self._f1(group, *pair) / _COST_OF_TWO, self._link.join(map(self.spelling, pair)))
            for pair in itertools.combinations(nouns, 2)
            if not {word[:4] for word in pair[0]} & {word[:4] for word in pair[1]}
        ]
        most, shorten = (math.inf, as_name) if is_for is None else (_ONE_SIDED, as_short_name)
        typical = [(self._typicality(group, name), name) for name in map(shorten, examples) if name]
        typical.sort(key=lambda candidate: -candidate[0])
        found += [(min(_EXAMPLE_WORTH * share, most), name) for share, name in typical]
        found += [(0, keyword) for keyword in self.keywords(group)]
        return sorted(found, key=lambda candidate: -candidate[0])

    def spelling(self, phrase: Phrase) -> str:
        """With the fewest capitals that it often has, since headlines and datelines add some."""
        written = collections.Counter(use.written for use in self._uses[phrase])
        common = (form for form, count in written.items() if 5 * count >= max(written.values()))
        return min(common, key=lambda form: sum(map(str.isupper, form)))

    def _ranked(self, group: int) -> list[Phrase]:
        """Of two that are about as good, the longer says more."""
        phrases = self._rows[group]
        return sorted(phrases, key=lambda p: (-self._f1(group, p) * len(p) ** 0.25, p))

    def _f1(self, group: int, *phrases: Phrase) -> float:
        """Of the rule "a clause that holds one of these phrases belongs to this group"."""
        own = [self._rows[group][phrase] for phrase in phrases]
        hits = len(set.union(*own))
        false = sum(len(self._uses[phrase]) for phrase in phrases) - sum(map(len, own))
        return 2 * (hits - 0.5) / (hits + false + self._sizes[group])

    def _typicality(self, group: int, example: str) -> float:
        """The mean share of the group's clauses that hold each of its words of content."""
        rows, words = self._rows[group], (word.lower() for word in _WORD.findall(example))
        counts = [len(rows.get((word,), ())) for word in words if (word,) in self._uses]
        return sum(counts) / max(len(counts) * self._sizes[group], 1)

    def _is_part(self, group: int, phrase: Phrase, others: list[Phrase]) -> bool:
        """As "list" is of "wine list", if that is how it is mostly used."""
        rows = self._rows[group]
        longer = (other for other in others if set(phrase) < set(other))
        return any(2 * len(rows[other]) > len(rows[phrase]) for other in longer)

    def _is_tilted(self, group: int, phrase: Phrase, is_for: Sequence[bool] | None) -> bool:
        """As "disappointment" is, which cannot name a topic that also holds praise."""
        if is_for is None:
            return False
        own = statistics.fmean(is_for[row] for row in self._rows[group][phrase])
        return abs(own - statistics.fmean(is_for)) > _MOST_TILT

    def _is_noun(self, phrase: Phrase) -> bool:
        uses = self._uses[phrase]
        _, are_nouns, are_asides = zip(*uses, strict=True)
        return sum(are_nouns) >= _NOUN_USES * len(uses) > sum(are_asides)


def name_topics(
    topics: Sequence[Topic],
    clauses: Sequence[Sequence[str]],
    language: str,
    are_for: Sequence[Sequence[bool]] | None,
) -> list[str]:
    """Names the unnamed. Where two want the same name, the one that it fits better has it.

    On a scale, `are_for` has the side of each clause.
    """
    names = {at: topic.name for at, topic in enumerate(topics) if topic.name}
    if len(names) == len(topics):
        return list(names.values())
    index, taken = Index(clauses, language), {name.casefold() for name in names.values()}
    candidates = {
        at: index.names(at, topic.examples, are_for[at] if are_for else None)
        for at, topic in enumerate(topics)
        if not topic.name
    }
    for topic in sorted(candidates, key=lambda at: -max(candidates[at], default=(0, ""))[0]):
        numbered = (f"Topic {number}" for number in itertools.count(topic + 1))
        wanted = itertools.chain((name for _, name in candidates[topic]), numbered)
        name = next(name for name in wanted if name.casefold() not in taken)
        names[topic] = _capitalised(name)
        taken.add(name.casefold())
    return [names[topic] for topic in range(len(topics))]


def _uses(text: str, small: regex.Pattern, article: regex.Pattern) -> Iterator[tuple[Phrase, _Use]]:
    """Runs of words of content. One that follows an article and ends there is a noun phrase."""
    words = list(_WORD.finditer(text))
    is_content = [w[0][0].isalpha() and not small.fullmatch(w[0]) for w in words] + [False]
    for first, last in itertools.combinations_with_replacement(range(len(words)), 2):
        if last - first > 2 or not all(is_content[first : last + 1]):
            continue
        written = text[(start := words[first].start()) : words[last].end()]
        before = [word[0] for word in words[max(first - 2, 0) : first]]
        before = before if first and is_content[first - 1] else before[-1:]
        ends = not is_content[last + 1] or bool(_IS_UNSPACED(written))
        is_name = first > 0 and written[0].isupper() and not text.istitle()
        is_noun = ends and (is_name or any(map(article.fullmatch, before)))
        if len(written) > 1:
            phrase = tuple(word[0].lower() for word in words[first : last + 1])
            yield (
                phrase,
                _Use(written, is_noun, text.count("(", 0, start) > text.count(")", 0, start)),
            )


def _capitalised(name: str) -> str:
    return name if name[1:2].isupper() else name[0].upper() + name[1:]


def as_short_name(example: str) -> str | None:
    """On a scale a topic is broad, and a longer example says too much."""
    return as_name(example) if len(example.split()) <= _MOST_WORDS // 2 else None


def as_name(example: str) -> str | None:
    name = regex.sub(r" (?=[,?!]|n't|'\w)", "", example).rstrip(" .!")
    is_brief = len(name) <= _MOST_CHARACTERS and 2 <= len(name.split()) <= _MOST_WORDS
    return _capitalised(name) if is_brief and _PLAIN.fullmatch(name) else None

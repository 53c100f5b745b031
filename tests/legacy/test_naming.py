"""Names, from an encoder whose vectors are sums of random word vectors."""

import zlib

import numpy as np
import pytest

from educe_jax.legacy import naming, phrases

TOPICS = [
    ["parcel", "courier", "doorstep", "tracking"],
    ["invoice", "refund", "charge", "receipt"],
    ["password", "login", "account", "locked"],
]
DIMENSION = 256


def _random(word):
    return np.random.default_rng(zlib.crc32(word.encode())).normal(size=DIMENSION)


class Reader:
    """`shared` is the length of a part that every vector has, as E5's do."""

    def __init__(self, shared):
        self.centre = shared * _random("") / DIMENSION**0.5

    def vectors(self, texts):
        sums = [sum(map(_random, text.lower().replace(",", "").split())) for text in texts]
        return np.array([own / np.linalg.norm(own) for own in sums]).reshape(-1, DIMENSION)

    def embed(self, texts):
        return self.vectors(texts) + self.centre


def _names(shared, given=()):
    rng = np.random.default_rng(0)
    asides = [f"{a}{b}{c}ing" for a in "bdfgk" for b in "aeiou" for c in "lmnrt"]
    excerpts = [
        [
            " ".join(["The", *rng.choice(words, 2, False), "is", *rng.choice(asides, 5), "today"])
            for _ in range(40)
        ]
        for words in TOPICS
    ]
    return naming.name(excerpts, Reader(shared), given, np.zeros((len(TOPICS), 2)))[0]


def test_a_name_is_the_words_that_only_its_own_excerpts_share():
    assert [sorted(name.split(", ")) for name in _names(0)] == list(map(sorted, TOPICS))


@pytest.mark.parametrize("shared", [2, 5])
def test_an_encoder_that_finds_all_sentences_alike_gives_the_same_names(shared):
    assert _names(shared) == _names(0)


def test_a_given_name_is_kept():
    assert _names(0, given=["Post"])[0] == "Post"


def test_key_phrases_are_whole_and_leave_out_bylines():
    oil = [f"(Reuters) Oil prices {verb} in New York City." for verb in ("rose", "fell", "held")]
    found = phrases.key_phrases([oil, ["A goal in the rain."] * 3])[0]
    assert "New York City" in found and not {"New York", "York City", "Reuters"} & {*found}


def test_function_words_of_another_language_neither_begin_nor_end_a_phrase():
    freedom = ["La libertad de prensa es el bien.", "El pueblo y la libertad de prensa."] * 5
    cooking = ["El aceite es de oliva.", "La sopa y el pan."] * 5 + ["Un gato duerme."] * 9
    found = phrases.key_phrases([freedom, cooking])[0]
    assert "libertad de prensa" in found
    ends = {word for phrase in found for word in phrases.words_of(phrase)[::2]}
    assert ends == {"libertad", "prensa", "bien", "pueblo"}

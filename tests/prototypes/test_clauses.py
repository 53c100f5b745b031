"""Where a sentence is cut, and where it must not be. The sentences are model-written."""

import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from educe_jax.data.examples import COLUMN_END, Examples
from educe_jax.runtime.prototypes import formulas
from educe_jax.runtime.prototypes.excerpts import PASSAGE_WORDS, Cutting, split
from educe_jax.runtime.text.normalising import normalise
from tests import planted

USUAL = formulas.usual(["en"], Examples(["A text."], np.ones((1, 1))))


def cut(text, language="en", cutting=Cutting.CLAUSES):
    pieces, _ = split(normalise(text), cutting, 1000, lambda _: language, USUAL)
    return [text[piece.start : piece.end] for piece in pieces]


def everyday(name):
    with (planted.ROOT / f"tests/fixtures/everyday/{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("language", "first", "joint", "second"),
    [
        ("en", "The food was great", " but ", "the service was terrible."),
        ("en", "The room was clean", " and ", "the staff were kind."),
        ("en", "While it was loud", ", ", "we had a good time."),
        ("en", "Great food", ", ", "terrible service."),
        ("en", "It is about my credit card", ", ", "not my mortgage."),
        ("en", "Fish &amp; chips were cold", "; ", "the tea was not."),
        ("en", "The soup was cold", "....", "service was great"),
        ("en", "Noise okay", "… ", "the waiter was slow."),
        ("en", "The food was great", " but ", "overpriced."),
        ("en", "great food", " ", "slow service"),
        ("en", "Lovely curry", " and ", "very friendly waiters."),
        ("en", "The staff was wonderful", ", ", "the food great."),
        ("en", "Spotless rooms", " with ", "surly staff."),
        ("en", "A sturdy case", " let down by ", "a flimsy zip."),
        ("en", "the rice was cold and bland", " ", "our waitress was lovely"),
        ("de", "Das Essen war gut", ", aber ", "der Kellner war unhöflich."),
        ("es", "La comida era buena", " pero ", "el servicio fue lento."),
        ("fr", "Le repas était bon", " mais ", "la salle était bruyante."),
    ],
)
def test_a_new_statement_is_a_new_clause(language, first, joint, second):
    assert cut(first + joint + second, language) == [first, second]


@pytest.mark.parametrize(
    "text",
    [
        "The curry was hot and fresh.",
        "A perfect example of bad service.",
        "I was telling the waiter about it.",
        "The waiter was anything but helpful.",
        "Overall... it was fine.",
        "We couldn't help but laugh.",
        "Food and service were great.",
        "We had soup, bread, and wine.",
        "I think the food and the wine were fine.",
        "The soup (hot but very thin) came first.",
    ],
)
def test_one_statement_stays_whole(text):
    assert cut(text) == [text]


def test_a_language_without_a_table_keeps_its_sentences():
    text = "Ruoka oli hyvää mutta palvelu oli hidasta."
    assert cut(text, "fi") == [text]


def test_a_bare_number_is_no_clause():
    assert cut("2.") == []


def test_praise_and_blame_in_one_sentence_are_parted():
    assert [len(cut(row["text"])) for row in everyday("two_aspects")] == [2] * 10


def test_how_something_was_is_no_new_statement():
    text = "My only complaint was how dark the lighting was."
    assert cut(text) == [text]


def test_speech_without_full_stops_has_the_clauses_of_its_written_form():
    for row in everyday("transcript"):
        assert cut(row["text"]) == [own.lower().rstrip(".") for own in cut(row["plain"])]


@pytest.mark.parametrize(
    "text", ["The soup was cold but ", " but The soup was cold", "The soup was cold, "]
)
def test_what_is_left_of_a_deleted_neighbour_is_no_part_of_a_clause(text):
    assert cut(text) == ["The soup was cold"]


@pytest.mark.parametrize("cutting", [Cutting.CLAUSES, Cutting.PASSAGES])
def test_sign_offs_and_non_answers_are_no_excerpts(cutting):
    for row in everyday("sign_off"):
        assert cut(row["text"], cutting=cutting) == cut(row["plain"], cutting=cutting)
    others = [
        "Hi Priya,",
        "n/a",
        "NO COMMENT!",
        "Sent from my iPhone",
        "Kind regards\nA. Nobody, 2 High St",
    ]
    for text in [*others, *(row["text"] for row in everyday("non_answers"))]:
        assert cut(text, cutting=cutting) == []


@pytest.mark.parametrize(
    "text", ["Nothing special.", "Thanks for nothing.", "No refund yet.", "HI MY CARD IS BROKEN"]
)
def test_a_formula_with_more_to_say_is_an_excerpt(text):
    assert cut(text) == [text]


def test_thanks_stay_a_reason_where_they_are_what_a_label_means():
    texts = [
        "Thanks!",
        "Thank you very much",
        "thanks a lot",
        *["It broke."] * 6,
        "N/A",
        "N/A",
        "n/a",
    ]
    labels = np.eye(3, dtype=np.uint8)[[0, 0, 0, 1, 1, 1, 2, 2, 2, 0, 1, 2]]
    is_formula = formulas.matcher(formulas.usual(["en"], Examples(texts, labels)))
    assert not is_formula("Many thanks.") and is_formula("N/A") and is_formula("Kind regards")


def test_a_passage_ends_with_its_paragraph_but_not_with_a_column():
    first, second = f"Card trouble{COLUMN_END}It was declined. Why?", "It works abroad."
    assert cut(f"Hello. {first}\n\n{second}", cutting=Cutting.PASSAGES) == [first, second]


@given(st.lists(st.integers(1, 50), min_size=1, max_size=12), st.data())
def test_deleting_a_passage_leaves_the_others_as_they_are(lengths, data):
    text = " ".join(f"Number{at}{' word' * length}." for at, length in enumerate(lengths))
    passages = cut(text, cutting=Cutting.PASSAGES)
    assert " ".join(passages) == text
    assert all(PASSAGE_WORDS <= len(own.split()) < 2 * PASSAGE_WORDS for own in passages[:-1])
    gone = passages.pop(data.draw(st.integers(0, len(passages) - 1)))
    assert cut(text.replace(gone, ""), cutting=Cutting.PASSAGES) == passages

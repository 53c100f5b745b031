"""Where a sentence is cut, and where it must not be. The sentences are model-written."""

import pytest

from educe_jax.features.normalising import normalise
from educe_jax.prototypes import clauses


def cut(text, language="en"):
    pieces, _ = clauses.split(normalise(text), 1000, lambda _: language)
    return [text[piece.start : piece.end] for piece in pieces]


@pytest.mark.parametrize(
    ("language", "first", "joint", "second"),
    [
        ("en", "The food was great", " but ", "the service was terrible."),
        ("en", "The room was clean", " and ", "the staff were kind."),
        ("en", "Although it was loud", ", ", "we had a good time."),
        ("en", "Great food", ", ", "terrible service."),
        ("en", "It is about my credit card", ", ", "not my mortgage."),
        ("en", "Fish &amp; chips were cold", "; ", "the tea was not."),
        ("en", "The soup was cold", "....", "service was great"),
        ("en", "Noise okay", "… ", "the waiter was slow."),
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

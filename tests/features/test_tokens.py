import pytest
from hypothesis import given
from hypothesis import strategies as st

from educe_jax.config.settings import Settings
from educe_jax.runtime.text.tokens import Tokenizer, normal_form, split_words


@given(st.text() | st.text(st.characters(max_codepoint=127)))
def test_each_word_is_its_range_of_the_untouched_text(text):
    spans = Tokenizer().spans(text)
    assert [normal_form(text[start:end]) for start, end in spans] == split_words(text)
    assert all(end <= start for (_, end), (start, _) in zip(spans, spans[1:], strict=False))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("It's NOT bad, isn’t it", ["it", "'s", "not", "bad", ",", "isn't", "it"]),
        ("Cafe\u0301 Müller", ["café", "müller"]),
        ("東京へ go", ["東", "京", "へ", "go"]),
        ("\ufeffok👨‍👩‍👧!", ["ok", "👨‍👩‍👧", "!"]),
    ],
)
def test_words(text, words):
    assert split_words(text) == words


def test_ignored_words_leave_the_others_in_place():
    tokenizer = Tokenizer.of(Settings(ignore_words="AP, reuters"))
    assert tokenizer.words("Oil (Reuters) ap up") == ["oil", "(", ")", "up"]
    assert tokenizer.spans("AP oil") == [(3, 6)]


def normalising(ignored=""):
    return Tokenizer.of(Settings(normalise_text=True, ignore_words=ignored))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("IŞIK ışık İLK ilk", ["ışık", "ışık", "ilk", "ilk"]),
        ("I LIKE café", ["i", "like", "café"]),
        ("包裹 今天 到了", ["包裹", "今天", "到了"]),
        ("包裹到了", ["包", "裹", "到", "了"]),
        ("a<br>bill\u00ading &amp; ｃａｒｄ", ["a", "billing", "&", "card"]),
    ],
)
def test_new_models_read_text_as_a_person_does(text, words):
    assert normalising().words(text) == words
    assert len(normalising().spans(text)) == len(words)


def test_an_ignored_link_or_phrase_is_hidden_whole_and_alone():
    tokenizer = normalising("https://example.com/refund, thank you")
    text = "A refund. See https://example.com/refund now, THANK  you, you."
    words = ["a", "refund", ".", "see", "now", ",", ",", "you", "."]
    assert tokenizer.words(text) == [text[a:b].lower() for a, b in tokenizer.spans(text)] == words
    assert tokenizer.without_ignored(text) == "A refund. See now, , you."

import pytest
from hypothesis import given
from hypothesis import strategies as st

from educe_jax.features.tokens import Tokenizer, normal_form, split_words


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
    tokenizer = Tokenizer.ignoring("AP, reuters")
    assert tokenizer.words("Oil (Reuters) ap up") == ["oil", "(", ")", "up"]
    assert tokenizer.spans("AP oil") == [(3, 6)]

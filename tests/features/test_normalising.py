import html

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from educe_jax.runtime.text.normalising import normalise

PIECES = [
    *("&amp;", "&#105;", "&lt;", "b&gt;", " #39;", "quot;", "<b>", "</p>", "<br />", "<!--", "-->"),
    *(
        "\xad",
        "\u200d",
        "ﬁ",
        "Ａ",
        "！",
        "-\n",
        "\\",
        "\\n",
        "&",
        "<",
        ">",
        ";",
        " ",
        "a",
        "é",
        "👧",
    ),
]
MESSY = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("Tom &amp; Jerry&#39;s &#x41;&eacute;&nbsp;&amp;amp; &amp;quot;", "Tom & Jerry's Aé & \""),
        ("R&amp;D; AT&amp;T", "R&D; AT&T"),
        ("hasn #39;t, AT amp;T, the players #39; union", "hasn't, AT&T, the players' union"),
        ("said  quot;no quot; to  #36;5  #151; twice", 'said "no" to $5 — twice'),
        ("a dwindling\\band of\\\\cynics", "a dwindling band of cynics"),
        ("Good.\\n\\nbut slow.\\nNext", "Good.\n\nbut slow.\nNext"),
        ("One.<br /><br />Two.<BR>Three", "One.\n\nTwo.\nThree"),
        ('<p class="x">An <b>in</b>voice</p>', "\nAn invoice\n"),
        ("<td>one</td><td nowrap>two</td>", "one two"),
        ('See &lt;A HREF="http://x.org/?a=1"&gt;this&lt;/A&gt;.', "See this."),
        ("a<!-- b > c --> <style>p > i {}</style><script>if (a<b) c()</script>d", "a  d"),
        (
            "\ufeffin\xadvoice a\u2060mo\u200bunt in\u200dvoice in\xad\nk",
            "invoice amount invoice ink",
        ),
        ("Ｔｈｅ\u3000ﬁrst 𝐛𝐢𝐥𝐥 ｉｓｎ＇ｔ １２．", "The first bill isn't 12."),
        ("in-\nvoice a- \r\n  mount IN-\nVOICE", "invoice amount INVOICE"),
    ],
)
def test_a_text_is_read_as_a_person_sees_it(text, clean):
    assert normalise(text).text == clean


@pytest.mark.parametrize(
    "text",
    [
        "a < b and c > d, a<b and c>d, I <3 it >:(",
        "<unk> List<String> <ann@example.com> <!-- open",
        "R&D; x.org/?a=1&copy=2&notit; ticket #39; then a 13 amp; fuse",
        "C:\\Users\\new C:\\temp \\alpha x\\frac{1}{2} \\\\host\\share ¯\\_(ツ)_/¯",
        "Anglo-\nSaxon 10-\n20 so -\nthen state-of-\nthe-art end-\n\nnext",
        "你好，世界！ 👨‍👩‍👧 x² ½ İLK",
    ],
)
def test_what_only_looks_like_markup_stays(text):
    assert normalise(text).text == text


@settings(derandomize=True, max_examples=300)
@given(MESSY)
def test_characters_map_in_order_into_the_untouched_text(text):
    clean = normalise(text)
    ranges = [clean.original(at, at + 1) for at in range(len(clean.text))]
    assert all(0 <= start < end <= len(text) for start, end in ranges)
    assert all(a == b or a[1] <= b[0] for a, b in zip(ranges, ranges[1:], strict=False))
    for character, (start, end) in zip(clean.text, ranges, strict=True):
        if text[start:end].isascii() and text[start:end].isalnum():
            assert text[start:end] == character
    for at in range(len(clean.text) + 1):
        start, end = clean.original(at, at)
        assert 0 <= start == end <= len(text)


DISGUISES = [
    lambda word: word,
    lambda word: "\xad".join(word),
    lambda word: "".join(f"&#{ord(letter)};" for letter in word),
    lambda word: "".join(chr(ord(letter) + 0xFEE0) for letter in word),
    lambda word: f"{word[0]}<i>{word[1]}</i>{word[2:]}",
    lambda word: f"{word[:2]}-\n{word[2:]}",
]
WORDS = st.tuples(st.text("abcxyz", min_size=3, max_size=6), st.sampled_from(DISGUISES))


@settings(derandomize=True)
@given(st.lists(WORDS, max_size=6), st.sampled_from([" ", "<br/>", "&nbsp;", "</b> \u200b<b>"]))
def test_a_disguised_word_is_found_and_maps_to_its_disguise(words, gap):
    text = gap.join(disguise(word) for word, disguise in words)
    clean, start = normalise(text), 0
    assert clean.text.split() == [word for word, _ in words]
    for word, disguise in words:
        assert text[slice(*clean.original(start, start + len(word)))] == disguise(word)
        start += len(word) + 1


@settings(derandomize=True)
@given(st.text("ab &'\"<>é"))
def test_escaping_is_undone(text):
    assert normalise(html.escape(text)).text == normalise(text).text


@pytest.mark.parametrize(
    "piece", ["<!--", "<script x>", "<a b=", "<a ", "&", "a\\", "- ", "-a", " "]
)
def test_a_long_run_of_unfinished_markup_stays(piece):
    text = piece * 30_000 + ";\n"
    assert normalise(text).text == text

"""One answer in words: for the terminal, for notebooks and for sheets."""

import dataclasses
import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from educe_jax.report import answer, reasons, samples
from educe_jax.runtime.explanations import explain


def record(*ranges):
    concepts = [
        {"id": c, "present": True, "start": start, "end": end}
        for c, (start, end) in enumerate(ranges)
    ]
    return {"concepts": concepts}


@settings(deadline=None, database=None)
@given(st.lists(st.lists(st.integers(0, 12), min_size=2, max_size=2).map(sorted), max_size=5))
def test_each_concepts_brackets_hold_exactly_its_excerpt(ranges):
    text, brackets = "abcdefghijkl", r"\[#\d | #\d\]"
    drawn = answer.highlighted(text, record(*ranges)).plain
    assert re.sub(brackets, "", drawn) == text
    for concept, (start, end) in enumerate(ranges):
        inside = re.findall(rf"\[#{concept} (.*) #{concept}\]", drawn)
        assert [re.sub(brackets, "", one) for one in inside] == [text[start:end]] * (start < end)


def test_absent_and_forced_concepts_are_not_highlighted():
    explained = record((0, 1), (1, 2), (2, 3)) | {"forced": [1]}
    explained["concepts"][0]["present"] = False
    assert answer.highlighted("abc", explained).plain == "ab[#2 c #2]"


def test_a_notebook_shows_what_the_terminal_does_and_keeps_markup_as_text(build):
    predictor = dataclasses.replace(build.news()[0].predictor, concept_names=("<i>x", "bank", "z"))
    text = "<script> bank goal now\x1b\ud800"
    fragment = answer.explanation_html(text, explain(predictor, [text])[0])
    assert set(re.findall(r"<(\w+)", fragment)) == {"pre", "span"}
    shown = html.unescape(re.sub("<[^>]*>", "", fragment))
    assert shown.startswith("<script> [#1 bank [#0 goal #1] now #0]\\x1b\\ud800\nPrediction: money")
    assert "#0 <i>x" in shown and re.search(r"total\W+\+3.00", shown)


@pytest.mark.parametrize(
    ("task", "weights", "expected"),
    [
        # "x" adds most to the answer, but as much to its rival.
        ("classes", [[9, 9], [1, 0], [3, 0], [0, 2]], ["z", "y", "x"]),
        ("classes", [[0, 1], [0, 2], [7, 0], [0, 3]], ["z", "Despite w", "Despite y"]),
        ("multilabel", [[1, 0], [0, 4], [2, 0], [-1, -1]], ["y", "z", "x"]),
        ("regression", [[1, 0], [0, -4], [2, 0], [0, 0]], ["y", "z", "x"]),
    ],
)
def test_the_top_reasons_are_those_that_do_most_for_the_answer(build, task, weights, expected):
    predictor = build.predictor(list("xyzw"), ["a", "b"], weights, task)
    said = reasons.in_words(explain(predictor, ["x y z w end"])[0])
    assert [reason.split(":")[0] for reason in said] == expected


def test_a_passage_is_quoted_by_its_main_sentence():
    concept = {"id": 0, "name": "Fees", "present": True, "contribution": {"a": 1, "b": 0}}
    concept |= {"excerpt": "Hello. A late\nfee.", "sentence": {"excerpt": "A late\nfee."}}
    assert reasons.in_words({"prediction": "a", "concepts": [concept]}) == ["Fees: “A late fee.”"]


def test_varied_excerpts_start_with_the_repeated_and_skip_near_copies():
    excerpts = ["oil prices rose", "(AP) AP", "Oil prices rose.", "a late goal", "(AP) AP"]
    assert samples.varied(excerpts, 5) == ["(AP) AP", "oil prices rose", "a late goal"]

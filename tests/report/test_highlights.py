from hypothesis import given, settings
from hypothesis import strategies as st

from educe_jax.report import highlights, samples


def record(*ranges):
    concepts = [
        {"id": c, "present": True, "start": start, "end": end}
        for c, (start, end) in enumerate(ranges)
    ]
    return {"concepts": concepts}


@settings(deadline=None, database=None)
@given(st.lists(st.lists(st.integers(0, 12), min_size=2, max_size=2).map(sorted), max_size=5))
def test_each_character_lies_inside_exactly_the_concepts_that_cover_it(ranges):
    pieces = highlights.pieces("abcdefghijkl", record(*ranges))
    assert "".join(piece.text for piece in pieces) == "abcdefghijkl"
    assert [piece.inside for piece in pieces for _ in piece.text] == [
        tuple(c for c, (start, end) in enumerate(ranges) if start <= at < end) for at in range(12)
    ]
    drawn = [c for c, (start, end) in enumerate(ranges) if start < end]
    assert sorted(c for piece in pieces for c in piece.opens) == drawn
    assert sorted(c for piece in pieces for c in piece.closes) == drawn


def test_absent_and_forced_concepts_are_not_highlighted():
    explained = record((0, 1), (1, 2), (2, 3)) | {"forced": [1]}
    explained["concepts"][0]["present"] = False
    assert [(p.text, p.inside) for p in highlights.pieces("abc", explained)] == [
        ("ab", ()),
        ("c", (2,)),
    ]


def test_varied_excerpts_start_with_the_repeated_and_skip_near_copies():
    excerpts = ["oil prices rose", "(AP) AP", "Oil prices rose.", "a late goal", "(AP) AP"]
    assert samples.varied(excerpts, 5) == ["(AP) AP", "oil prices rose", "a late goal"]

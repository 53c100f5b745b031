"""The review page's edits, as changes to the contents of a concept file."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from educe_jax import UserError
from educe_jax.config.definitions import Correction, Definitions, Topic
from educe_jax.prototypes.editing import concept_file, edits

NOISE, FOOD = Topic("Noise", ("Too loud.",), False), Topic("Food", ("Tasty.",), False)
FILE = Definitions((NOISE, FOOD, Topic("OTHER", (), False)))


def read_back(file: Definitions) -> Definitions:
    return concept_file.parse(concept_file.write(file), "a.yaml")


def test_other_needs_no_examples_and_keeps_its_name():
    assert read_back(edits.set_examples(FILE, "OTHER", [""])) == FILE
    with pytest.raises(UserError, match="cannot be renamed"):
        edits.rename(FILE, "OTHER", "Rest")
    with pytest.raises(UserError, match="cannot be merged"):
        edits.merge(FILE, "OTHER", "Food")


@pytest.mark.parametrize("listed", [2, 3])
def test_other_takes_corrections_and_deleted_topics_even_if_it_is_not_listed(listed):
    file = Definitions(FILE.topics[:listed])
    file = edits.fix(edits.fix(file, "Hm.", "Other", None), "Eh?", "Noise", None)
    found = read_back(edits.merge(file, "Noise", "Other"))
    assert found.topics == FILE.topics[1:listed]
    assert [own.topic.lower() for own in found.corrections] == ["other", "other"]


NAMES = ["Caf\u00e9", "Cafe\u0301", "CAFÉ ", "other", "Straße", "STRASSE", "No", "~", "a #1", "!x"]
NAME = st.sampled_from(NAMES) | st.text(st.characters(), max_size=8)
TEXT = NAME | st.text(" \n\r\t\x85\u2028\ufeff\0#:-!&*|>'\"\\{}[],?%a😀", max_size=12)
KINDS = st.sampled_from(["add", "add", "rename", "merge", "examples", "approve", "ignore", "fix"])


@settings(max_examples=100)
@given(st.data())
def test_whatever_the_edits_the_file_is_read_back_the_same(tmp_path_factory, data):
    file, path = FILE, tmp_path_factory.getbasetemp() / "edited.yaml"
    for _ in range(10):
        listed = st.sampled_from([topic.name for topic in file.topics])
        edit = data.draw(
            st.builds(edits.Edit, KINDS, listed, listed | NAME, TEXT, TEXT, st.booleans())
        )
        with contextlib.suppress(UserError):
            file = edit.apply(file)
    path.write_bytes(concept_file.write(file).encode())
    found = concept_file.read(str(path))
    assert found.topics == file.topics
    assert [own[:3] for own in found.corrections] == [own[:3] for own in file.corrections]


def test_a_second_spelling_of_a_name_is_refused():
    with pytest.raises(UserError, match="already a topic"):
        edits.rename(edits.add(FILE, "Caf\u00e9", ["Hm."]), "Food", "cafe\u0301")


def test_no_edit_passes_a_limit_of_the_file(monkeypatch):
    full = FILE._replace(topics=(*FILE.topics, *(Topic(f"t{n}", ("Hm.",)) for n in range(510))))
    assert len(read_back(full).topics) == 513
    with pytest.raises(UserError, match="512 topics"):
        edits.add(full, "One more", ["Hm."])
    with pytest.raises(UserError, match="200 examples"):
        edits.merge(edits.set_examples(FILE, "Food", list(map(str, range(200)))), "Noise", "Food")
    fixed = FILE._replace(corrections=tuple(Correction(str(n), "Food") for n in range(5_000)))
    assert len(edits.fix(fixed, "7", "Noise", None).corrections) == 5_000
    with pytest.raises(UserError, match="5,000 times"):
        edits.fix(fixed, "Hm.", "Noise", None)
    monkeypatch.setattr(edits, "MAX_CHARACTERS", 1_000)
    with pytest.raises(UserError, match="over 1,000 characters"):
        edits.Edit("examples", "Food", text="a" * 1_000).apply(FILE)

"""The review page's edits, as changes to the contents of a concept file."""

import pytest

from educe_jax import UserError
from educe_jax.config.definitions import Definitions, Topic
from educe_jax.prototypes import concept_file, edits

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

"""What a predictor holds beside its weights, and that saving keeps it."""

import dataclasses

import pytest

from educe_jax import UserError
from educe_jax.runtime import explanations, saved


def test_a_concepts_leaning_is_saved_and_shown(predictor, tmp_path):
    notes = tuple({"leaning": leaning} for leaning in ("bird", "fruit", "metal", "bird"))
    saved.save(dataclasses.replace(predictor, concept_notes=notes), tmp_path)
    (record,) = explanations.explain(saved.load(tmp_path), ["a wren"])
    assert [c["leaning"] for c in record["concepts"]] == ["bird", "fruit", "metal", "bird"]
    assert "leaning" not in explanations.explain(predictor, ["a wren"])[0]["concepts"][0]


@pytest.mark.parametrize("name", ["model.json", "tokenizer.json", "words.json"])
@pytest.mark.parametrize("content", ['{"sha256": {}}', "[1]", "not JSON"])
def test_saving_keeps_another_tools_file(predictor, tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with pytest.raises(UserError, match="something other than a saved model"):
        saved.save(predictor, tmp_path)
    assert (tmp_path / name).read_text() == content

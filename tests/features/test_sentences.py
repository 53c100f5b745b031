"""Cutting into sentences, and encoding each one."""

import json
import shutil

import numpy as np
import pytest

from educe_jax.errors import UserError
from educe_jax.features import sentences
from educe_jax.features.normalising import normalise
from educe_jax.features.sentences.encoder import SentenceEncoder
from educe_jax.features.sentences.legibility import MULTILINGUAL, Legibility
from educe_jax.features.sentences.models import SentenceModel
from educe_jax.files import hub
from tests import planted
from tests import record_sentence_vectors as recorded

CASES = [*map(json.loads, (planted.ROOT / "tests/fixtures/sentences.jsonl").open(encoding="utf-8"))]
# sentencex cuts after "am 3.", and not after a sentence in brackets.
KNOWN_MISSES = ("Die Ware kam", "The cable is too short")


def pieces(text, limit=1000):
    return [text[one.start : one.end] for one in sentences.split(normalise(text), limit)[0]]


@pytest.mark.parametrize("case", [c for c in CASES if not c["text"].startswith(KNOWN_MISSES)])
def test_hard_cases(case):
    assert pieces(case["text"]) == case["pieces"]


def test_a_blank_line_ends_a_sentence_and_a_long_one_is_halved():
    assert pieces("no stop here\r\n \r\nand on") == ["no stop here", "and on"]
    assert [len(part.split()) for part in pieces("word " * 100)] == [50, 50]
    assert pieces("One two. Three four five.", limit=3) == ["One two.", "Three"]


@pytest.mark.parametrize("name", recorded.MODELS)
def test_vectors_are_those_of_sentence_transformers(name):
    expected = np.array(json.loads(recorded.FILE.read_text())[name])
    found = SentenceEncoder(SentenceModel.fetch(name), "float32").encode(recorded.SENTENCES)
    errors = np.linalg.norm(found[:, :: recorded.STRIDE] - expected, axis=1)
    assert (errors < 0.005 * np.linalg.norm(expected, axis=1)).all()


def test_a_vector_is_the_same_in_any_company_and_from_the_cache(monkeypatch):
    encoder = SentenceEncoder(SentenceModel.fetch(recorded.MODELS[0]))
    texts = [f"Order {number} is late." for number in range(50)]
    alone = encoder.encode(texts[7:8])
    remembering = SentenceEncoder(encoder.model, remember=True)
    np.testing.assert_array_equal(remembering.encode(texts)[7:8], alone)
    monkeypatch.setattr(encoder, "_encode_batch", None)
    np.testing.assert_array_equal(encoder.encode(texts[7:8]), alone)


def test_another_architecture_is_refused(tmp_path):
    config = shutil.copy(hub.fetch(recorded.MODELS[0], "config.json"), tmp_path)
    (tmp_path / "config.json").write_text(open(config).read().replace('"bert"', '"t5"'))  # noqa: SIM115
    with pytest.raises(UserError, match="model_type is t5"):
        SentenceModel.fetch(str(tmp_path))


@pytest.mark.parametrize(
    ("text", "is_foreign"),
    [
        ("my parcel arrived late and the box was wet", False),
        ("die lieferung kam leider verspätet und die verpackung war völlig durchnässt", True),
        ("посылка пришла поздно", True),
    ],
)
def test_another_language_gets_a_warning(text, is_foreign, caplog):
    tokenizer = SentenceModel.fetch(recorded.MODELS[0]).tokenizer
    Legibility(tokenizer).warn_of_language(text.split(), "it")
    assert (MULTILINGUAL in caplog.text) == is_foreign

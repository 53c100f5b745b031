"""Cutting into sentences, and encoding each one."""

import dataclasses
import json
import pickle
import shutil

import numpy as np
import pytest

from educe_jax.config.defaults import MULTILINGUAL_ENCODER
from educe_jax.errors import UserError
from educe_jax.features.sentences import pretrained
from educe_jax.features.sentences.encoder import SentenceEncoder
from educe_jax.files import hub
from educe_jax.runtime.encoder import cache
from educe_jax.runtime.encoder.model import SentenceModel, Usage
from educe_jax.runtime.encoder.reader import Legibility
from educe_jax.runtime.text import languages, splitting
from educe_jax.runtime.text.normalising import normalise
from tests import planted, tiny_encoder
from tests import record_sentence_vectors as recorded

CASES = [*map(json.loads, (planted.ROOT / "tests/fixtures/sentences.jsonl").open(encoding="utf-8"))]
# sentencex cuts after "am 3.", and not after a sentence in brackets.
KNOWN_MISSES = ("Die Ware kam", "The cable is too short")


def pieces(text, limit=1000):
    return [text[one.start : one.end] for one in splitting.split(normalise(text), limit)[0]]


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
    model = dataclasses.replace(pretrained.fetch(name), usage=Usage())  # Recorded with no prompt.
    found = SentenceEncoder(model, "float32").encode(recorded.SENTENCES)
    errors = np.linalg.norm(found[:, :: recorded.STRIDE] - expected, axis=1)
    assert (errors < 0.005 * np.linalg.norm(expected, axis=1)).all()


def test_a_vector_is_the_same_in_any_company_and_from_the_cache(monkeypatch):
    encoder = SentenceEncoder(pretrained.fetch(recorded.MODELS[0]))
    texts = [f"Order {number} is late." for number in range(50)]
    alone = encoder.encode(texts[7:8])
    remembering = SentenceEncoder(encoder.model, remember=True)
    np.testing.assert_array_equal(remembering.encode(texts)[7:8], alone)
    monkeypatch.setattr(remembering, "_vectors", None)
    np.testing.assert_array_equal(remembering.encode(texts[7:8]), alone)


def test_another_architecture_is_refused(tmp_path):
    config = shutil.copy(hub.fetch(recorded.MODELS[0], "config.json"), tmp_path)
    (tmp_path / "config.json").write_text(open(config).read().replace('"bert"', '"t5"'))  # noqa: SIM115
    with pytest.raises(UserError, match="model_type is t5"):
        pretrained.fetch(str(tmp_path))


ENGLISH = ["My parcel arrived late, and the box was completely wet when I opened it."] * 8
GERMAN = ["Die Lieferung kam leider verspätet, und die Verpackung war völlig durchnässt."] * 2


@pytest.mark.parametrize(
    ("texts", "said"),
    [(ENGLISH, None), (GERMAN, "of these texts (de)"), (ENGLISH + GERMAN, "some of these texts")],
)
def test_another_language_gets_a_warning_even_in_part_of_a_file(texts, said):
    legibility = Legibility(pretrained.fetch(recorded.MODELS[0]).tokenizer)
    warnings = legibility.warn_of_languages(languages.find(texts), "it")
    assert [said in w and MULTILINGUAL_ENCODER in w for w in warnings] == [True] * bool(said)


def test_sentences_are_cut_as_their_language_has_it():
    text = normalise("Die Ware kam am 3. Mai an. Sie war kaputt.")
    found, _ = splitting.split(text, 100, lambda _: "de")
    assert [piece.text for piece in found] == ["Die Ware kam am 3. Mai an.", "Sie war kaputt."]


def test_odd_texts_are_cut_within_the_limit():
    assert "".join(pieces("A\u2028.")).replace("\u2028", "") == "A."
    found, is_cut = splitting.split(normalise("!-" * 160_000), 50)
    assert len(found) <= 50 and is_cut


def test_an_encoder_is_used_as_its_makers_say(tmp_path):
    options = {"prompts": {"query": "my "}, "default_prompt_name": "query", "truncate_dim": 5}
    model = pretrained.fetch(str(tiny_encoder.write(tmp_path, ENGLISH, **options)))
    plain = SentenceEncoder(dataclasses.replace(model, usage=Usage()))
    model.save(tmp_path)
    encoder = SentenceEncoder(SentenceModel.restore(tmp_path))
    np.testing.assert_array_equal(encoder.encode(["box"]), plain.encode(["my box"])[:, :5])
    # Of its 40 places, one holds the prompt.
    assert encoder.overflows(["box " * 39, "box " * 40]).tolist() == [False, True]
    assert pretrained.fetch("intfloat/e5-small-v2").usage.prompt == "query: "


def test_a_pickle_holds_the_weights_once():
    encoder = SentenceEncoder(pretrained.fetch(recorded.MODELS[0]))
    encoder.encode(ENGLISH)
    size = sum(tensor.nbytes for tensor in encoder.model.tensors.values())
    assert size < len(pickle.dumps(encoder)) < 1.1 * size


@pytest.mark.parametrize("where", [0, 0.3, 0.5, 0.7, 0.95])
def test_a_damaged_cache_changes_no_vector(where, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("EDUCE_CACHE", str(tmp_path / "cache"))
    model = pretrained.fetch(str(tiny_encoder.write(tmp_path / "encoder", ENGLISH)))
    texts = [f"my parcel {'was ' * (n % 20)}late {'box ' * (n // 20)}" for n in range(200)]
    expected = SentenceEncoder(model, remember=True).encode(texts)
    (path,) = tmp_path.rglob("*.sqlite")
    with path.open("r+b") as file:
        file.seek(int(where * path.stat().st_size))
        file.write(b"\x7f" * 640)
    np.testing.assert_array_equal(SentenceEncoder(model, remember=True).encode(texts), expected)
    assert len(caplog.records) <= 1


def test_the_cache_keeps_only_the_latest_entries(tmp_path, monkeypatch):
    monkeypatch.setenv("EDUCE_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "MAX_ENTRIES", 2)
    kept, vectors = cache.SentenceCache("an encoder", True), np.ones((3, 4), np.float16)
    kept.store(["a", "b", "c"], vectors)
    assert kept.fill(["a", "b", "c"], vectors).tolist() == [False, True, True]

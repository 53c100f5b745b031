"""What an encoder does unasked: its precision, its prompt, its cache and its telemetry."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from educe_jax.config.defaults import ENGLISH_ENCODER
from educe_jax.features.sentences import graph, pretrained
from educe_jax.features.sentences.encoder import SentenceEncoder
from educe_jax.files import hub
from educe_jax.runtime.encoder.cache import SentenceCache
from educe_jax.runtime.encoder.exported import ExportedEncoder
from tests import planted, tiny_encoder

TEXTS = ["My parcel is late.", "I was charged twice."]


@pytest.fixture
def tiny(tmp_path):
    return tiny_encoder.write(tmp_path / "tiny", TEXTS)


def test_hardware_with_bfloat16_gives_the_same_vectors(tiny, monkeypatch):
    model = pretrained.fetch(str(tiny))
    full, half = (SentenceEncoder(model, asked).encode(TEXTS) for asked in ("float32", "bfloat16"))
    monkeypatch.setattr("pathlib.Path.read_text", lambda *_, **__: "flags: avx512_bf16 amx_bf16")
    assert (SentenceEncoder(model).encode(TEXTS) == full).all() and (full != half).any()


def test_e5_is_known_by_its_weights_in_a_folder_of_any_name(tmp_path):
    named = pretrained.fetch(ENGLISH_ENCODER)
    source = hub.fetch(ENGLISH_ENCODER, "config.json").parent
    options = {"ignore": shutil.ignore_patterns("README.md"), "copy_function": os.symlink}
    copied = pretrained.fetch(str(shutil.copytree(source, tmp_path / "encoder", **options)))
    assert (copied.usage.prompt, copied.fingerprint) == ("query: ", named.fingerprint)


@pytest.mark.parametrize(
    ("card", "origin", "prompt"),
    [
        ("---\ntags: []\n---\n## Multilingual-E5-large\n", "tmp/", "query: "),
        ("", "intfloat/e5-large-v2", "query: "),
        ("# Another\n## Better than e5-large\n", "tmp/", ""),
    ],
)
def test_other_sizes_are_known_by_their_card_or_config(tiny, card, origin, prompt):
    (tiny / "README.md").write_text(card)
    config = json.loads((tiny / "config.json").read_text()) | {"_name_or_path": origin}
    (tiny / "config.json").write_text(json.dumps(config))
    assert pretrained.fetch(str(tiny)).usage.prompt == prompt


def test_only_its_owner_can_read_a_new_or_an_old_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EDUCE_CACHE", str(tmp_path))
    kept, vectors = SentenceCache("an encoder", True), np.ones((2, 4), np.float16)
    kept.store(TEXTS, vectors)
    (file,) = tmp_path.rglob("*.sqlite")
    assert [path.stat().st_mode & 0o777 for path in (file.parent, file)] == [0o700, 0o600]
    (journal := file.with_name(f"{file.name}-journal")).touch()
    for path in (file.parent, file, journal):
        path.chmod(0o755)
    assert kept.fill(TEXTS, vectors).all()
    assert not any(path.stat().st_mode & 0o077 for path in tmp_path.rglob("*"))


def test_the_cache_can_be_turned_off(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("EDUCE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("EDUCE_NO_VECTOR_CACHE", "1")
    encoder = SentenceEncoder(pretrained.fetch(str(tiny)), remember=True)
    encoder.remember(True)
    first = encoder.encode(TEXTS)
    assert not (tmp_path / "cache").exists()
    monkeypatch.setattr(encoder, "_run", None)  # The run itself encodes nothing twice.
    np.testing.assert_array_equal(encoder.encode(TEXTS), first)


def test_telemetry_is_off_before_onnx_runtime_starts(tmp_path):
    """Programs and Spark's workers import the package too. The runtime here is a stand-in."""
    (tmp_path / "onnxruntime.py").write_text("import os; print(os.getenv('ORT_DISABLE_TELEMETRY'))")
    command = [sys.executable, "-c", "import educe_jax, onnxruntime"]
    variables = {"PYTHONPATH": f"{tmp_path}{os.pathsep}{planted.ROOT}"}
    assert subprocess.check_output(command, env=variables, text=True) == "1\n"


def test_a_runtime_that_has_started_is_told_before_it_sees_a_model(tiny, monkeypatch):
    import onnxruntime

    calls, session = [], onnxruntime.InferenceSession
    monkeypatch.setattr(onnxruntime, "disable_telemetry_events", lambda: calls.append("off"))
    monkeypatch.setattr(
        onnxruntime, "InferenceSession", lambda *given: calls.append("session") or session(*given)
    )
    model = pretrained.fetch(str(tiny))
    ExportedEncoder(model, graph.build(model, 0))
    assert calls == ["off", "session"]

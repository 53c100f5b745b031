"""An exported model: against its source, in any batch, and in a slim install."""

import dataclasses
import importlib.metadata
import json
import pickle
import subprocess
import sys

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.requirements import Requirement

from educe_jax import EduceClassifier, UserError
from educe_jax.features.sentences import graph, pretrained
from educe_jax.features.sentences.encoder import SentenceEncoder
from educe_jax.runtime import saved
from educe_jax.runtime.encoder.exported import ExportedEncoder
from educe_jax.runtime.encoder.model import SentenceModel, Usage
from tests import planted, tiny_encoder
from tests.prototypes.test_end_to_end import PROBLEMS, TEXTS


@pytest.fixture(scope="module")
def light(tickets_export):
    return EduceClassifier.load(tickets_export)


@pytest.mark.parametrize(
    ("pooling", "usage", "is_relative"),
    [
        ("mean", Usage(), False),
        ("mean", Usage("about: ", pools_prompt=False, dimension=8), True),
        ("cls", Usage(), False),
        ("max", Usage(), False),
    ],
)
def test_the_graph_computes_what_jax_does(pooling, usage, is_relative, tmp_path):
    model = pretrained.fetch(str(tiny_encoder.write(tmp_path / "tiny", TEXTS)))
    relative = {"relative_bias": np.random.default_rng(0).normal(size=(32, 2)).astype(np.float16)}
    spec = dataclasses.replace(model.spec, pooling=pooling, normalise=is_relative)
    model = SentenceModel(
        spec, model.tensors | (relative if is_relative else {}), model.definition, usage
    )
    source, texts = SentenceEncoder(model, "float32"), [*PROBLEMS[:3], "late " * 99]
    for is_int8, tolerance in ((False, 0.003), (True, 0.08)):
        built = graph.build(model, source.unpooled, source.pieces_of(TEXTS[::2] * is_int8))
        onnx.checker.check_model(parsed := onnx.load_from_string(built), full_check=True)
        assert {node.domain for node in parsed.graph.node} == {""}
        found = ExportedEncoder(model, built).encode(texts)
        np.testing.assert_allclose(found, source.encode(texts), atol=tolerance)


def test_its_records_are_its_sources_but_for_rounding(light, tickets_run, tmp_path):
    source = EduceClassifier.load(tickets_run / "model")
    assert light.predict(PROBLEMS).tolist() == source.predict(PROBLEMS).tolist()
    assert (light.transform(TEXTS) == source.transform(TEXTS)).all(1).mean() > 0.95
    assert light.explain(["Late!"])[0].keys() == source.explain(["Late!"])[0].keys()
    light.save(tmp_path / "again")
    for copy in (EduceClassifier.load(tmp_path / "again"), pickle.loads(pickle.dumps(light))):
        assert copy.explain(PROBLEMS) == light.explain(PROBLEMS)
    with pytest.raises(UserError, match="is an export"):
        light.write_concepts(tmp_path / "concepts.yaml")


@given(st.lists(st.sampled_from([*TEXTS[:60], "", "😀"]) | st.text(max_size=20), max_size=6))
def test_an_answer_does_not_depend_on_its_batch(light, texts):
    together = light.explain([*texts, *PROBLEMS[:4]])
    assert together[: len(texts)] == [light.explain([text])[0] for text in texts]


def test_the_checked_runtime_stays_with_the_model(tickets_export, tmp_path, monkeypatch, caplog):
    pinned = (tickets_export / "requirements.txt").read_text()
    assert f"onnxruntime=={importlib.metadata.version('onnxruntime')}" in pinned.splitlines()
    saved.load(tickets_export)
    assert not caplog.records
    monkeypatch.setattr("onnxruntime.__version__", "1.0.0")
    saved.save(saved.load(tickets_export), tmp_path / "again")
    assert "may differ with 1.0.0" in caplog.text
    assert (tmp_path / "again/requirements.txt").read_text() == pinned


def install(requirement, folder, done):
    """Links a package and all that it requires into the folder."""
    if str(requirement) in done:
        return
    done.add(str(requirement))
    package = importlib.metadata.distribution(requirement.name)
    for name in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
        if not (folder / name).exists():
            (folder / name).symlink_to(package.locate_file(name))
    extras = [{"extra": extra} for extra in ("", *requirement.extras)]
    for needed in map(Requirement, package.requires or ()):
        if not needed.marker or any(map(needed.marker.evaluate, extras)):
            install(needed, folder, done)


_SERVE_AND_ASK = """
import os, threading, urllib.request
from educe_jax.serving import app, http
from experiments import serve, program

def ask_and_stop(app, listener, serve_forever=http.serve):
    def ask():
        address = "http://127.0.0.1:%d/predict" % listener.getsockname()[1]
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            print(opener.open(address, b'{"texts": ["Late!"]}').read().decode(), flush=True)
        finally:
            os._exit(0)

    listener.listen()
    threading.Thread(target=ask).start()
    serve_forever(app, listener)

http.serve = ask_and_stop
program.run(serve.main, serve.ServeOptions, app.Limits)
"""


def test_it_runs_with_only_the_packages_that_its_folder_names(light, tickets_export, tmp_path):
    (site := tmp_path / "site").mkdir()
    for line in (tickets_export / "requirements.txt").read_text().splitlines()[1:]:
        install(Requirement(line), site, set())
    assert not {"jax", "scipy", "pyarrow"} & {path.name for path in site.iterdir()}

    def python(*arguments):
        variables = {"PYTHONPATH": f"{site}:{planted.ROOT}", "PYTHONUTF8": "1"}
        command = [sys.executable, "-S", *map(str, arguments)]
        return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=300)

    model, expected = f"--model_dir={tickets_export}", light.explain(["Late!"])
    table = planted.write_table(tmp_path / "a.csv", ["text"], [["Late!"]])
    predicted = python("-m", "experiments.predict", model, f"--input={table}")
    assert [json.loads(predicted.stdout or "0")] == expected, predicted.stderr
    assert (
        "Prediction: delivery" in python("-m", "experiments.predict", model, "--text=Late!").stdout
    )
    served = python("-c", _SERVE_AND_ASK, model, "--port=0")
    assert json.loads(served.stdout or "0") == {"records": expected}, served.stderr
    dated = planted.write_table(tmp_path / "b.csv", ["text", "day"], [["Late!", "3 March 2024"]])
    flags = f"--input={dated}", "--by=day", "--period=month", f"--output={tmp_path}/b.html"
    counted = python("-m", "experiments.topics", model, *flags)
    assert "1 text in 1 month" in counted.stdout, counted.stderr
    (tmp_path / "a.parquet").write_bytes(b"PAR1")
    refused = python("-m", "experiments.predict", model, f"--input={tmp_path}/a.parquet")
    assert "needs the package pyarrow" in refused.stderr

    install(Requirement("scikit-learn"), site, set())
    code = f"model = educe_jax.EduceClassifier.load({str(tickets_export)!r}); texts = ['Late!']"
    shown = "model.predict(texts)[0], model.transform(texts).sum(), len(model.explain(texts))"
    used = python("-c", f"import educe_jax; {code}; print({shown})")
    assert used.stdout == "delivery 1 1\n", used.stderr

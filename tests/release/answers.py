"""Compares what a saved model answers with what `record` wrote down beside it."""

import json

import pytest

import educe_jax


def expected_in(folder):
    return json.loads((folder / "expected.json").read_bytes())


def opened(model_folder, expected):
    return getattr(educe_jax, expected["estimator"]).load(model_folder)


def assert_answers(model_folder, expected, tolerance=1e-4):
    """Returns the model."""
    model = opened(model_folder, expected)
    _assert_holds(model.explain(expected["inputs"]), expected["records"], tolerance)
    _assert_holds(model.predict(expected["inputs"]).tolist(), expected["predictions"], tolerance)
    return model


def _assert_holds(found, expected, tolerance, path=""):
    """Everything in `expected` is in `found`, which may have further keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            _assert_holds(found[key], value, tolerance, f"{path}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), path
        for position, pair in enumerate(zip(found, expected, strict=True)):
            _assert_holds(*pair, tolerance, f"{path}[{position}]")
    else:
        assert found == pytest.approx(expected, abs=tolerance), path

"""The choice of precision and the warning of a failed accelerator, with stand-ins for devices."""

import logging
from types import SimpleNamespace

import pytest

from educe_jax.errors import UserError
from educe_jax.training import devices

CPU = SimpleNamespace(platform="cpu", device_kind="cpu")
TPU = SimpleNamespace(platform="tpu", device_kind="TPU v4")


def gpu(kind, capability):
    return SimpleNamespace(platform="gpu", device_kind=kind, compute_capability=capability)


@pytest.mark.parametrize(
    ("device", "expected"),
    [
        (gpu("V100", "7.0"), "float32"),
        (gpu("T4", "7.5"), "float32"),
        (gpu("A100", "8.0"), "bfloat16"),
        (gpu("B200", "10.0"), "bfloat16"),
        (TPU, "bfloat16"),
    ],
)
def test_bfloat16_is_chosen_only_where_it_exists(monkeypatch, device, expected):
    monkeypatch.setattr("jax.local_devices", lambda: [device])
    assert devices.precision(None) == expected
    assert devices.precision("float32") == "float32"


def test_bfloat16_is_refused_on_a_gpu_without_it(monkeypatch):
    monkeypatch.setattr("jax.local_devices", lambda: [gpu("T4", "7.5")])
    with pytest.raises(UserError, match="T4 has no bfloat16"):
        devices.precision("bfloat16")


@pytest.mark.parametrize(("platforms", "warns"), [(None, True), ("cpu", False)])
def test_a_gpu_that_fails_to_start_is_named(monkeypatch, caplog, platforms, warns):
    def found(platform=None):
        if platform:
            raise RuntimeError("the driver is too old")
        return [CPU]

    stand_in = SimpleNamespace(
        devices=found,
        device_count=lambda: 1,
        process_count=lambda: 1,
        config=SimpleNamespace(jax_platforms=platforms),
    )
    monkeypatch.setattr(devices, "jax", stand_in)
    monkeypatch.setattr(devices, "_NVIDIA_FILES", [__file__])
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    with caplog.at_level(logging.INFO, "educe_jax"):
        devices.announce()
    assert "Computing on the CPU." in caplog.text
    assert ("a GPU" in caplog.text and "the driver is too old" in caplog.text) == warns

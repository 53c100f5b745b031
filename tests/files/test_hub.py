"""The hub's client is a stand-in here, which writes where the real one would."""

from pathlib import Path

import huggingface_hub
import pytest

from educe_jax.files import hub

COMMIT = "a" * 40


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    """The files asked for. Neither cache can be written to, and the model has only a config."""
    asked = []

    def download(name, filename, cache_dir, **_):
        asked.append(filename)
        folder = Path(cache_dir, f"models--{name.replace('/', '--')}")
        files = {"refs/main": COMMIT, f"snapshots/{COMMIT}/config.json": "{}"}
        for path, content in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(content)
        if filename != "config.json":
            missing = huggingface_hub.errors.RemoteEntryNotFoundError
            raise missing.__new__(missing)
        return folder / "snapshots" / COMMIT / filename

    (tmp_path / "home").touch()
    monkeypatch.setenv("EDUCE_CACHE", str(tmp_path / "home/educe"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "home/hub"))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return asked


def test_a_model_is_fetched_once_without_a_writable_cache(downloads, caplog):
    assert [hub.fetch("some/model", "config.json").read_text() for _ in range(2)] == ["{}"] * 2
    assert hub.find("some/model", "modules.json") is None
    assert hub.revision("some/model") == COMMIT
    assert downloads == ["config.json", "modules.json"] and len(caplog.records) == 1


def test_a_tilde_is_the_home_folder(downloads, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "encoder").mkdir()
    (tmp_path / "encoder/config.json").touch()
    assert hub.fetch("~/encoder", "config.json") == tmp_path / "encoder/config.json"
    assert (hub.find("~/encoder", "modules.json"), hub.revision("~/encoder")) == (None, None)
    assert not downloads

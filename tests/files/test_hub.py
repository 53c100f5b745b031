"""The hub's client is a stand-in here, which writes where the real one would."""

from pathlib import Path

import httpx
import huggingface_hub
import pytest

from educe_jax import UserError
from educe_jax.files import hub, storage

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


@pytest.mark.parametrize("prefix", ["file://", "file:", "file://localhost"])
def test_a_file_url_is_a_local_path(prefix, tmp_path):
    storage.write_json(f"{prefix}{tmp_path}/my%20encoder/config.json", {})
    found = hub.fetch(f"{prefix}{tmp_path}/my encoder", "config.json")
    assert found == tmp_path / "my encoder/config.json"


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """Puts files into the cache of the real client, which has no network. Our own is empty."""
    monkeypatch.setenv("EDUCE_CACHE", str(tmp_path / "educe"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)

    def cached(*names, folder="snapshots"):
        for name in ("refs/main", *(f"{folder}/{COMMIT}/{name}" for name in names)):
            (path := tmp_path / "models--some--model" / name).parent.mkdir(0o755, True, True)
            path.write_text(COMMIT)

    cached("config.json", "model.safetensors", "tokenizer.json")
    return cached


@pytest.mark.parametrize(
    ("name", "folder"),
    [("extra.json", ".no_exist"), (".gitattributes", "snapshots"), ("modules.json", "snapshots")],
)
def test_offline_a_whole_copy_tells_what_a_model_lacks_and_a_part_does_not(offline, name, folder):
    with pytest.raises(UserError, match="could not be fetched"):
        hub.find("some/model", "extra.json")
    offline(name, folder=folder)
    assert hub.find("some/model", "extra.json") is None
    assert hub.find("some/model", "config.json").is_file()


def test_a_mirrors_404_is_remembered(offline, monkeypatch):
    def download(*_, **__):
        reply = httpx.Response(404, request=httpx.Request("HEAD", "http://localhost"))
        raise OSError from huggingface_hub.errors.HfHubHTTPError("", response=reply)

    with monkeypatch.context() as patch:
        patch.setattr(huggingface_hub, "hf_hub_download", download)
        assert hub.find("some/model", "modules.json") is None
    assert hub.find("some/model", "modules.json") is None

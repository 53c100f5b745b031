import shutil

import pytest


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)


@pytest.fixture
def inputs(request, tmp_path, monkeypatch):
    """Moves to a copy of the files that the module's release was trained on."""
    monkeypatch.chdir(shutil.copytree(request.module.RELEASE / "inputs", tmp_path / "inputs"))

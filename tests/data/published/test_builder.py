import dataclasses
import subprocess
import sys

import pytest
from tensorflow_datasets.core.utils import gcs_utils

from educe_jax.data import published
from educe_jax.data.published import agnews, builder, files
from educe_jax.errors import UserError
from educe_jax.files.cache import cache_dir

LOAD = """
import sys
from educe_jax.data import published
assert "tensorflow_datasets" not in sys.modules
print(published.load("agnews", sys.argv[1]).validation.inputs)
"""


@pytest.fixture(autouse=True)
def news(write_topics):
    write_topics()


def test_a_second_load_parses_nothing(data_dir, monkeypatch):
    first = published.load("agnews", data_dir)
    monkeypatch.setattr(agnews, "SOURCE", dataclasses.replace(agnews.SOURCE, read=None))
    assert published.load("agnews", data_dir).train.inputs == first.train.inputs


def test_changed_files_are_prepared_again(write_topics, data_dir):
    assert len(published.load("agnews", data_dir).train) == 32
    write_topics(train=20)
    assert len(published.load("agnews", data_dir).train) == 64


def test_a_failed_preparation_does_not_spoil_the_next(data_dir, monkeypatch):
    def full_disk(self, examples):
        raise OSError("No space left")

    with monkeypatch.context() as patch:
        patch.setattr(builder.PublishedSet, "_generate_examples", full_disk)
        with pytest.raises(UserError, match="Could not prepare AG News: No space left"):
            published.load("agnews", data_dir)
    assert len(published.load("agnews", data_dir).train) == 32


def test_bulk_reading_agrees_with_the_decoder_of_tfds(data_dir, tmp_path):
    prepared = builder.PublishedSet(agnews.SOURCE, files.locate(agnews.SOURCE, data_dir), tmp_path)
    prepared.prepare()
    decoded, examples = list(prepared.as_data_source("test")), prepared.read("test")
    assert [row["text"].decode() for row in decoded] == examples.inputs
    assert [row["targets"].tolist() for row in decoded] == examples.targets.tolist()


def test_cloud_storage_is_not_consulted(data_dir, monkeypatch):
    for name in ("gcs_dataset_info_files", "is_dataset_on_gcs"):
        monkeypatch.setattr(gcs_utils, name, lambda *_: pytest.fail("Asked cloud storage."))
    assert len(published.load("agnews", data_dir).test) == 8


def test_processes_that_prepare_at_once_agree_and_print_nothing_else(data_dir, cache, monkeypatch):
    command = [sys.executable, "-c", LOAD, data_dir]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    printed = [run.communicate()[0] for run in runs]
    monkeypatch.setenv("EDUCE_CACHE", str(cache / "another"))
    assert printed == [f"{published.load('agnews', data_dir).validation.inputs}\n"] * 2


def test_the_cache_follows_the_environment(cache, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    assert cache_dir("a") == cache / "a"
    monkeypatch.delenv("EDUCE_CACHE")
    assert cache_dir("a") == tmp_path / "xdg/educe_jax/a"
    monkeypatch.delenv("XDG_CACHE_HOME")
    assert cache_dir("a") == tmp_path / ".cache/educe_jax/a"


def test_an_unwritable_cache_costs_one_warning(data_dir, cache, caplog):
    cache.write_text("a file")
    assert [len(published.load("agnews", data_dir).train) for _ in range(2)] == [32, 32]
    assert caplog.text.count("Set EDUCE_CACHE") == 1


@pytest.mark.parametrize("pattern", ["*train.array_record*", "dataset_info.json", "features.json"])
def test_a_damaged_cache_is_prepared_anew(data_dir, cache, pattern):
    first = published.load("agnews", data_dir).train
    (path,) = cache.rglob(pattern)
    content = path.read_bytes()
    path.write_bytes(content[:150] + bytes(64) + content[214:])
    again = published.load("agnews", data_dir).train
    assert (again.inputs, again.targets.tolist()) == (first.inputs, first.targets.tolist())

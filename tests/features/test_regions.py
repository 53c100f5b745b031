import shutil

import numpy as np
import pytest
from PIL import Image

from educe_jax.data import photos
from educe_jax.errors import UserError
from educe_jax.features.photos import regions
from educe_jax.features.photos.regions import Backbone
from educe_jax.files import hub
from tests.photo_fixtures import resnet_tensors, write_backbone, write_class_photos


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    return Backbone.fetch(str(write_backbone(tmp_path_factory.mktemp("backbone"))))


@pytest.fixture
def paths(tmp_path):
    return photos.list_photos(write_class_photos(tmp_path / "photos", per_class=3))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(regions, "cache_dir", lambda name, **_: tmp_path / "cache" / name)
    return tmp_path / "cache"


def test_features_do_not_depend_on_batch_neighbours(backbone, paths, cache):
    together = backbone.features(paths)
    assert (together.shape, together.dtype) == ((9, 49, 32), np.float16)
    assert (backbone.grid, backbone.dimension) == (7, 32)
    np.testing.assert_array_equal([backbone.features([path])[0] for path in paths], together)
    assert backbone.features([]).shape == (0, 49, 32)
    assert not cache.exists()


@pytest.mark.parametrize("size", [(500, 280), (280, 500)])
def test_a_region_responds_to_its_box_and_not_to_the_margins(backbone, tmp_path, size):
    def features(*patches):
        photo = Image.new("RGB", size, "grey")
        for colour, box in patches:
            photo.paste(colour, box)
        photo.save(tmp_path / "photo.png")
        return backbone.features([str(tmp_path / "photo.png")])[0].astype(float)

    plain = features()
    red_margins = features(("red", (0, 0, *size)), ("grey", photos.region_box(size, 0, 1)))
    np.testing.assert_array_equal(red_margins, plain)
    marked = features(("red", photos.region_box(size, 12, 7)))
    row, column = divmod(np.abs(marked - plain).sum(1).argmax(), 7)
    assert abs(row - 1) <= 1 and abs(column - 5) <= 1  # Receptive fields overlap.


def test_a_saved_backbone_loads_offline(backbone, paths, tmp_path, monkeypatch):
    backbone.save(tmp_path / "saved")
    monkeypatch.delattr(hub, "fetch")
    loaded = Backbone.load(tmp_path / "saved")
    np.testing.assert_array_equal(loaded.features(paths), backbone.features(paths))


def test_cached_features_are_not_computed_again(backbone, paths, cache, tmp_path, monkeypatch):
    expected = backbone.features(paths, cache=True)
    renamed = str(shutil.copy(paths[4], tmp_path / "renamed.png"))
    monkeypatch.delattr(photos, "open_photo")
    again = Backbone(resnet_tensors()).features([renamed, paths[0]], cache=True)
    np.testing.assert_array_equal(again, expected[[4, 0]])


def test_the_cache_follows_photos_and_weights_and_repairs_itself(backbone, paths, cache):
    backbone.features(paths, cache=True)
    for entry in sorted(cache.rglob("*.float16"))[:3]:
        entry.write_bytes(entry.read_bytes()[:100])
    Image.new("RGB", (40, 40), "blue").save(paths[0])
    for model in (backbone, Backbone(resnet_tensors(seed=1))):
        np.testing.assert_array_equal(model.features(paths, cache=True), model.features(paths))


def test_an_unwritable_cache_stops_nothing(backbone, paths, cache):
    cache.touch()
    np.testing.assert_array_equal(backbone.features(paths, cache=True), backbone.features(paths))


@pytest.mark.parametrize("use_cache", [False, True])
def test_a_missing_photo_is_named(backbone, tmp_path, cache, use_cache):
    with pytest.raises(UserError, match="absent.png"):
        backbone.features([str(tmp_path / "absent.png")], use_cache)


@pytest.mark.parametrize(
    "filename, contents, message",
    [
        ("config.json", '{"architecture": "resnetblur18"}', "resnet18 or vgg11.*resnetblur18"),
        ("config.json", '{"model_type": "bert"}', "is a bert"),
        ("config.json", "{", "config.json is not"),
        ("model.safetensors", "cut short", "model.safetensors cannot be used"),
    ],
)
def test_unsuitable_models_are_refused(tmp_path, filename, contents, message):
    (write_backbone(tmp_path) / filename).write_text(contents)
    with pytest.raises(UserError, match=message):
        Backbone.fetch(str(tmp_path))


def test_undefined_weights_are_refused(paths):
    with pytest.raises(UserError, match="check its weights"):
        Backbone(resnet_tensors() | {"bn1.bias": np.full(8, np.nan)}).features(paths)

import shutil
import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image

from educe_jax.data import photos
from educe_jax.errors import UserError
from tests.photo_fixtures import write_class_photos

WHITE = (255, 255, 255)
UPRIGHT = np.kron(np.arange(18).reshape(2, 3, 3) * 14, np.ones((16, 16, 1))).astype(np.uint8)
# How a camera stores the upright scene under each EXIF orientation.
STORED = {
    1: UPRIGHT,
    2: UPRIGHT[:, ::-1],
    3: UPRIGHT[::-1, ::-1],
    4: UPRIGHT[::-1],
    5: UPRIGHT.swapaxes(0, 1),
    6: np.rot90(UPRIGHT),
    7: UPRIGHT[::-1, ::-1].swapaxes(0, 1),
    8: np.rot90(UPRIGHT, -1),
}


def save_turned(path, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(STORED[orientation]).save(path, exif=exif, quality=98)
    return path


def save_truncated(path):
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def save_huge_header(path, side):
    Image.new("L", (1, 1)).save(path)
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)


@pytest.mark.parametrize(
    "name, mode, colour, options, expected",
    [
        ("rgb.bmp", "RGB", (10, 120, 240), {}, (10, 120, 240)),
        ("grey.jpg", "L", 90, {}, (90, 90, 90)),
        ("bilevel.png", "1", 1, {}, WHITE),
        ("deep.png", "I;16", 100 * 257, {}, (100, 100, 100)),
        ("deep.tif", "I;16B", 100 * 257, {}, (100, 100, 100)),
        ("deep.pgm", "I", 100 * 257, {}, (100, 100, 100)),
        ("deep_clear.png", "I;16", 5000, {"transparency": 5000}, WHITE),
        ("float.tif", "F", 0.2, {}, (51, 51, 51)),
        ("palette.gif", "P", (200, 30, 60), {}, (200, 30, 60)),
        ("palette_clear.png", "P", (200, 30, 60), {"transparency": 0}, WHITE),
        ("clear.png", "RGBA", (0, 0, 0, 0), {}, WHITE),
        ("half_clear.webp", "RGBA", (255, 0, 0, 128), {"lossless": True}, (255, 127, 127)),
        ("grey_clear.png", "LA", (0, 51), {}, (204, 204, 204)),
        ("keyed.png", "RGB", (1, 2, 3), {"transparency": (1, 2, 3)}, WHITE),
        ("cmyk.jpg", "CMYK", (255, 0, 100, 0), {}, (0, 255, 155)),
        ("lab.tif", "LAB", (255, 128, 128), {}, WHITE),
        ("bad_exif.png", "RGB", (9, 8, 7), {"exif": b"Exif\0\0nonsense"}, (9, 8, 7)),
        ("png_in_disguise.jpg", "RGB", (9, 8, 7), {"format": "PNG"}, (9, 8, 7)),
    ],
)
def test_every_kind_of_photo_opens_as_rgb(tmp_path, name, mode, colour, options, expected):
    Image.new(mode, (12, 8), colour).save(tmp_path / name, **options)
    photo = photos.open_photo(tmp_path / name)
    assert photo.mode == "RGB"
    np.testing.assert_allclose(np.asarray(photo, int), np.full((8, 12, 3), expected), atol=2)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", STORED)
def test_turned_photos_and_their_boxes_are_upright(tmp_path, suffix, orientation):
    path = save_turned(tmp_path / f"turned.{suffix}", orientation)
    photo = photos.open_photo(path)
    assert photos.photo_size(path) == photo.size == (48, 32)
    np.testing.assert_allclose(np.asarray(photo, int), UPRIGHT, atol=6)
    assert photos.region_box(photos.photo_size(path), 1, 2) == (24, 0, 40, 16)
    assert ExifTags.Base.Orientation not in photo.getexif()


@pytest.mark.parametrize(
    "size, region, box",
    [
        ((224, 224), 8, (32, 32, 64, 64)),
        ((1000, 700), 0, (150, 0, 250, 100)),
        ((1000, 700), 6, (750, 0, 850, 100)),
        ((700, 1000), 42, (0, 750, 100, 850)),
        ((1, 1), 24, (0, 0, 1, 1)),
    ],
)
def test_region_box(size, region, box):
    assert photos.region_box(size, region, 7) == box


def test_boxes_tile_the_centre_square():
    covered = np.zeros((100, 131), int)
    for region in range(49):
        left, top, right, bottom = photos.region_box((131, 100), region, 7)
        covered[top:bottom, left:right] += 1
    assert (covered[:, 15:115] == 1).all() and covered.sum() == 100 * 100


@pytest.mark.parametrize("name", ["cut.jpg", "cut.png", "empty.jpg", "text.png", "absent.jpg"])
@pytest.mark.parametrize("read", [photos.open_photo, photos.list_photos])
def test_unreadable_photos_are_named(tmp_path, name, read):
    save_truncated(tmp_path / "cut.jpg")
    save_truncated(tmp_path / "cut.png")
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "text.png").write_text("<html>Not found</html>")
    with pytest.raises(UserError, match=name):
        read(tmp_path / name)


@pytest.mark.parametrize("side", [10_001, 500_000])
def test_huge_photos_are_refused_from_the_header(tmp_path, side, recwarn):
    save_huge_header(tmp_path / "huge.png", side)
    with pytest.raises(UserError, match="huge.png is too large.*100,000,000 pixels"):
        photos.open_photo(tmp_path / "huge.png")
    assert not recwarn


def test_listing_ignores_strays_and_reports_unreadable_photos(tmp_path, caplog):
    good = ["a.JPG", "b.png", "more.jpg/c.jpeg"]
    for name in [*good, "._a.jpg", "__MACOSX/a.jpg", ".thumbnails/a.png"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new("RGB", (4, 4)).save(tmp_path / name)
    for name in [".DS_Store", "Thumbs.db", "notes.txt", "phone.heic"]:
        (tmp_path / name).write_text("stray")
    (tmp_path / "more.jpg" / "loop").symlink_to(tmp_path)
    save_truncated(tmp_path / "cut.jpg")
    save_huge_header(tmp_path / "huge.png", 50_000)

    assert photos.list_photos(tmp_path) == [str(tmp_path / name) for name in good]
    assert photos.list_photos(tmp_path / "b.png") == [str(tmp_path / "b.png")]
    expected = ["cut.jpg", "huge.png", "phone.heic", "Skipped 3 of the 6"]
    assert all(part in line for part, line in zip(expected, caplog.messages, strict=True))


def test_a_folder_without_photos_is_refused(tmp_path):
    with pytest.raises(UserError, match="no readable photos"):
        photos.list_photos(tmp_path)


def test_corpus_holds_out_validation_and_keeps_the_label_order(tmp_path):
    train = write_class_photos(tmp_path / "train", per_class=20)
    test = write_class_photos(tmp_path / "test", per_class=2, seed=1)
    shutil.rmtree(test / "circle")
    (train / "notes").mkdir()

    corpus = photos.load_corpus(train, None, test)

    assert (corpus.task, corpus.labels) == ("classes", ("circle", "square", "triangle"))
    assert corpus.train.targets.sum(0).tolist() == [17, 17, 17]
    assert corpus.validation.targets.sum(0).tolist() == [3, 3, 3]
    assert corpus.test.targets.sum(0).tolist() == [0, 2, 2]
    for split in (corpus.train, corpus.validation, corpus.test):
        for path, column in zip(split.inputs, split.targets.argmax(1), strict=True):
            assert f"/{corpus.labels[column]}/" in path
    assert len(photos.load_corpus(train, test, None).train) == 60


def test_copies_of_a_photo_stay_on_one_side(tmp_path):
    for path in list(write_class_photos(tmp_path).glob("*/*.png")):
        shutil.copy(path, path.with_stem(f"{path.stem} copy"))
    corpus = photos.load_corpus(tmp_path, None, None)
    held = set(map(photos.photo_digest, corpus.validation.inputs))
    assert held and held.isdisjoint(map(photos.photo_digest, corpus.train.inputs))


def test_mistaken_layouts_are_explained(tmp_path):
    write_class_photos(tmp_path, per_class=1)
    with pytest.raises(UserError, match="lack: triangle"):
        photos.load_examples(tmp_path, ("circle", "square"))
    with pytest.raises(UserError, match="one subfolder of photos per class"):
        photos.load_corpus(tmp_path / "circle", None, None)
    with pytest.raises(UserError, match="absent cannot be read"):
        photos.load_corpus(tmp_path / "absent", None, None)
    shutil.rmtree(tmp_path / "circle")
    shutil.rmtree(tmp_path / "square")
    with pytest.raises(UserError, match="only triangle"):
        photos.load_corpus(tmp_path, None, None)

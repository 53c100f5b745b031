"""Photos on disk: finding them, opening them upright in RGB, and locating regions in them."""

import contextlib
import logging
import os
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from educe_jax.data import user_files
from educe_jax.data.examples import Corpus, Examples
from educe_jax.data.tables.labelled import require_no_splits
from educe_jax.errors import UserError
from educe_jax.files.digests import digest_of_file
from educe_jax.files.paths import expanded

Box = tuple[int, int, int, int]  # Left, top, right, bottom; the last two are exclusive.

MAX_PIXELS = 100_000_000

# Pillow knows many more, some of which start other programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "GIF", "BMP", "TIFF", "PPM")
# Phone photos that Pillow cannot read. They are reported, rather than taken for stray files.
_UNSUPPORTED_SUFFIXES = (".heic", ".heif")
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir")

logger = logging.getLogger(__name__)


def open_photo(path: str | Path) -> Image.Image:
    """The photo in RGB, turned as its EXIF data say, with white behind any transparency."""
    with _opened(path) as image:
        orientation, photo = _orientation(image), _to_rgb(image)
    photo.info.clear()  # Damaged metadata or a CMYK profile would follow it into saved copies.
    photo.getexif()[ExifTags.Base.Orientation] = orientation
    return ImageOps.exif_transpose(photo)


def photo_size(path: str | Path) -> tuple[int, int]:
    """The upright width and height, without decoding the pixels."""
    with _opened(path) as image:
        return (image.height, image.width) if _orientation(image) in (5, 6, 7, 8) else image.size


def photo_digest(path: str | Path) -> str:
    """A hash of the file's contents."""
    try:
        return digest_of_file(expanded(path))
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from error


def region_box(size: tuple[int, int], region: int, grid: int) -> Box:
    """A cell of the centre square, counted row by row. With `grid=1`, the whole square."""
    side = min(size)
    row, column = divmod(int(region), grid)
    left, right = _cell_edges((size[0] - side) // 2, side, column, grid)
    top, bottom = _cell_edges((size[1] - side) // 2, side, row, grid)
    return left, top, right, bottom


def list_photos(path: str | Path) -> list[str]:
    """The photo at `path`, or the readable ones at any depth under that folder, sorted."""
    if not expanded(path).is_dir():
        _decode(path)
        return [str(path)]
    candidates = sorted(map(str, _photo_files(expanded(path))))
    photos = [photo for photo in candidates if _is_readable(photo)]
    if skipped := len(candidates) - len(photos):
        logger.warning("Skipped %d of the %d photos in %s.", skipped, len(candidates), path)
    if not photos:
        raise UserError(f"{path} holds no readable photos ({', '.join(_FORMATS)}).")
    return photos


def load_examples(folder: str | Path, labels: Sequence[str]) -> Examples:
    """The photos in a folder with one subfolder per class. It need not have every class."""
    classes = _class_names(expanded(folder))
    if unknown := [name for name in classes if name not in labels]:
        raise UserError(
            f"{folder} has classes that the training photos lack: {', '.join(unknown)}. "
            f"The known ones are {', '.join(labels)}."
        )
    if loose := sum(map(_is_photo_file, _visible(expanded(folder)))):
        logger.warning("Skipped %d photos that lie in %s, outside any class folder.", loose, folder)
    photos = [list_photos(Path(folder, name)) for name in classes]
    columns = np.repeat([labels.index(name) for name in classes], [len(some) for some in photos])
    targets = np.eye(len(labels), dtype=np.uint8)[columns]
    return Examples([photo for some in photos for photo in some], targets)


def load_corpus(
    train_folder: str | Path,
    validation_folder: str | Path | None = None,
    test_folder: str | Path | None = None,
    options: user_files.FileOptions | None = None,
) -> Corpus:
    """Without a validation folder, 15% of the training photos are held out, 4,000 at most."""
    labels = _class_names(expanded(train_folder))
    require_no_splits(expanded(train_folder), set(labels))
    if len(labels) < 2:
        raise UserError(
            f"{train_folder} needs two or more class folders, but has only {labels[0]}."
        )
    train = load_examples(train_folder, labels)
    if validation_folder is None:
        train, validation = _hold_out(train, options or user_files.FileOptions())
    else:
        validation = load_examples(validation_folder, labels)
    test = None if test_folder is None else load_examples(test_folder, labels)
    return Corpus("classes", labels, train, validation, test, validation_folder is None)


@contextlib.contextmanager
def _opened(path: str | Path) -> Iterator[Image.Image]:
    """The photo with only its header read. A failure to decode it later is reported too."""
    formats = sorted(set(_suffix_formats().values()))
    try:
        # Pillow warns of odd metadata, and of sizes by a limit of its own.
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(expanded(path), formats=formats) as image,
        ):
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError as error:
        raise UserError(f"{path} is too large: the limit is {MAX_PIXELS:,} pixels.") from error
    except UnidentifiedImageError as error:
        raise UserError(f"{path} is not a readable photo ({', '.join(_FORMATS)}).") from error
    except Exception as error:  # Decoders meet damaged files with errors of many types.
        reason = getattr(error, "strerror", None) or error
        raise UserError(f"{path} cannot be read: {reason}.") from error


def _orientation(image: Image.Image) -> int:
    if image.format == "TIFF":  # Pillow turns these itself.
        return 1
    try:
        # PNG's own method would decode the pixels, in search of data that viewers ignore.
        return int(Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1))
    except Exception:  # Damaged metadata is no reason to lose the photo.
        return 1


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I") or image.mode == "F":
        image = _to_eight_bits(image)
    if not image.has_transparency_data:
        return image.convert("RGB")
    photo, layer = Image.new("RGB", image.size, "white"), image.convert("RGBA")
    photo.paste(layer, mask=layer)
    return photo


def _to_eight_bits(image: Image.Image) -> Image.Image:
    """Rescales 16-bit or floating-point grey, which Pillow's conversion would clip at 255."""
    values = np.asarray(image)
    if image.mode == "F":
        grey = (np.nan_to_num(values).clip(0, 1) * 255).round().astype(np.uint8)
    else:
        grey = (values.clip(0, 65535) >> 8).astype(np.uint8)
    if "transparency" in image.info:
        grey[values == image.info["transparency"]] = 255
    return Image.fromarray(grey)


def _cell_edges(start: int, side: int, index: int, grid: int) -> tuple[int, int]:
    low, high = index * side // grid, (index + 1) * side // grid
    return start + low, start + max(high, low + 1)  # A photo may be narrower than the grid.


def _decode(path: str | Path) -> None:
    """Only decoding reveals truncation. A JPEG allows it at a fraction of the size and cost."""
    with _opened(path) as image:
        image.draft(None, (1, 1))
        image.load()


def _is_readable(path: str) -> bool:
    try:
        _decode(path)
    except UserError as error:
        logger.warning("%s Skipping it.", error)
        return False
    return True


def _suffix_formats() -> dict[str, str]:
    return {end: kind for end, kind in Image.registered_extensions().items() if kind in _FORMATS}


def _is_photo_file(path: Path) -> bool:
    return path.suffix.lower() in (*_suffix_formats(), *_UNSUPPORTED_SUFFIXES) and not path.is_dir()


def _visible(folder: Path) -> list[Path]:
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise UserError(f"The folder {folder} cannot be read: {error.strerror}.") from error
    return [folder / name for name in names if name[0] != "." and name not in _SYSTEM_FOLDERS]


def _photo_files(folder: Path, parents: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Follows links, except those that lead back to a folder above."""
    parents = (*parents, folder.resolve())
    for path in _visible(folder):
        if _is_photo_file(path):
            yield path
        elif path.is_dir() and path.resolve() not in parents:
            yield from _photo_files(path, parents)


def _class_names(folder: Path) -> tuple[str, ...]:
    """The subfolders that hold photos."""
    subfolders = [path for path in _visible(folder) if path.is_dir()]
    if names := tuple(path.name for path in subfolders if any(_photo_files(path))):
        return names
    raise UserError(f"{folder} needs one subfolder of photos per class, such as cat/ and dog/.")


def _hold_out(examples: Examples, options: user_files.FileOptions) -> tuple[Examples, Examples]:
    """Splits by contents, so that copies of a photo stay on one side."""
    digests = [photo_digest(path) for path in examples.inputs]
    _, validation = user_files.hold_out(Examples(digests, examples.targets), options)
    held = np.isin(digests, validation.inputs)
    return examples.take(np.flatnonzero(~held)), examples.take(np.flatnonzero(held))

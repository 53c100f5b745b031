"""Photos and their regions as small JPEGs, to embed in a page."""

import base64
import io

from PIL import Image

from educe_jax.data import photos

_WORKING_SIDE, _PHOTO_SIDE, _PATCH_SIDE = 400, 240, 72


def reduced(path: str) -> Image.Image:
    """Small enough to keep many in memory, and large enough to cut patches from."""
    photo = photos.open_photo(path)
    photo.thumbnail((_WORKING_SIDE, _WORKING_SIDE))
    return photo


def whole(photo: Image.Image) -> str:
    small = photo.copy()
    small.thumbnail((_PHOTO_SIDE, _PHOTO_SIDE))
    return _data_uri(small)


def patch(photo: Image.Image, region: int, grid: int) -> str:
    """The region in the middle third, with its surroundings, which the backbone also saw."""
    left, top, right, bottom = photos.region_box(photo.size, region, grid)
    around = (2 * left - right, 2 * top - bottom, 2 * right - left, 2 * bottom - top)
    return _data_uri(photo.crop(around).resize((_PATCH_SIDE, _PATCH_SIDE)))


def _data_uri(image: Image.Image) -> str:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=70, optimize=True)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()

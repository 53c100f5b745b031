"""Photos and their regions as small JPEGs, to embed in a page."""

import base64
import io

from PIL import Image

from educe_jax.data import photos

_WORKING_SIDE, _PHOTO_SIDE, _PATCH_SIDE = 800, 240, 72


def whole(path: str) -> str:
    photo = photos.open_photo(path)
    photo.thumbnail((_PHOTO_SIDE, _PHOTO_SIDE))
    return _data_uri(photo)


def patch(path: str, box: photos.Box) -> str:
    """The box in the middle third, with its surroundings, which the backbone also saw."""
    photo = photos.open_photo(path)
    factor = max(photo.size) // _WORKING_SIDE + 1  # The crop may be nine times the photo's size.
    left, top, right, bottom = (edge / factor for edge in box)
    around = (2 * left - right, 2 * top - bottom, 2 * right - left, 2 * bottom - top)
    return _data_uri(photo.reduce(factor).crop(around).resize((_PATCH_SIDE, _PATCH_SIDE)))


def _data_uri(image: Image.Image) -> str:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=70, optimize=True)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()

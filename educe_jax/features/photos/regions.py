"""Region vectors of photos, from a pretrained backbone, and their cache on disk."""

import contextlib
import functools
import hashlib
import json
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import numpy as np
import safetensors.numpy
from jaxtyping import Array, Float, Float16, UInt8
from PIL import Image
from tqdm import tqdm

from educe_jax.data import photos
from educe_jax.errors import UserError
from educe_jax.files import hub, paths
from educe_jax.files.cache import cache_dir
from educe_jax.models.encoders import backbones

_PHOTOS_IN_FLIGHT = 32
_SAVED_FILE = "backbone.safetensors"
_CACHE_NAME = "regions-1"  # Renumber it when the same photo and weights give other features.


class Backbone:
    """A frozen ResNet-18 or VGG-11, made from tensors under timm's names.

    Attributes:
        grid: The number of regions along each side of a photo's centre square.
        dimension: The length of a region's vector.
    """

    def __init__(self, tensors: backbones.Tensors) -> None:
        self._tensors = {name: t for name, t in tensors.items() if backbones.is_needed(name)}
        self._network, variables = backbones.from_timm(tensors)
        self._variables = jax.device_put(variables)
        self.grid: int = backbones.GRID
        self.dimension: int = self._network.widths[-1]

    @classmethod
    def fetch(cls, name: str) -> "Backbone":
        """The backbone of a Hugging Face id, or of a folder with a model.safetensors."""
        if not (folder := paths.expanded(name)).is_dir() or (folder / "config.json").is_file():
            _check_architecture(name)
        return cls._read(hub.fetch(name, "model.safetensors"))

    @classmethod
    def load(cls, folder: Path) -> "Backbone":
        """The backbone that `save` wrote. It needs no network."""
        return cls._read(Path(folder, _SAVED_FILE))

    def save(self, folder: Path) -> None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        Path(folder, _SAVED_FILE).write_bytes(safetensors.numpy.save(self._tensors))

    def features(
        self, paths: Sequence[str], cache: bool = False
    ) -> Float16[np.ndarray, "photos regions dimension"]:
        """The vectors of each photo's regions, in the order of `photos.region_box`."""
        features = np.empty((len(paths), self.grid**2, self.dimension), np.float16)
        entries = self._cache_entries(paths) if cache else []
        missing = [
            row
            for row in range(len(paths))
            if not (cache and _restore(entries[row], features[row]))
        ]
        computed = self._compute([paths[row] for row in missing])
        progress = tqdm(computed, "Photo features", len(missing), delay=3, mininterval=1)
        for row, regions in zip(missing, progress, strict=True):
            features[row] = regions
            if cache:
                _store(entries[row], features[row])
        return features

    @classmethod
    def _read(cls, path: Path) -> "Backbone":
        try:
            with safetensors.safe_open(path, "numpy") as file:
                needed = filter(backbones.is_needed, file.keys())
                return cls({name: file.get_tensor(name) for name in needed})
        except (OSError, TypeError, ValueError, safetensors.SafetensorError) as error:
            raise UserError(f"{path} cannot be used as a backbone: {error}.") from error

    def _compute(self, paths: Sequence[str]) -> Iterator[Float[np.ndarray, "regions dimension"]]:
        # In a batch, a photo's rounding would depend on its place. So each runs alone, and two
        # at a time keep the cores as busy as a batch would.
        with ThreadPoolExecutor(2) as pool:
            for start in range(0, len(paths), _PHOTOS_IN_FLIGHT):
                squares = map(_centre_square, paths[start : start + _PHOTOS_IN_FLIGHT])
                yield from pool.map(self._encode, squares)

    def _encode(
        self, pixels: UInt8[np.ndarray, "side side 3"]
    ) -> Float[np.ndarray, "regions dimension"]:
        regions = np.asarray(_regions(self._network, self._variables, pixels))
        if not (regions <= np.finfo(np.float16).max).all():
            raise UserError("The backbone gives huge or undefined features: check its weights.")
        return regions

    def _cache_entries(self, paths: Sequence[str]) -> list[Path]:
        """One file per photo, so that other splits and interrupted runs reuse the work."""
        weights = hashlib.sha256(safetensors.numpy.save(self._tensors)).hexdigest()[:16]
        folder = cache_dir(_CACHE_NAME, is_private=True) / weights
        return [folder / f"{photos.photo_digest(path)}.float16" for path in paths]


def _check_architecture(name: str) -> None:
    """Spares a useless download, and catches variants that share ResNet-18's tensor names."""
    path = hub.fetch(name, "config.json")
    try:
        config = json.loads(path.read_bytes())
        architecture = config.get("architecture") or config.get("model_type")
    except (ValueError, AttributeError) as error:
        raise UserError(f"{path} is not a model's configuration: {error}.") from error
    if architecture not in (None, *backbones.ARCHITECTURES):
        raise UserError(
            f"The backbone must be timm's resnet18 or vgg11, such as timm/resnet18.a1_in1k, "
            f"but {name} is a {architecture}."
        )


def _centre_square(path: str) -> UInt8[np.ndarray, "side side 3"]:
    """Cropped rather than padded, since padding lets a photo's shape give its class away."""
    photo = photos.open_photo(path)
    square = photo.crop(photos.region_box(photo.size, 0, grid=1))
    return np.asarray(square.resize((backbones.SIDE, backbones.SIDE), Image.Resampling.BICUBIC))


@functools.partial(jax.jit, static_argnums=0)
def _regions(
    network: backbones.ResNet18 | backbones.Vgg11,
    variables: dict,
    pixels: UInt8[Array, "side side 3"],
) -> Float[Array, "regions dimension"]:
    grid = network.bind(variables)(backbones.normalise(pixels)[None])
    return grid.reshape(-1, grid.shape[-1])


def _restore(entry: Path, into: Float16[np.ndarray, "regions dimension"]) -> bool:
    """Whether the entry was there in full, and now fills `into`."""
    try:
        with entry.open("rb") as file:
            return file.readinto(into.data) == into.nbytes
    except OSError:
        return False


def _store(entry: Path, regions: Float16[np.ndarray, "regions dimension"]) -> None:
    """Writes, then renames, so that a run beside this one never reads half an entry."""
    with contextlib.suppress(OSError):  # A full or read-only cache costs only time.
        entry.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=entry.parent) as scratch:
            draft = Path(scratch, entry.name)
            draft.write_bytes(regions.tobytes())
            draft.replace(entry)

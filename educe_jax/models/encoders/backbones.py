"""Frozen convolutional networks that turn a photo into a grid of region vectors."""

from collections.abc import Mapping

import flax.linen as nn
import jax
import numpy as np
from flax import traverse_util
from jaxtyping import Array, Float, UInt8

from educe_jax.errors import UserError

Tensors = Mapping[str, np.ndarray]

ARCHITECTURES = ("resnet18", "vgg11")
SIDE = 224
GRID = SIDE // 32  # Both networks halve the resolution five times.

_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
_BATCH_NORM_EPSILON = 1e-5
_BATCH_NORM_PARTS = ("weight", "bias", "running_mean", "running_var")
# Positions in timm's `features` sequence, which also counts activations and pools.
_VGG_STAGES = ((0,), (3,), (6, 8), (11, 13), (16, 18))


class ResNet18(nn.Module):
    """He et al. (2016) up to the last block, with batch norm folded into the convolutions."""

    widths: tuple[int, ...] = (64, 128, 256, 512)

    @nn.compact
    def __call__(self, x: Float[Array, "photos side side 3"]) -> Float[Array, "photos grid grid d"]:
        x = nn.relu(_conv("conv1", self.widths[0], 7, stride=2)(x))
        x = nn.max_pool(x, (3, 3), (2, 2), padding=((1, 1), (1, 1)))
        for stage, width in enumerate(self.widths, 1):
            x = _residual_block(x, f"layer{stage}.0", width, stride=1 if stage == 1 else 2)
            x = _residual_block(x, f"layer{stage}.1", width, stride=1)
        return x


class Vgg11(nn.Module):
    """Configuration A of Simonyan and Zisserman (2014), up to the last pool."""

    widths: tuple[int, ...] = (64, 128, 256, 512, 512)

    @nn.compact
    def __call__(self, x: Float[Array, "photos side side 3"]) -> Float[Array, "photos grid grid d"]:
        for positions, width in zip(_VGG_STAGES, self.widths, strict=True):
            for position in positions:
                x = nn.relu(_conv(f"features.{position}", width, 3)(x))
            x = nn.max_pool(x, (2, 2), (2, 2))
        return x


def normalise(pixels: UInt8[Array, "*pixels 3"]) -> Float[Array, "*pixels 3"]:
    """RGB values from 0 to 255, on the scale that the ImageNet weights were trained with."""
    return (pixels / 255 - _IMAGENET_MEAN) / _IMAGENET_DEVIATION


def is_needed(name: str) -> bool:
    """Whether a tensor of a timm checkpoint affects the regions. The classifier's do not."""
    in_classifier = name.startswith(("fc.", "pre_logits.", "head.", "classifier."))
    return not in_classifier and not name.endswith("num_batches_tracked")


def from_timm(tensors: Tensors) -> tuple[ResNet18 | Vgg11, dict]:
    """The network that the tensors describe, as wide as they are, and its Flax variables."""
    tensors = {name: t.astype(np.float32) for name, t in tensors.items() if is_needed(name)}
    network: ResNet18 | Vgg11
    if tensors.keys() == _tensor_names(layers := _resnet_layers()):
        network = ResNet18(tuple(len(tensors[f"layer{n}.0.conv1.weight"]) for n in (1, 2, 3, 4)))
    elif tensors.keys() == _tensor_names(layers := _vgg_layers()):
        network = Vgg11(tuple(len(tensors[f"features.{at[0]}.weight"]) for at in _VGG_STAGES))
    else:
        raise UserError("its tensors are not those of timm's resnet18 or vgg11")
    variables = {"params": {conv: _folded(tensors, conv, norm) for conv, norm in layers.items()}}
    photo = jax.ShapeDtypeStruct((1, SIDE, SIDE, 3), np.float32)
    if _shapes(variables) != _shapes(jax.eval_shape(network.init, jax.random.key(0), photo)):
        raise UserError("its tensors do not have the shapes of timm's resnet18 or vgg11")
    return network, variables


def _conv(name: str, width: int, size: int, stride: int = 1) -> nn.Conv:
    # "SAME" would pad a strided convolution unevenly, unlike PyTorch. Full precision keeps
    # accelerators from rounding, so that features cached on one device suit another.
    return nn.Conv(width, (size, size), stride, size // 2, precision="highest", name=name)


def _residual_block(
    x: Float[Array, "photos rows columns channels"], name: str, width: int, stride: int
) -> Float[Array, "photos new_rows new_columns width"]:
    shortcut = x if stride == 1 else _conv(f"{name}.downsample.0", width, 1, stride)(x)
    x = nn.relu(_conv(f"{name}.conv1", width, 3, stride)(x))
    return nn.relu(_conv(f"{name}.conv2", width, 3)(x) + shortcut)


def _resnet_layers() -> dict[str, str | None]:
    """timm's name of each convolution, and of the batch norm after it."""
    blocks = [f"layer{stage}.{block}" for stage in (1, 2, 3, 4) for block in (0, 1)]
    return {
        "conv1": "bn1",
        **{f"{block}.conv{n}": f"{block}.bn{n}" for block in blocks for n in (1, 2)},
        **{f"layer{n}.0.downsample.0": f"layer{n}.0.downsample.1" for n in (2, 3, 4)},
    }


def _vgg_layers() -> dict[str, str | None]:
    return {f"features.{position}": None for stage in _VGG_STAGES for position in stage}


def _tensor_names(layers: Mapping[str, str | None]) -> set[str]:
    names = {f"{conv}.weight" for conv in layers}
    for conv, norm in layers.items():
        names |= {f"{norm}.{part}" for part in _BATCH_NORM_PARTS} if norm else {f"{conv}.bias"}
    return names


def _folded(tensors: Tensors, conv: str, norm: str | None) -> dict[str, np.ndarray]:
    """A convolution in Flax's layout. A frozen batch norm is affine, so it merges into it."""
    kernel = tensors[f"{conv}.weight"].transpose(2, 3, 1, 0)
    if norm is None:
        return {"kernel": kernel, "bias": tensors[f"{conv}.bias"]}
    scale, shift, mean, variance = (tensors[f"{norm}.{part}"] for part in _BATCH_NORM_PARTS)
    gain = scale / np.sqrt(variance + _BATCH_NORM_EPSILON)
    return {"kernel": kernel * gain, "bias": shift - mean * gain}


def _shapes(variables: dict) -> dict[tuple[str, ...], tuple[int, ...]]:
    return {path: leaf.shape for path, leaf in traverse_util.flatten_dict(variables).items()}

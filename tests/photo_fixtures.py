"""Generated photos and random backbones, for tests that need neither the network nor PyTorch."""

from pathlib import Path

import numpy as np
import safetensors.numpy
from PIL import Image, ImageDraw

SHAPES = {"circle": (220, 40, 40), "square": (40, 180, 60), "triangle": (40, 70, 220)}


def resnet_tensors(widths=(8, 8, 16, 32), seed=0):
    """A random ResNet-18 under timm's names."""
    rng = np.random.default_rng(seed)
    tensors = {"fc.weight": np.zeros((10, widths[-1])), "fc.bias": np.zeros(10)}

    def add(conv, norm, inputs, outputs, size):
        deviation = (inputs * size**2) ** -0.5
        tensors[f"{conv}.weight"] = rng.normal(0, deviation, (outputs, inputs, size, size))
        for part in ("weight", "running_var"):
            tensors[f"{norm}.{part}"] = rng.uniform(0.8, 1.2, outputs)
        for part in ("bias", "running_mean"):
            tensors[f"{norm}.{part}"] = rng.normal(0, 0.05, outputs)

    add("conv1", "bn1", 3, widths[0], 7)
    for stage, width in enumerate(widths, 1):
        before = widths[max(stage - 2, 0)]
        for block, inputs in ((f"layer{stage}.0", before), (f"layer{stage}.1", width)):
            add(f"{block}.conv1", f"{block}.bn1", inputs, width, 3)
            add(f"{block}.conv2", f"{block}.bn2", width, width, 3)
        if stage > 1:
            add(f"layer{stage}.0.downsample.0", f"layer{stage}.0.downsample.1", before, width, 1)
    return {name: tensor.astype(np.float32) for name, tensor in tensors.items()}


def write_backbone(folder, widths=(8, 8, 16, 32), seed=0):
    """Writes a folder for `Backbone.fetch`, and returns it."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    safetensors.numpy.save_file(resnet_tensors(widths, seed), Path(folder, "model.safetensors"))
    return Path(folder)


def draw_shape(shape, rng):
    """A coloured shape within the centre square of a grey photo of random proportions."""
    size = rng.integers(96, 144, 2)
    photo = Image.new("RGB", tuple(size.tolist()), tuple(rng.integers(170, 200, 3).tolist()))
    centre, radius = (size // 2 + rng.integers(-20, 21, 2)).tolist(), int(rng.integers(18, 28))
    sides = {"circle": 48, "square": 4, "triangle": 3}[shape]
    ImageDraw.Draw(photo).regular_polygon((*centre, radius), sides, fill=SHAPES[shape])
    return photo


def write_class_photos(folder, per_class=8, seed=0):
    """Writes folder/{circle,square,triangle}/N.png, and returns the folder."""
    rng = np.random.default_rng(seed)
    for shape in SHAPES:
        Path(folder, shape).mkdir(parents=True, exist_ok=True)
        for index in range(per_class):
            draw_shape(shape, rng).save(Path(folder, shape, f"{index}.png"))
    return Path(folder)

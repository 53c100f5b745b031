"""The Flax backbones against PyTorch.

`python -m tests.encoders.test_backbones` rewrites the reference values, and needs PyTorch.
"""

import json
from collections import OrderedDict
from pathlib import Path

import jax
import numpy as np
import pytest
import safetensors.numpy
from PIL import Image

from educe_jax.errors import UserError
from educe_jax.features.photos.regions import Backbone
from educe_jax.files import hub
from educe_jax.models.encoders import backbones
from tests.photo_fixtures import resnet_tensors

PRETRAINED = "timm/resnet18.a1_in1k"
REFERENCE = Path(__file__).parents[2] / "fixtures" / "resnet18_regions.json"


def pattern():
    """A photo with no symmetry, made with integers so that it is the same everywhere."""
    y, x = np.mgrid[:224, :224]
    channels = [(x - 60) ** 2 // 16 + (y - 90) ** 2 // 24, x * y // 40, (x // 19 ^ y // 31) * 37]
    return (np.stack(channels, -1) % 256).astype(np.uint8)


def torch_resnet18(widths):
    from torch import nn

    class Block(nn.Module):
        def __init__(self, inputs, outputs, stride):
            super().__init__()
            self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
            self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
            self.bn1, self.bn2 = nn.BatchNorm2d(outputs), nn.BatchNorm2d(outputs)
            projection = nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)
            self.downsample = nn.Sequential(*projection) if stride > 1 else nn.Identity()

        def forward(self, x):
            residual = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu()))
            return (residual + self.downsample(x)).relu()

    a, b, c, d = widths
    layers = OrderedDict(
        conv1=nn.Conv2d(3, a, 7, 2, 3, bias=False),
        bn1=nn.BatchNorm2d(a),
        act1=nn.ReLU(),
        maxpool=nn.MaxPool2d(3, 2, 1),
        layer1=nn.Sequential(Block(a, a, 1), Block(a, a, 1)),
        layer2=nn.Sequential(Block(a, b, 2), Block(b, b, 1)),
        layer3=nn.Sequential(Block(b, c, 2), Block(c, c, 1)),
        layer4=nn.Sequential(Block(c, d, 2), Block(d, d, 1)),
    )
    return nn.Sequential(layers)


def torch_vgg11(widths):
    from torch import nn

    layers, inputs = [], 3
    for width, depth in zip(widths, (1, 1, 2, 2, 2), strict=True):
        for _ in range(depth):
            layers += [nn.Conv2d(inputs, width, 3, padding=1), nn.ReLU()]
            inputs = width
        layers.append(nn.MaxPool2d(2, 2))
    return nn.Sequential(OrderedDict(features=nn.Sequential(*layers)))


def torch_grid(model, pixels):
    import torch

    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
    photo = ((torch.tensor(pixels) / 255 - mean) / deviation).permute(2, 0, 1)
    with torch.no_grad():
        return model.eval()(photo[None])[0].permute(1, 2, 0).numpy()


def summary(regions):
    """Every value counts in both sums: one checks the order of regions, one that of channels."""
    regions = regions.astype(float)
    return {"by_region": regions.sum(1), "by_channel": regions.sum(0)}


@pytest.mark.parametrize(
    "build, widths",
    [(torch_resnet18, (6, 8, 12, 16)), (torch_vgg11, (6, 8, 12, 16, 20))],
    ids=["resnet18", "vgg11"],
)
def test_random_weights_match_pytorch(build, widths):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    model = build(widths)
    for name, tensor in model.state_dict().items():
        if tensor.ndim == 4:
            torch.nn.init.kaiming_normal_(tensor)
        elif name.endswith(("weight", "running_var")):
            tensor.uniform_(0.5, 1.5)
        elif tensor.ndim == 1:
            tensor.normal_(0, 0.2)
    tensors = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
    tensors |= dict.fromkeys(["pre_logits.fc1.weight", "head.fc.bias", "fc.bias"], np.zeros(3))

    network, variables = backbones.from_timm(tensors)
    grid = jax.jit(network.apply)(variables, backbones.normalise(pattern()[None]))[0]

    expected = torch_grid(model, pattern())
    assert expected.shape == (7, 7, widths[-1]) and expected.std((0, 1)).max() > 0.1
    np.testing.assert_allclose(grid, expected, atol=1e-5 * expected.max())


def test_pretrained_resnet_matches_pytorch_reference(tmp_path):
    try:
        for filename in ("config.json", "model.safetensors"):
            hub.fetch(PRETRAINED, filename)
    except UserError:
        pytest.skip("The Hugging Face hub is unreachable.")
    Image.fromarray(pattern()).save(tmp_path / "pattern.png")

    (regions,) = Backbone.fetch(PRETRAINED).features([str(tmp_path / "pattern.png")])

    assert regions.shape == (49, 512)
    for name, expected in json.loads(REFERENCE.read_text()).items():
        np.testing.assert_allclose(summary(regions)[name], expected, rtol=1e-3, atol=2e-3)


@pytest.mark.parametrize(
    "change",
    [
        {"layer1.2.conv1.weight": np.zeros((8, 8, 3, 3))},  # A deeper ResNet.
        {"conv1.weight": np.zeros((8, 1, 7, 7))},  # One for grey photos.
        {"conv1.weight": np.zeros((8, 3, 3, 3))},  # One for small photos.
    ],
)
def test_other_architectures_are_refused(change):
    with pytest.raises(UserError, match="resnet18 or vgg11"):
        backbones.from_timm(resnet_tensors() | change)


def write_reference():
    import torch

    tensors = safetensors.numpy.load_file(hub.fetch(PRETRAINED, "model.safetensors"))
    model = torch_resnet18((64, 128, 256, 512))
    model.load_state_dict({k: torch.tensor(v) for k, v in tensors.items() if k[:3] != "fc."})
    sums = summary(torch_grid(model, pattern()).reshape(49, 512))
    REFERENCE.write_text(json.dumps({k: v.round(3).tolist() for k, v in sums.items()}) + "\n")


if __name__ == "__main__":
    write_reference()

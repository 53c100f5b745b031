"""Writes tests/fixtures/pytorch.json: the PyTorch peer's weights, and what it gives with them."""

import json
import re
from pathlib import Path

import numpy as np

FILE = Path(__file__).parents[1] / "fixtures/pytorch.json"
_RNG = np.random.default_rng(0)
TABLE, IDS = _RNG.normal(size=(20, 6)).astype("f"), _RNG.integers(20, size=(2, 9))
LENGTHS = np.array([9, 5])


def compute(packed=True):
    import torch

    from educe_jax.config.settings import Settings
    from experiments.benchmarking import pytorch

    torch.manual_seed(0)
    settings = Settings(concepts=3, hidden_size=4, min_excerpt=2, max_excerpt=4)
    model = pytorch.Educe(settings, 6, 2, packed).eval().to(pytorch.DEVICE)
    with torch.no_grad():
        outputs = model(torch.tensor(TABLE[IDS], device=pytorch.DEVICE), torch.tensor(LENGTHS))
    named = dict(zip(("presence", "concept_loss", "log_prob"), outputs, strict=False))
    for name, weights in model.named_parameters():  # As one bidirectional LSTM names them.
        named[re.sub(r"\.(both|ahead|back)\.", ".", name) + "_reverse" * (".back." in name)] = (
            weights
        )
    return {
        name: value.detach().double().round(decimals=6).tolist() for name, value in named.items()
    }


if __name__ == "__main__":
    FILE.write_text(json.dumps(compute()))

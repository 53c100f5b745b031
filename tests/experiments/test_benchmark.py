"""The PyTorch baseline must be the same model, or the comparison means nothing."""

import json

import jax
import numpy as np
import pytest

from educe_jax import core
from educe_jax.models.concepts.network import Network
from educe_jax.models.interface import Words
from tests.experiments.record_pytorch import FILE, IDS, LENGTHS, TABLE, compute


def computed(packed):
    pytest.importorskip("torch")
    return compute(packed)


@pytest.mark.parametrize(
    "peer",
    [lambda: json.loads(FILE.read_text()), lambda: computed(True), lambda: computed(False)],
    ids=["recorded", "packed", "padded"],
)
def test_pytorch_gives_our_probabilities(peer):
    theirs = {name: np.float32(value).T for name, value in peer().items()}
    encoder = {
        name: {
            "input": theirs[f"encoder.weight_ih_l0{end}"],
            "recurrent": theirs[f"encoder.weight_hh_l0{end}"],
            "bias": theirs[f"encoder.bias_ih_l0{end}"] + theirs[f"encoder.bias_hh_l0{end}"],
        }
        for name, end in (("forward", ""), ("backward", "_reverse"))
    }
    head = {name: theirs[f"{name}.weight"] for name in ("presence", "concept", "output")}
    params = {
        "encoder": encoder,
        "pointers": {"kernel": theirs["pointers.weight"]},
        "head": head | {"base": theirs["output.bias"]},
    }
    with jax.default_matmul_precision("highest"):
        scores = Network("lstm", 4, 3, 2, 0).apply({"params": params}, Words(TABLE, IDS, LENGTHS))
    found = jax.vmap(lambda *text: core.excerpts(*text, 2, 4))(scores, LENGTHS)
    presence, concept_loss, log_prob = (
        theirs[name].T for name in ("presence", "concept_loss", "log_prob")
    )
    ours = jax.nn.sigmoid(found.presence_logit), jax.vmap(core.concept_loss)(found), found.log_prob
    # Some one excerpt of ours must agree with their choice in all three figures.
    gaps = sum(
        np.abs(a - b[:, None, :, None])
        for a, b in zip(ours, (presence, concept_loss, log_prob), strict=True)
    )
    assert gaps.min(axis=(1, 3)).max() < 1e-3

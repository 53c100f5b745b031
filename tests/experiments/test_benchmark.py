"""The PyTorch baseline must be the same model, or the comparison means nothing."""

import jax
import numpy as np
import pytest

from educe_jax import core
from educe_jax.config.settings import Settings
from educe_jax.models.concepts.network import Network
from educe_jax.models.interface import Words

torch = pytest.importorskip("torch")


def test_packed_pytorch_gives_our_probabilities():
    from experiments.benchmarking import pytorch

    rng, lengths = np.random.default_rng(0), np.array([9, 5])
    table, ids = rng.normal(size=(20, 6)).astype("f"), rng.integers(20, size=(2, 9))
    settings = Settings(concepts=3, hidden_size=4, min_excerpt=2, max_excerpt=4)
    torch.manual_seed(0)
    model = pytorch.Educe(settings, 6, 2, packed=True).eval()
    theirs = {name: value.detach().numpy().T for name, value in model.named_parameters()}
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
        scores = Network("lstm", 4, 3, 2, 0).apply({"params": params}, Words(table, ids, lengths))
    found = jax.vmap(lambda *text: core.excerpts(*text, 2, 4))(scores, lengths)
    with torch.no_grad():
        outputs = model.to(pytorch.DEVICE)(
            torch.tensor(table[ids], device=pytorch.DEVICE), torch.tensor(lengths)
        )
    presence, concept_loss, log_prob, _ = (output.cpu().numpy() for output in outputs)
    ours = jax.nn.sigmoid(found.presence_logit), jax.vmap(core.concept_loss)(found), found.log_prob
    # Some one excerpt of ours must agree with their choice in all three figures.
    gaps = sum(
        np.abs(a - b[:, None, :, None])
        for a, b in zip(ours, (presence, concept_loss, log_prob), strict=True)
    )
    assert gaps.min(axis=(1, 3)).max() < 1e-3

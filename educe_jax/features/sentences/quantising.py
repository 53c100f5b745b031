"""Rounds a linear layer to 8 bits, so that it changes little on inputs like some examples."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int8

# Processors without VNNI add pairs of products in 16 bits, which a weight over 64 could overflow.
_WEIGHT_STEPS = 64
_DAMPING = 0.05  # Keeps the rounding from being fitted to the examples alone.
_BLOCK = 64

Kernel = Float[np.ndarray, "inputs outputs"]


class Rounded(NamedTuple):
    """x W + b is about ((x - centre) * factors) weights * steps + bias."""

    centre: Float[np.ndarray, " inputs"]
    factors: Float[np.ndarray, " inputs"]
    weights: Int8[np.ndarray, "inputs outputs"]
    steps: Float[np.ndarray, " outputs"]
    bias: Float[np.ndarray, " outputs"]


def rounded(
    kernel: Kernel, bias: Float[np.ndarray, " outputs"], examples: Float[np.ndarray, "rows inputs"]
) -> Rounded:
    """A few inputs are far larger than the rest, and would leave those few of the 8 bits.

    So each input's size is shared evenly with its weights, as in SmoothQuant (Xiao et al., 2023).
    """
    centre = examples.mean(0)
    spread = examples.std(0) + examples.std() / 100
    factors = np.sqrt((np.sqrt(np.square(kernel).mean(1)) + 1e-6) / (spread + 1e-6))
    scaled = kernel / factors[:, None]
    steps = np.abs(scaled).max(0).clip(1e-12) / _WEIGHT_STEPS
    weights = _whole_numbers(scaled / steps, (examples - centre) * factors)
    return Rounded(centre, factors, weights.astype(np.int8), steps, bias + centre @ kernel)


def _whole_numbers(kernel: Kernel, examples: Float[np.ndarray, "rows inputs"]) -> Kernel:
    """Row by row, each making up for the errors of those before (GPTQ; Frantar et al., 2023)."""
    products = (examples.T @ examples).astype(float)
    products += np.eye(len(products)) * (_DAMPING * products.diagonal().mean() + 1e-12)
    upper = np.flip(np.linalg.cholesky(np.flip(products)))  # products = upper upper'
    passed_on = (upper / upper.diagonal()).astype(np.float32)
    whole, errors = np.zeros_like(kernel), np.zeros_like(kernel)
    for start in range(0, len(kernel), _BLOCK):
        block = slice(start, start + _BLOCK)
        wanted = kernel[block] + passed_on[:start, block].T @ errors[:start]
        for row, values in enumerate(wanted, start):
            values += passed_on[start:row, row] @ errors[start:row]
            whole[row] = values.round().clip(-_WEIGHT_STEPS, _WEIGHT_STEPS)
            errors[row] = kernel[row] - whole[row]
    return whole

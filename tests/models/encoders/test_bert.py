import jax
import numpy as np

from educe_jax.models.encoders import bert, products


def test_float32_weights_are_rounded_only_in_a_bfloat16_step():
    rng = np.random.default_rng(0)
    inputs, kernel = rng.normal(size=(5, 8)).astype("f"), rng.normal(size=(8, 3)).astype("f")

    def total(kernel):
        return bert.Linear().apply({"params": {"kernel": kernel, "bias": 0.0}}, inputs).sum()

    def rounded(matrix):
        return matrix.astype(jax.numpy.bfloat16).astype(float)

    np.testing.assert_allclose(jax.jit(total)(kernel), (inputs @ kernel).sum(), atol=1e-5)
    with jax.default_matmul_precision(products.ALGORITHMS["bfloat16"]):
        value, gradient = jax.jit(jax.value_and_grad(total))(kernel)
    np.testing.assert_allclose(value, (rounded(inputs) @ rounded(kernel)).sum(), atol=1e-5)
    np.testing.assert_allclose(gradient[:, 0], inputs.sum(0), atol=0.05)
    assert gradient.dtype == np.float32

"""Which devices compute, and at what precision."""

import importlib.util
import logging
import os

import jax

from educe_jax.errors import UserError
from educe_jax.models.encoders import products

logger = logging.getLogger(__name__)

_NVIDIA_FILES = ("/dev/nvidia0", "/dev/nvidiactl")


def precision(asked: str | None) -> str:
    """That of matrix products in training: as asked, or else the fastest that the device has."""
    device = jax.local_devices()[0]
    has_bfloat16 = products.has_bfloat16(device)
    if asked == "bfloat16" and not has_bfloat16:
        raise UserError(f"The {device.device_kind} has no bfloat16. Use --precision=float32.")
    return asked or ("bfloat16" if has_bfloat16 and device.platform != "cpu" else "float32")


def announce() -> None:
    """Says what computes, and warns if that is the CPU only because an accelerator failed."""
    device, count, hosts = jax.devices()[0], jax.device_count(), jax.process_count()
    name = "the CPU" if device.platform == "cpu" else f"{count} x {device.device_kind}"
    logger.info("Computing on %s%s.", name, f", in {hosts} processes" if hosts > 1 else "")
    if device.platform != "cpu" or jax.config.jax_platforms:  # type: ignore[attr-defined]
        return
    for kind, platform, extra in _expected_accelerators():
        try:
            jax.devices(platform)
        except RuntimeError as error:
            logger.warning(
                "This machine seems to have a %s, but JAX cannot use it, and so runs on the CPU "
                '(%s). Check its driver, and pip install "jax[%s]". If you mean to use the CPU, '
                "set JAX_PLATFORMS=cpu.",
                *(kind, error, extra),
            )


def _expected_accelerators() -> list[tuple[str, str, str]]:
    """Each one's name, JAX's name for it, and the extra that installs its support."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    signs = {
        ("GPU", "cuda", "cuda13"): any(map(os.path.exists, _NVIDIA_FILES)) and not is_hidden,
        ("TPU", "tpu", "tpu"): os.path.exists("/dev/accel0") or importlib.util.find_spec("libtpu"),
    }
    return [accelerator for accelerator, is_there in signs.items() if is_there]

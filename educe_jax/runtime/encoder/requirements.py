"""An export's requirements.txt: all that `predict` and `serve` need, in the versions checked."""

import importlib.metadata
import logging
import re

import onnxruntime

logger = logging.getLogger(__name__)

FILE = "requirements.txt"
_HEADING = "# The versions that this model was checked with. Add educe_jax with --no-deps."
_PACKAGES = (
    *("absl-py", "beautifulsoup4", "etils[epath]", "fastapi", "filelock", "jaxtyping", "jinja2"),
    *("numpy", "orjson", "prometheus_client", "py3langid", "regex", "rich", "safetensors"),
    *("sentencex", "threadpoolctl", "tokenizers", "tqdm", "uvicorn", "python-dateutil"),
)


def installed() -> str:
    # The builds of ONNX Runtime have several names, such as onnxruntime-gpu.
    lines = [f"onnxruntime=={onnxruntime.__version__}", *map(_pinned, _PACKAGES)]
    return "\n".join([_HEADING, *sorted(lines), ""])


def warn_of_another_runtime(listed: str) -> None:
    checked = re.search(r"(?m)^onnxruntime==(\S+)", listed)
    if checked and checked[1] != onnxruntime.__version__:
        logger.warning(
            "This int8 model was checked with ONNX Runtime %s, and some of its answers may differ "
            "with %s. Install the %s in its folder.",
            *(checked[1], onnxruntime.__version__, FILE),
        )


def _pinned(package: str) -> str:
    try:
        return f"{package}=={importlib.metadata.version(package.partition('[')[0])}"
    except importlib.metadata.PackageNotFoundError:
        return package

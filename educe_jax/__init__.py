"""Classifiers that predict only from a few concepts, each backed by an excerpt.

The names here, in `educe_jax.core` and in `educe_jax.spark` are public and stay stable.
Other modules are internal.
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

from educe_jax.errors import UserError

if TYPE_CHECKING:
    from educe_jax.analysis import Comparison, Suggestion, Trends, compare, suggest, topics
    from educe_jax.api import EduceClassifier, EduceRegressor, Explanation

__version__ = "0.4.0"
__all__ = ["EduceClassifier", "EduceRegressor", "Explanation", "UserError"]
__all__ += ["suggest", "Suggestion", "topics", "Trends", "compare", "Comparison"]

# ONNX Runtime reports to its makers unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def __getattr__(name: str) -> Any:
    """Imports on first use, which spares the programs a second of loading scikit-learn."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "api" if name.startswith(("Educe", "Explanation")) else "analysis"
    return getattr(importlib.import_module(f"educe_jax.{module}"), name)

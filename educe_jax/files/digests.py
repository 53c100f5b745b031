"""Short fingerprints, by which a run recognises its data."""

import hashlib

import numpy as np


def digest(*arrays: np.ndarray) -> str:
    summary = hashlib.sha256()
    for values in arrays:
        summary.update(np.ascontiguousarray(values).view(np.uint8).data)
    return summary.hexdigest()[:16]

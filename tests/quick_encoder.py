"""Patches that save the real sentence encoder work. Every vector still comes from it."""

from educe_jax.features.sentences import encoder

_VECTORS = {}


def remember_batches(patch):
    """Only a whole batch is looked up, so a clause in other company is still encoded anew."""
    compute = encoder.SentenceEncoder._vectors

    def remembered(self, ids, params):
        key = self.model.fingerprint, self.precision, ids.shape, ids.tobytes()
        if key not in _VECTORS:
            _VECTORS[key] = compute(self, ids, params)
        return _VECTORS[key].copy()

    patch.setattr(encoder.SentenceEncoder, "_vectors", remembered)


def shrink_batches(patch):
    """A batch is filled up even for one clause. Its size changes a vector's last digits."""
    patch.setattr(encoder, "_PIECES_ON_CPU", 48)

"""EDUCE and rationale models in JAX."""

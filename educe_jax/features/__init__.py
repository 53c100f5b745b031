"""Texts and photos to arrays, with their offsets, and those to batches."""

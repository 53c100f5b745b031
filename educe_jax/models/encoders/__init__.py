"""Encoders: a text or an image in, one state per position out."""

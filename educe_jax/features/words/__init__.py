"""Texts as words, each with a pretrained vector."""

"""Texts as sentences, and the pretrained encoder that gives each a vector."""

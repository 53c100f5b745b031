"""Cleans a text, and cuts it into words and sentences that know their place in it."""

"""The black box that reads the full text."""

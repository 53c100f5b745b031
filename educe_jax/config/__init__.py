"""The settings: their declarations, and the defaults chosen from the data."""

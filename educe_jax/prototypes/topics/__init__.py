"""Finds topics, from the nouns of the excerpts to a name and examples. Start at `gathering`."""

"""EDUCE made local: each sentence goes to one concept or to none, by itself alone."""

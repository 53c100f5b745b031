"""Safe writes, the cache, and pretrained models' files."""

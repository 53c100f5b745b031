"""A model behind HTTP. See docs/deploying.md."""

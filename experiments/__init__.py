"""Programs and recipes. Run them with `python -m experiments.NAME`."""

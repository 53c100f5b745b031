"""The settings and constants of each kind of model."""

"""Runs a trained network: EDUCE, a rationale model or the baseline."""

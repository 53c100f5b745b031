"""Rationale models (Lei et al. 2016; Bastings et al. 2019) and their baselines."""

"""EDUCE: excerpts, presence, losses, gradient estimators and the model that joins them."""

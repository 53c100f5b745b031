"""The sweeps. This is a package so that an install ships them."""

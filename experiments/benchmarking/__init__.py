"""The parts of the benchmark, and the PyTorch EDUCE that it compares with."""

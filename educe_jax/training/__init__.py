"""The training step, loop and checkpoints. Nothing here knows a particular model."""

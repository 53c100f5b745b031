"""What the prototype model needs done before the training loop, and after it."""

"""The sentence encoder in JAX, and the graph that it is exported as."""

"""The sentence encoder as a saved model keeps it, and its exported form."""

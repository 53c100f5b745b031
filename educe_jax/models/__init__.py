"""The maths of every kind of model, with no I/O. `kinds` lists them."""

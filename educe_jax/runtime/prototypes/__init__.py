"""How a prototype model answers, in the steps of docs/prototypes.md.

The `reader` cuts a text into `excerpts`, passes over `formulas`, and gives each excerpt its vector
and `terms`. Then come its `leanings`, its `placing` in a topic, and what it adds to the `output`.
The `predictor` runs those steps with its `parameters`, and `maths` has their equations.
"""

"""From a text to its record: all that an exported model needs. Nothing here imports JAX.

`saved` opens a model as a `predictor`. Its `reader` makes texts `encoded`, the predictor makes
`decisions` of those, and `explanations` writes them as records. Training builds on these too.
"""

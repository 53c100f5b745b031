"""How a prototype model is trained, in the steps of docs/prototypes.md. `fitting` runs them.

`excerpts` reads the training texts, `leanings` learns which way an excerpt speaks, and `topics`
finds what excerpts are about. From a list of topics, `building` makes a model: `placing` turns
them into vectors, `concepts` pairs them with leanings, `output` weighs those, and `notes` describes
them. After `editing`, it does so again. `runtime.prototypes` has how the model then answers.
"""

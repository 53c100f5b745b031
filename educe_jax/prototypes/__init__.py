"""The prototype model: each clause is asked what it is about, and which way it speaks.

In the order in which it happens: `clauses` cuts a text, and `reader` gives each clause its vector
and `terms`. `leanings` learns which way a clause speaks, among the `sides` that the task has.
`topics` finds what clauses are about, as the `view` sees them. `concepts` pairs the two, `output`
weighs the pairs, and `names` names them. `fitting` runs those steps, and `predictor` is their
result. `maths` has all of the equations.
"""

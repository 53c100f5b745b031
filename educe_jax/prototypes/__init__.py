"""The prototype model: each clause is asked what it is about, and which way it speaks.

In the order in which it happens: `clauses` cuts a text, and `reader` gives each clause its vector
and `terms`. `leanings` learns which way a clause speaks, among the `sides` that the task has.
`discovery` finds `topics`, as the `view` sees them. The owner can change them, through the
`concept_file` or by `edits`. From those definitions, `assembly` builds a `predictor`:
`placing` makes them vectors, `pairing` chooses the concepts, `output` weighs them, and `describing`
gives them `names`. `fitting` runs all of that, and `maths` has the equations.
"""

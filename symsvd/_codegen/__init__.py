"""From the record of a derivation to code that computes its solution.

`recipe/` decides which polynomials must be computed, and checks them. Read it first. `solver/` turns that recipe into
a plan, which the runtime in `_numeric/runtime/` runs. `export/` writes a solver as a module that needs no symsvd.
`tensors.py` makes formulas for PyTorch, and `numeric_check.py` tests a solver on random data.
"""

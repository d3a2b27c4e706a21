"""From a finished derivation to the checked polynomials that a solver or PyTorch computes.

A `Record` goes in, and a `Recipe` comes out. Read `recipe.py` for what a recipe holds, and then `building.py`.

- `eigenproblem.py` puts an eigenproblem in the solver's form, with `borders.py` and `order.py`.
- `program.py` chooses the quadratic program for a problem with inequalities.
- `shifts.py` finds the data that may be centred.
- `member_rows.py` gives the rows of a recipe with families, as blocks for each member.
- `substitution.py` needs no recipe: it writes the objective and the models for PyTorch.
"""

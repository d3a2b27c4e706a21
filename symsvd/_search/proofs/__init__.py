"""The search for certificates. Nothing found here counts until the checker accepts it.

A goal, which is an equation or an inequality between polynomials, goes in with its `Premises`. A `Fact` with its proof
comes out, or None. Read `premises.py` first, and then `prover.py`.

- `gathering.py`, `bounds.py` and `diagonals.py` collect the premises. What they state without proof is trusted.
- `prover.py` proves equations, by `rewriting.py`, `inverses.py`, `span.py`, `completion.py` and `penrose.py`.
- `inequalities.py` proves inequalities. `column_search.py` collects candidates from `squares.py` and `products.py`, and
  `cone.py` weights them.
- `elimination.py`, `field.py` and `parameters.py` hold the exact linear algebra.

The order in which candidates are tried decides which certificate is found, and what is found within a budget.
"""

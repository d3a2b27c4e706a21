"""The work that is done in SymPy's expressions. A record goes in, and one of three things comes out.

The derivation entry by entry, at fixed sizes, is an independent check of the derivation for all sizes. It repeats the
algebra on purpose, and must not share it. Start with `comparison.py`.

- `sizes.py` chooses or checks the sizes.
- `entries.py` differentiates the Lagrangian. `by_entries.py` then finds the dual, or `program_entries.py` if the
  problem has inequalities. `rational.py` is their arithmetic.
- `compare_systems.py` and `compare_programs.py` compare the two derivations, and `poly_values.py` evaluates the
  checker's polynomials for them. `checks.py` holds the outcome.

An example that is worked in exact numbers comes from `worked.py`, with `exact_inputs.py` and `inertia.py`.

Polynomials become SymPy's matrix expressions, for users and for the solver's code, in `expressions.py`.
"""

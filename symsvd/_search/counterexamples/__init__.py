"""The search for witnesses and counterexamples, and the exact evaluation that confirms them.

A record and a claim go in. Out come points, which are small sizes with exact values, at which the hypotheses hold. If
the claim fails at such a point, a `Counterexample` describes it. Start with `points.py`.

The search proposes points, and need not be trusted:

- `examples.py` picks the sizes and the guesses of each trial;
- `entry_equations.py` writes the hypotheses out with one variable for each entry;
- `trial.py` solves them by guessing, and `equations.py` deduces what follows from each guess.

The evaluation confirms a point, and is trusted. It reads the author's trees and shares no algebra with the checker:

- `evaluation.py` computes expressions and tests relations;
- `hypotheses.py` tests the KKT conditions, with the derivatives of `tangents.py`;
- `numbers.py` and `matrices.py` are the exact arithmetic;
- `counterexample.py` and `to_tree.py` put the result in the form in which it is printed.
"""

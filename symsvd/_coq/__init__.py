"""Writes proved claims as Coq theorems about MathComp's matrices.

In go a record and the judgements on its claims. Out comes the text of each file of a Coq project. Coq trusts nothing
here: a fault gives a theorem that Coq rejects, or a theorem with another statement.

Coq does not repeat the checker's algebra. The library in `library/` works on *formulas*: expressions in the entries of
matrices and sums over their indices, in which products, traces, diagonals and families are all one thing. It has a
proved test that a formula is zero, and rules for signs. So each theorem is made in three steps:

1. The author's hypotheses and claim become MathComp *terms*, each with the formula of its entries: `statements.py`,
   `expressions.py` and `terms.py`. `bridge.py` turns a statement on terms into a fact on formulas, and back.
2. Each step of the certificate becomes a fact on formulas: `replay.py` and `polynomials.py`.
3. Each fact is worked out in Python before it is written, so that Coq is given only what it accepts: `script.py` and
   `normal_form.py`. They repeat the library's test on purpose, and must not be merged with the checker.

Read `formulas.py` first for the vocabulary, and then `theorem.py`. The entry point is in `project.py`.
"""

"""Decides claims, by running the searches for proofs and for counterexamples.

A `Record` goes in, and `Findings` come out: a verdict on each claim, what is left of each `when`, and the kernels of
given feature maps. "Proved" always has a theorem of the checker behind it, and "refuted" an exact evaluation.

Read `findings.py` first for those types, and then `verdicts.py`. `optimality.py` asks whether a problem is convex, and
`chains.py` lays out certificates as chains of equalities for the documents.
"""

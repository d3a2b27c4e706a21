"""The trusted checker: exact polynomials in matrices of symbolic size, and certificates of facts about them.

In goes a fact with the steps that lead to it. Out comes a theorem, or a rejection. The checker never searches, and it
needs only the standard library. Read `algebra.py` for the polynomials, and then `certificate.py`.
"""

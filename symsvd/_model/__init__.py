"""Gives a problem's text its meaning: names, shapes, functions and polynomials.

In go the raw trees that `_syntax` parsed. Out come trees whose names are looked up, and their polynomials, each with
its shape checked. `_reader` collects these into a `Problem`.

Read `problem.py` first, for the result, and then `symbols.py` and `scope.py`, for the table of names. An expression
then takes three steps:

1. `resolve.py` looks up its names.
2. `inference.py` settles what only shapes can decide, such as the size of `I`.
3. `lowering.py` turns the tree into a polynomial. It leaves index notation to `indices.py`, and each built-in function
   to its class in `functions/`.

`polynomials.py`, `matching.py`, `abbreviations.py` and `gradients.py` are tools on polynomials, which the later
packages share.
"""

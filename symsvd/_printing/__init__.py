"""Turns polynomials into trees that a person would write, and trees into LaTeX.

A polynomial and its scope go in. Out comes a tree that is known to read back as that polynomial, both as text and as
LaTeX. `_syntax/printer.py` prints the text.

- `checked_printer.py` is what other packages call. Read it first.
- `to_tree.py` proposes a tree for a polynomial, and `word_to_tree.py` for each product of letters in it.
- `round_trip.py` prints that tree, parses it again, and compares the values with the help of `canonical_form.py`.
- `latex.py` prints any tree as LaTeX, in the author's spelling.
"""

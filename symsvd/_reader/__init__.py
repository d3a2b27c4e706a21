"""Reads problem files.

In goes the text of a file or of a claim. `_syntax` parses each statement, its names are looked up, and the trees go
to a `ProblemBuilder`. Out comes the `Problem`. Start with `problem_file.py`.
"""

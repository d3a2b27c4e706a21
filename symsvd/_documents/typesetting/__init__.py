"""What the writers of LaTeX, Markdown and HTML share.

In go the formulas and the text of a document. Out come LaTeX that fits a given width, and MathML. Read `alignment.py`
first, which lays out displayed equations.
"""

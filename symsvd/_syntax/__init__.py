"""Turns text into raw trees, and trees into text. Nothing here knows what a name stands for.

Reading takes the text of a problem file and gives a `Statement` for each statement in it:

1. `lines.py` splits the file into statements.
2. `scanner.py` turns a statement into the tokens of `tokens.py`, with the tables of `alphabet.py`. Then `fonts.py`
   drops the fonts, and `layout_marks.py` decides what wide spaces, `&` and line ends mean.
3. `grammar/` moves a `cursor.py` over the tokens, and builds the raw trees of `raw.py`.

`_model` looks up the names in a raw tree, which gives a tree of `tree.py`. `printer.py` writes such a tree as text.
`spelling.py` notes how the author typeset their names, and `suggestions.py` finds the likely fix for a mistyped one.

Read `raw.py` first, and then `grammar/expressions.py`.
"""

"""Turns a derivation into prose and JSON.

In go the record of a derivation and the judge's findings. Out comes a `Document`, which is paragraphs and equations in
no particular format, and from that text, LaTeX, Markdown, HTML or PDF.

Read `document.py` first, which defines the blocks of a document, and then `compose.py`, which puts the `sections/`
in order. The sections share one `Writing` (`writing.py`), which prints formulas and numbers them. `text.py`,
`latex.py`, `markdown.py` and `html.py` each write one format, with the help of `typesetting/`.

`sized.py` and `worked.py` make the documents of a problem at fixed sizes and on exact inputs. `summary.py` gives the
JSON, and `verdict_lines.py` what `symsvd check` prints.
"""

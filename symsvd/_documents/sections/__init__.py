"""The sections of a derivation's document.

Each section is a function that takes a `Writing` and a part of the record, and yields blocks. It can cite only the
equations that were numbered before, so the order in which sections and their rows are made matters.

Read `conditions.py` first, which is short and typical. A document has them in this order: `problem.py`, `maps.py`,
`conditions.py`, `elimination.py`, `dual.py`, `models.py`, `results.py`, `algorithm.py` and `checks.py`. The other files
write parts of these, and `brief.py` has short forms of the dual and the model.
"""

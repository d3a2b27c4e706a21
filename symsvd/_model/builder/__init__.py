"""Makes a `Problem` from declarations and expression trees, and refuses what has no meaning.

In go names, sizes and the trees of `_syntax/tree.py`, one statement at a time. Out comes the checked `Problem`, in
which losses are slack variables and each constraint has its multiplier. Start with `builder.py`.
"""

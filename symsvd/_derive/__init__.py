"""Derives the dual of a problem, in passes whose steps the checker confirms.

A `Problem` goes in, and a `Record` comes out: the Lagrangian, the KKT conditions, the steps of the elimination, the
dual, and the formulas that recover the primal variables. Read `passes.py` first, which gives the order of the work.
Then read `system.py`, for what the passes hand to each other, and `workbench.py`, for the tools that they share.
A problem with inequalities goes through `duality.py` in place of the passes.
"""

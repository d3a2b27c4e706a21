"""Writes a solver as the source of one Python module, which needs only NumPy and SciPy.

A plan goes in, with its record or its recipe. Read `standalone.py` for the default export, which holds the plan and
as much of the runtime as it can reach. Read `plain.py` for the short export, which has only the derived equations.
"""

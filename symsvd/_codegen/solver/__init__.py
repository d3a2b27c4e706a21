"""Turns a recipe into a plan: each polynomial becomes a Python function, made by `sympy.lambdify`.

Read `plan.py` first. It collects what `inputs.py`, `systems.py` and `outputs.py` describe, and those get their
functions from `formulas.py`. `printer.py` and `dialects.py` write the code. `run.py` hands a plan to the runtime.
"""

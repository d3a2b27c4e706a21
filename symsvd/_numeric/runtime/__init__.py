"""Runs a solver's plan: inputs go in, and a fit with its models comes out.

Read `plan.py` first, then `workspace.py`, which holds the values of a run, and then `run_linear.py`. That,
`run_eigen.py` and `run_program.py` each solve one kind of dual, and end in `fit.py`. `result.py` is what users get.
A plan with families is first written out (`writing_out.py`), so that nothing else deals with members.

An export joins these modules, the numeric routines and the types of sizes and names in one file. So they need only
NumPy and SciPy, and no two of them may define the same top-level name.
"""

"""Feature maps that are written in Python: `check_maps` and `nonlinear_svd`.

`check_maps` takes NumPy functions and gives a `MapReport`. Start with `checking.py`. It tries the functions on numbers
(`sampling.py`), turns them into formulas where it can (`tracing.py`), and has the engine judge those (`proving.py`).

`nonlinear_svd` takes a matrix and a kernel, and gives an `Embedding`. All of it is in `embedding.py`.
"""

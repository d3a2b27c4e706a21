"""Solves convex quadratic programs, and programs with convex quadratic constraints.

A `Program` goes in. An `Optimum` comes out, or an error that says why there is none. Read `program.py` first, and then
`routes.py`, which picks one of three routes:

- `boxes.py` takes bounds with at most two other constraints, as in the dual of a support vector machine. It runs
  `working_set.py`, which solves small subproblems by `active_set.py` or `smo.py`, on rows that `hessian.py` caches.
- `interior.py` takes any program. It runs PIQP, and `polishing.py` makes the answer exact.
- `lifting.py` takes a dual whose features differ greatly in size, and solves for the weights too.

`curved.py` handles quadratic constraints by a sequence of quadratic programs. `accuracy.py` says when a dual's solution
is good enough.
"""

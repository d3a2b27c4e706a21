"""The floating-point routines that solvers run on. They need only NumPy and SciPy.

In go block matrices of operators: lazy matrices that remember how they were built from features, kernels and diagonals.
Out come the solutions of a linear system or an eigenproblem, and the name of the method that their structure allowed.

Read products.py first, which defines the operator, and then linear.py and eigen.py, which choose the methods. `qp/`
solves quadratic programs, and `runtime/` carries out a solver's plan by calling all of these.

`symsvd export` joins these files into one module. So each top-level name is unique in this package and its subpackages,
and the files import from each other only by name, at the top.
"""

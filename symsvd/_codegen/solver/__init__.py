"""Python functions, made by `sympy.lambdify` from a recipe's polynomials."""

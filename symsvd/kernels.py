"""Kernel functions. Each is called as k(X, Z) on points given as rows, and returns a len(X) x len(Z) array.

>>> RBF(gamma=0.5)([[0.0], [2.0]], [[0.0]]).round(3).tolist()
[[1.0], [0.135]]

Any function of two matrices of points, or of two points, serves as a kernel too.
"""

from symsvd._numeric.kernels import RBF, SNE, Cosine, Exponential, Linear, Polynomial, T

__all__ = ["RBF", "SNE", "Cosine", "Exponential", "Linear", "Polynomial", "T"]

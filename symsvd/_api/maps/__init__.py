"""Feature maps from Python: checking functions, and the nonlinear SVD of a matrix."""

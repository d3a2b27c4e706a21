"""From a finished derivation to the checked polynomials that a solver or PyTorch computes."""

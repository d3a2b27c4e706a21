"""The one door to SymPy: matrix expressions, differentiation, and fields of parameters."""

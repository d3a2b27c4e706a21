"""Floating-point routines, chosen by the structure of lazy operators. Needs only NumPy and SciPy."""

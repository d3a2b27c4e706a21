"""The problem language: spellings, grammar, syntax trees, and the way to polynomials and back."""

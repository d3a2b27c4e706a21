"""The search for exact examples, and the evaluation that confirms them."""

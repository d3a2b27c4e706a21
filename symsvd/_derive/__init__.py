"""Checked passes, from the primal problem to its dual."""

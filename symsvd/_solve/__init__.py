"""From the record to a solver: generated formulas, a plan for the runtime, and the solutions."""

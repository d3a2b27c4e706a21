"""From the primal problem to the record, one pass a file."""

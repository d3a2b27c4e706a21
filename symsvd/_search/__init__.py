"""The two searches that decide a claim.

A goal and the hypotheses go in. `proofs/` looks for a certificate, which the checker must then accept.
`counterexamples/` looks for exact values at small sizes, at which the hypotheses hold and the claim fails. Both count
steps, never seconds, so they give the same answer on every machine. Start with `proofs/prover.py`.
"""

"""Proved claims as Coq theorems. Coq trusts nothing here: a fault gives a theorem that it rejects, or another one."""

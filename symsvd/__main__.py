"""`python -m symsvd` is the command `symsvd`."""

from symsvd._cli.main import command

raise SystemExit(command())

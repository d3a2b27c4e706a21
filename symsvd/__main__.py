"""`python -m symsvd` is the command `symsvd`."""

from symsvd._cli.main import main

raise SystemExit(main())

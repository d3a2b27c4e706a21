"""The command line: arguments and files go in, and documents, verdicts, solutions and an exit status come out.

Start at `main.py`, which runs the command that `arguments.py` has parsed. Each command is a function `run_NAME`:

    derive, export   deriving.py        solve        solving.py
    check            checking.py        predict      predicting.py
    verify           verifying.py       regenerate   regenerating.py
    read             papers.py          list, new    browsing.py

They read problems through `problems.py` and data through `inputs.py`, and write files through `output.py`.
"""

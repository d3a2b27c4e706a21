"""The command's arguments, and how it ends. Each command imports only what it needs."""

from __future__ import annotations

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from symsvd._errors import Disagreement, SymsvdError, reported

FORMATS = ("text", "latex", "markdown", "html", "pdf", "json")
_PROBLEM = "a problem file, a paper (.tex, .md or .rst), or a name from symsvd list"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="symsvd",
        description="From a kernel model to its dual, checked proofs, LaTeX and a solver.",
        epilog="Start with: symsvd derive svd. Exit status: 0; 1 if a claim is not as stated; 2 for bad input.",
    )
    parser.add_argument("--version", action="store_true", help="show the version")
    commands = parser.add_subparsers(metavar="COMMAND")

    def add_command(name: str, module: str, summary: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
        command.set_defaults(run=(module, "run_" + name))
        return command

    def add_paper_options(command: argparse.ArgumentParser, default: str = "the first") -> None:
        command.add_argument(
            "--problem", dest="number", type=int, metavar="N", help=f"which of a paper's; by default {default}"
        )
        command.add_argument(
            "--declare",
            action="extend",
            nargs="+",
            default=[],
            metavar="STATEMENT",
            help='settle what a paper leaves open, as "variable b" does',
        )

    def add_force(command: argparse.ArgumentParser) -> None:
        command.add_argument(
            "--force", action="store_true", help="replace a file that someone wrote or edited, but never an input"
        )

    def add_output(command: argparse.ArgumentParser, endings: str | None = None) -> None:
        command.add_argument("-o", "--output", metavar="FILE", help=endings)
        add_force(command)

    def add_inputs(command: argparse.ArgumentParser) -> None:
        command.add_argument(
            "--data",
            action="extend",
            nargs="+",
            default=[],
            metavar="NAME=FILE",
            help="a text table (also .gz, .bz2, .xz or .zip), .xlsx, .parquet, .npy, .npz or .mat; "
            "FILE:a,b picks columns or an array, FILE:-a all but one, and FILE:SHEET:a,b a sheet too",
        )
        command.add_argument(
            "--set",
            action="extend",
            nargs="+",
            default=[],
            metavar="NAME=VALUE",
            help="a number, or a list such as [1,2]",
        )

    command = add_command("read", "papers", "write the problem file that a paper amounts to")
    command.add_argument("paper", metavar="PAPER", help="a .tex, .md or .rst file")
    add_paper_options(command)
    add_output(command)

    command = add_command("derive", "deriving", "write the whole derivation")
    add_paper_options(command)
    command.add_argument("problem", metavar="PROBLEM", help=_PROBLEM)
    command.add_argument("--format", choices=FORMATS, help="by default text, or what FILE's ending says")
    command.add_argument("--notation", choices=("index", "matrix"), default="index", help="by default index")
    command.add_argument(
        "--brief", action="store_true", help="a short appendix: the problem, its conditions, the dual, the model"
    )
    command.add_argument(
        "--sections",
        action="extend",
        nargs="+",
        metavar="NAME",
        help="of problem, maps, conditions, elimination, dual, model, results, algorithm and check",
    )
    command.add_argument("--width", type=float, metavar="PT", help="of the text; 252 for a column of IEEEtran")
    command.add_argument("--fragment", action="store_true", help="LaTeX to \\input, or HTML to include")
    command.add_argument("--prefix", help="what LaTeX labels start with; by default the problem's name")
    command.add_argument(
        "--exact",
        action="append",
        metavar="NAME=VALUE",
        help="work the derivation exactly on a small input, such as A=[[1,2,0],[0,1,2]] or A=a.csv",
    )
    command.add_argument(
        "--sizes", action="extend", nargs="+", metavar="NAME=N", help="derive entry by entry, such as N=2 M=3 d=2"
    )
    add_output(command)

    command = add_command("check", "checking", "decide the claims, or each line of a paper")
    add_paper_options(command, "all")
    command.add_argument("problems", nargs="+", metavar="PROBLEM", help=_PROBLEM)
    command.add_argument("--json", action="store_true")
    command.add_argument("--certificates", metavar="FILE", help="save the proofs for symsvd verify")
    command.add_argument("--coq", metavar="FOLDER", help="write each proved claim as a Coq theorem")
    add_force(command)

    command = add_command("verify", "verifying", "check saved certificates again, with the checker alone")
    command.add_argument("file", metavar="FILE")

    command = add_command("solve", "solving", "run the solver on data files")
    add_paper_options(command)
    command.add_argument("problem", metavar="PROBLEM", help=_PROBLEM)
    add_inputs(command)
    command.add_argument(
        "--kernel",
        action="extend",
        nargs="+",
        default=[],
        metavar="KERNEL",
        help="such as rbf:gamma=scale; K1=rbf:gamma=0.5 for one kernel of several",
    )
    command.add_argument(
        "--tune",
        action="extend",
        nargs="+",
        default=[],
        metavar="NAME=VALUES",
        help="pick the values that predict best, as in gamma=0.1,1,10",
    )
    command.add_argument("--rank", type=int, metavar="K", help="how many solutions of an eigenproblem; by default all")
    command.add_argument("--nystrom", type=int, metavar="M", help="approximate from M sampled points")
    command.add_argument("--tol", type=float, metavar="TOL", help="where an iterative solver stops")
    command.add_argument("--json", action="store_true")
    add_output(command, ".npz, .csv or .json")
    command.add_argument("--plot", metavar="FILE", help="draw the spectrum and the scores, or the fit")
    command.add_argument("--labels", metavar="FILE:COLUMN", help="colour the plot's points by these")

    command = add_command("predict", "predicting", "evaluate a saved solution at new points")
    command.add_argument("solution", metavar="SOLUTION", help="a .npz file from symsvd solve")
    add_inputs(command)
    command.add_argument("--model", metavar="NAME", help="by default each one that the data are enough for")
    command.add_argument("--json", action="store_true")
    add_output(command, ".csv or .json")

    command = add_command("export", "deriving", "write the solver as a module that needs only NumPy and SciPy")
    add_paper_options(command)
    command.add_argument("problem", metavar="PROBLEM", help=_PROBLEM)
    command.add_argument("--plain", action="store_true", help="only the derived equations, in dense NumPy and SciPy")
    add_output(command)

    command = add_command("regenerate", "regenerating", "rewrite the documents of every problem in a folder")
    command.add_argument(
        "folder", nargs="?", metavar="FOLDER", help="by default derivations/ if there is one, or else this folder"
    )
    command.add_argument("--check", action="store_true", help="write nothing, and fail if a document is stale")
    command.add_argument("--force", action="store_true", help="replace a generated document that has been edited")

    add_command("list", "browsing", "show the catalogue")

    command = add_command("new", "browsing", "start a problem file")
    command.add_argument("file", metavar="FILE")
    command.add_argument("--from", dest="origin", metavar="NAME", help="copy this problem, not the commented template")
    return parser


def command() -> int:
    """The entry point of a process. Collecting garbage would take a sixth of a short one, most of it in imports."""
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace", encoding=None if stream.isatty() else "utf-8")
    try:
        status = _run(arguments)
        sys.stdout.flush()
        return status
    except SymsvdError as error:
        print(reported(error), file=sys.stderr)
        return 1 if isinstance(error, Disagreement) else 2
    except KeyboardInterrupt:
        print("symsvd: interrupted", file=sys.stderr)
        return 130
    except OSError as error:
        # Python would try to flush again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 141
        print(f"symsvd: {error}", file=sys.stderr)
    except MemoryError:
        print("symsvd: there is not enough memory for this input", file=sys.stderr)
    except RecursionError:
        print("symsvd: the definitions pass the limit on nesting", file=sys.stderr)
    return 2


def _run(arguments: Sequence[str] | None) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.version:
        from importlib.metadata import version

        print("symsvd", version("symsvd"))
        return 0
    if "run" not in options:
        parser.print_help()
        return 2
    module, function = options.run
    return int(getattr(import_module(f"symsvd._cli.{module}"), function)(options))

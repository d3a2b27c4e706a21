"""The commands and their options, as a parser. Building it imports no command, so `--help` is quick."""

from __future__ import annotations

from argparse import ArgumentParser
from typing import Any, NamedTuple

from symsvd._cli.document_formats import DocumentFormat

_PROBLEM_HELP = "a problem file, a paper (.tex, .md or .rst), or a name from symsvd list"
# The settings of an option that takes one or more values, and may be repeated.
_MANY_VALUES: dict[str, Any] = {"action": "extend", "nargs": "+"}


class Runner(NamedTuple):
    """Where the function that runs a command is. The parsed options have it as `runner`."""

    module: str
    function: str


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="symsvd",
        description="From a kernel model to its dual, checked proofs, LaTeX and a solver.",
        epilog="Start with: symsvd derive svd. Exit status: 0; 1 if a claim is not as stated; 2 for bad input.",
    )
    parser.add_argument("--version", action="store_true", help="show the version")
    commands = parser.add_subparsers(metavar="COMMAND")

    def add_command(name: str, module: str, summary: str) -> ArgumentParser:
        sentence = summary[0].upper() + summary[1:] + "."
        command = commands.add_parser(name, help=summary, description=sentence)
        command.set_defaults(runner=Runner(f"symsvd._cli.{module}", f"run_{name}"))
        return command

    _define_read(add_command("read", "papers", "write the problem file that a paper amounts to"))
    _define_derive(add_command("derive", "deriving", "write the whole derivation"))
    _define_check(add_command("check", "checking", "decide the claims, or each line of a paper"))
    _define_verify(add_command("verify", "verifying", "check saved certificates again, with the checker alone"))
    _define_solve(add_command("solve", "solving", "run the solver on data files"))
    _define_predict(add_command("predict", "predicting", "evaluate a saved solution at new points"))
    _define_export(add_command("export", "deriving", "write the solver as a module that needs only NumPy and SciPy"))
    _define_regenerate(add_command("regenerate", "regenerating", "rewrite the documents of every problem in a folder"))
    add_command("list", "browsing", "show the catalogue")
    _define_new(add_command("new", "browsing", "start a problem file"))
    return parser


def _define_read(command: ArgumentParser) -> None:
    command.add_argument("paper", metavar="PAPER", help="a .tex, .md or .rst file")
    _add_paper_options(command)
    _add_output(command)


def _define_derive(command: ArgumentParser) -> None:
    _add_problem(command)
    formats = [document_format.value for document_format in DocumentFormat]
    command.add_argument("--format", choices=formats, help="by default text, or what FILE's ending says")
    command.add_argument("--notation", choices=("index", "matrix"), default="index", help="by default index")
    command.add_argument(
        "--brief", action="store_true", help="a short appendix: the problem, its conditions, the dual, the model"
    )
    command.add_argument(
        "--sections",
        **_MANY_VALUES,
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
    command.add_argument("--sizes", **_MANY_VALUES, metavar="NAME=N", help="derive entry by entry, such as N=2 M=3 d=2")
    _add_output(command)


def _define_check(command: ArgumentParser) -> None:
    _add_paper_options(command, default_problem="all")
    command.add_argument("problems", nargs="+", metavar="PROBLEM", help=_PROBLEM_HELP)
    command.add_argument("--json", action="store_true")
    command.add_argument("--certificates", metavar="FILE", help="save the proofs for symsvd verify")
    command.add_argument("--coq", metavar="FOLDER", help="write each proved claim as a Coq theorem")
    _add_force(command)


def _define_verify(command: ArgumentParser) -> None:
    command.add_argument("file", metavar="FILE")


def _define_solve(command: ArgumentParser) -> None:
    _add_problem(command)
    _add_inputs(command)
    command.add_argument(
        "--kernel",
        **_MANY_VALUES,
        default=[],
        metavar="KERNEL",
        help="such as rbf:gamma=scale; K1=rbf:gamma=0.5 for one kernel of several",
    )
    command.add_argument(
        "--tune",
        **_MANY_VALUES,
        default=[],
        metavar="NAME=VALUES",
        help="pick the values that predict best, as in gamma=0.1,1,10",
    )
    command.add_argument("--rank", type=int, metavar="K", help="how many solutions of an eigenproblem; by default all")
    command.add_argument("--nystrom", type=int, metavar="M", help="approximate from M sampled points")
    command.add_argument("--tol", type=float, metavar="TOL", help="where an iterative solver stops")
    command.add_argument("--json", action="store_true")
    _add_output(command, endings=".npz, .csv or .json")
    command.add_argument("--plot", metavar="FILE", help="draw the spectrum and the scores, or the fit")
    command.add_argument("--labels", metavar="FILE:COLUMN", help="colour the plot's points by these")


def _define_predict(command: ArgumentParser) -> None:
    command.add_argument("solution", metavar="SOLUTION", help="a .npz file from symsvd solve")
    _add_inputs(command)
    command.add_argument("--model", metavar="NAME", help="by default each one that the data are enough for")
    command.add_argument("--json", action="store_true")
    _add_output(command, endings=".csv or .json")


def _define_export(command: ArgumentParser) -> None:
    _add_problem(command)
    command.add_argument("--plain", action="store_true", help="only the derived equations, in dense NumPy and SciPy")
    _add_output(command)


def _define_regenerate(command: ArgumentParser) -> None:
    command.add_argument(
        "folder", nargs="?", metavar="FOLDER", help="by default derivations/ if there is one, or else this folder"
    )
    command.add_argument("--check", action="store_true", help="write nothing, and fail if a document is stale")
    command.add_argument("--force", action="store_true", help="replace a generated document that has been edited")


def _define_new(command: ArgumentParser) -> None:
    command.add_argument("file", metavar="FILE")
    command.add_argument("--from", dest="origin", metavar="NAME", help="copy this problem, not the commented template")


def _add_problem(command: ArgumentParser) -> None:
    _add_paper_options(command)
    command.add_argument("problem", metavar="PROBLEM", help=_PROBLEM_HELP)


def _add_paper_options(command: ArgumentParser, default_problem: str = "the first") -> None:
    command.add_argument(
        "--problem",
        dest="problem_number",
        type=int,
        metavar="N",
        help=f"which of a paper's; by default {default_problem}",
    )
    command.add_argument(
        "--declare",
        **_MANY_VALUES,
        default=[],
        metavar="STATEMENT",
        help='settle what a paper leaves open, as "variable b" does',
    )


def _add_inputs(command: ArgumentParser) -> None:
    command.add_argument(
        "--data",
        **_MANY_VALUES,
        default=[],
        metavar="NAME=FILE",
        help="a text table (also .gz, .bz2, .xz or .zip), .xlsx, .parquet, .npy, .npz or .mat; "
        "FILE:a,b picks columns or an array, FILE:-a all but one, and FILE:SHEET:a,b a sheet too",
    )
    command.add_argument(
        "--set", **_MANY_VALUES, default=[], metavar="NAME=VALUE", help="a number, or a list such as [1,2]"
    )


def _add_output(command: ArgumentParser, endings: str | None = None) -> None:
    command.add_argument("-o", "--output", metavar="FILE", help=endings)
    _add_force(command)


def _add_force(command: ArgumentParser) -> None:
    command.add_argument(
        "--force", action="store_true", help="replace a file that someone wrote or edited, but never an input"
    )

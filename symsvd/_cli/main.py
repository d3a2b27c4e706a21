"""Runs the command that the arguments name, and turns its errors into a message and an exit status."""

from __future__ import annotations

import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from symsvd._cli.arguments import build_parser
from symsvd._cli.exit_status import ExitStatus
from symsvd._errors import Disagreement, SymsvdError, command_message

_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000


def command() -> int:
    """Run `main` as a whole process.

    Garbage is seldom collected, since that would take a sixth of a short run, most of it in imports.
    """
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    status = main()
    gc.freeze()
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, by default that of `sys.argv`, and return its exit status."""
    _let_streams_print_any_character()
    return int(_run_and_report_errors(arguments))


def _let_streams_print_any_character() -> None:
    """Write UTF-8 to files and pipes. On a terminal, keep its encoding and escape what that lacks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(errors="backslashreplace", encoding=encoding)


def _run_and_report_errors(arguments: Sequence[str] | None) -> ExitStatus:
    try:
        status = _run(arguments)
        sys.stdout.flush()
        return status
    except SymsvdError as error:
        print(command_message(error), file=sys.stderr)
        return ExitStatus.FAILED if isinstance(error, Disagreement) else ExitStatus.BAD_INPUT
    except KeyboardInterrupt:
        print("symsvd: interrupted", file=sys.stderr)
        return ExitStatus.INTERRUPTED
    except OSError as error:
        # Python would try to flush again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return ExitStatus.CLOSED_PIPE
        print(f"symsvd: {error}", file=sys.stderr)
    except MemoryError:
        print("symsvd: there is not enough memory for this input", file=sys.stderr)
    except RecursionError:
        print("symsvd: the definitions pass the limit on nesting", file=sys.stderr)
    return ExitStatus.BAD_INPUT


def _run(arguments: Sequence[str] | None) -> ExitStatus:
    """Parse the arguments and run their command. Only what that command needs is imported, for a quick start."""
    parser = build_parser()
    options = parser.parse_args(arguments)
    if options.version:
        from importlib.metadata import version

        print("symsvd", version("symsvd"))
        return ExitStatus.OK
    if "runner" not in options:
        parser.print_help()
        return ExitStatus.BAD_INPUT
    module = import_module(options.runner.module)
    run_command = getattr(module, options.runner.function)
    return ExitStatus(run_command(options))

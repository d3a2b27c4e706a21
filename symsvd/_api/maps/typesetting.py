"""Python functions as LaTeX, by latexify, where it prints them truly."""

from __future__ import annotations

import ast
import inspect
import textwrap
from collections.abc import Callable
from typing import Any

_FUNCTIONS = ("sqrt", "exp", "sin", "cos", "tanh", "array", "concatenate", "kron")
_PLAIN = (ast.Name, ast.Load, ast.Store, ast.UnaryOp, ast.USub, ast.List, ast.Tuple, ast.Assign, ast.Return)
_OPERATORS = (ast.Add, ast.Sub, ast.Div, ast.Pow, ast.Mult, ast.MatMult)


def source_of(function: Callable[..., Any]) -> str:
    try:
        return textwrap.dedent(inspect.getsource(function)).strip()
    except (OSError, TypeError):
        return getattr(function, "__name__", type(function).__name__) + "  # the source is not available"


def typeset(function: Callable[..., Any]) -> str | None:
    """None where the code must be shown as code."""
    try:
        import latexify

        definition = ast.parse(source_of(function)).body[0]
    except (ImportError, SyntaxError):
        return None
    if not isinstance(definition, ast.FunctionDef) or definition.decorator_list:
        return None
    points = [argument.arg for argument in definition.args.args if argument.arg[0].islower()]
    body = definition.body[ast.get_docstring(definition) is not None :]
    points += [
        node.id
        for statement in body
        for node in ast.walk(statement)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    ]
    if not all(_prints_truly(statement, points) for statement in body):
        return None
    try:
        return str(latexify.get_latex(function, use_math_symbols=True, remove_prefixes={"np", "numpy", "math"}))
    except (latexify.exceptions.LatexifyError, OSError):
        return None


def _prints_truly(node: ast.AST, vectors: list[str]) -> bool:
    """latexify drops keywords, misplaces `.T`, and prints entrywise and inner products like matrix products."""
    parts = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Call):
        name = node.func.attr if isinstance(node.func, ast.Attribute) else getattr(node.func, "id", "")
        is_from_library = not isinstance(node.func, ast.Attribute) or getattr(node.func.value, "id", "") in (
            "np",
            "numpy",
            "math",
        )
        return (
            name in _FUNCTIONS
            and is_from_library
            and not node.keywords
            and all(_prints_truly(a, vectors) for a in node.args)
        )
    if isinstance(node, ast.BinOp):
        if isinstance(node.op, ast.Mult) and not (
            _is_scalar(node.left) or (_is_scalar(node.right) and isinstance(node.left, ast.Name))
        ):
            return False
        if isinstance(node.op, ast.MatMult) and not (isinstance(node.left, ast.Name) and node.left.id not in vectors):
            return False
        return (
            isinstance(node.op, _OPERATORS) and _prints_truly(node.left, vectors) and _prints_truly(node.right, vectors)
        )
    if isinstance(node, ast.Subscript | ast.Constant):
        return _is_scalar(node)
    return isinstance(node, _PLAIN) and all(_prints_truly(part, vectors) for part in parts)


def _is_scalar(node: ast.AST) -> bool:
    match node:
        case ast.Constant(value):
            return type(value) is int or (type(value) is float and "e" not in repr(value))
        case ast.Subscript(ast.Name(), ast.Constant(int())):
            return True
        case ast.BinOp(left, _, right):
            return _is_scalar(left) and _is_scalar(right)
        case ast.UnaryOp(_, inner) | ast.Call(ast.Attribute(_, "sqrt") | ast.Name("sqrt"), [inner]):
            return _is_scalar(inner)
    return False

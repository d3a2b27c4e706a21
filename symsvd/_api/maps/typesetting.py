"""Writes a Python function as LaTeX with latexify, but only where latexify prints it truly.

latexify drops keywords, misplaces `.T`, and prints entrywise and inner products like matrix products. So a function is
typeset only if all its syntax is on the lists below, and otherwise it is shown as code.
"""

from __future__ import annotations

import ast
import inspect
import textwrap
from collections.abc import Callable, Collection
from typing import Any

_LIBRARIES = ("np", "numpy", "math")
_SAFE_FUNCTIONS = ("sqrt", "exp", "sin", "cos", "tanh", "array", "concatenate", "kron")
_SAFE_NODES = (ast.Name, ast.Load, ast.Store, ast.UnaryOp, ast.USub, ast.List, ast.Tuple, ast.Assign, ast.Return)
_SAFE_OPERATORS = (ast.Add, ast.Sub, ast.Div, ast.Pow, ast.Mult, ast.MatMult)


def source_of(function: Callable[..., Any]) -> str:
    """Return the code of a function, or its name with a comment where Python does not have the code."""
    try:
        return textwrap.dedent(inspect.getsource(function)).strip()
    except (OSError, TypeError):
        return getattr(function, "__name__", type(function).__name__) + "  # the source is not available"


def typeset(function: Callable[..., Any]) -> str | None:
    """Write a function as LaTeX. Return None if it must be shown as code, or if latexify is not installed."""
    try:
        import latexify

        definition = ast.parse(source_of(function)).body[0]
    except (ImportError, SyntaxError):
        return None
    if not isinstance(definition, ast.FunctionDef) or definition.decorator_list:
        return None
    has_docstring = ast.get_docstring(definition) is not None
    statements = definition.body[1:] if has_docstring else definition.body
    vectors = _possible_vectors(definition.args, statements)
    if not all(_prints_truly(statement, vectors) for statement in statements):
        return None
    try:
        return str(latexify.get_latex(function, use_math_symbols=True, remove_prefixes=set(_LIBRARIES)))
    except (latexify.exceptions.LatexifyError, OSError):
        return None


def _possible_vectors(parameters: ast.arguments, statements: list[ast.stmt]) -> set[str]:
    """Collect the names that may hold vectors: the parameters in lower case, and all that is assigned to."""
    names = {parameter.arg for parameter in parameters.args if parameter.arg[0].islower()}
    for statement in statements:
        for node in ast.walk(statement):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                names.add(node.id)
    return names


def _prints_truly(node: ast.AST, vectors: Collection[str]) -> bool:
    """Tell whether latexify's formula for a piece of code means what the code does."""
    match node:
        case ast.Call(function, arguments, keywords):
            is_safe = _is_safe_function(function) and not keywords
            return is_safe and all(_prints_truly(argument, vectors) for argument in arguments)
        case ast.BinOp(left, _, right):
            return _is_safe_operation(node, vectors) and _prints_truly(left, vectors) and _prints_truly(right, vectors)
        case ast.Subscript() | ast.Constant():
            return _is_scalar(node)
    return isinstance(node, _SAFE_NODES) and all(_prints_truly(child, vectors) for child in ast.iter_child_nodes(node))


def _is_safe_function(function: ast.expr) -> bool:
    match function:
        case ast.Name(name):
            return name in _SAFE_FUNCTIONS
        case ast.Attribute(ast.Name(library), name):
            return library in _LIBRARIES and name in _SAFE_FUNCTIONS
    return False


def _is_safe_operation(operation: ast.BinOp, vectors: Collection[str]) -> bool:
    """Accept `*` only with a scalar, and `@` only after a matrix, since both are printed as a matrix product."""
    left, right = operation.left, operation.right
    if isinstance(operation.op, ast.Mult):
        return _is_scalar(left) or (_is_scalar(right) and isinstance(left, ast.Name))
    if isinstance(operation.op, ast.MatMult):
        return isinstance(left, ast.Name) and left.id not in vectors
    return isinstance(operation.op, _SAFE_OPERATORS)


def _is_scalar(node: ast.AST) -> bool:
    """Tell whether code is made only of numbers without an exponent, and of entries such as `x[0]`."""
    match node:
        case ast.Constant(number):
            return type(number) is int or (type(number) is float and "e" not in repr(number))
        case ast.Subscript(ast.Name(), ast.Constant(int())):
            return True
        case ast.BinOp(left, _, right):
            return _is_scalar(left) and _is_scalar(right)
        case ast.UnaryOp(_, operand) | ast.Call(ast.Attribute(_, "sqrt") | ast.Name("sqrt"), [operand]):
            return _is_scalar(operand)
    return False

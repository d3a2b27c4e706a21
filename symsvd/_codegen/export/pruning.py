"""Cuts a module's source down to what some of its names can reach. Whole statements go, and comments stay."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, Mapping

_LIBRARIES = ("np", "scipy", "math")


def pruned(source: str, roots: Iterable[str], facts: Mapping[str, bool]) -> str:
    """`facts` say whether expressions that end so, such as `plan.families`, are true wherever they stand."""
    source = _without(source, _never_run(ast.parse(source), facts))
    source = _without(source, _unreached(ast.parse(source), set(roots)))
    return re.sub(r"\n{4,}", "\n\n\n", re.sub(r"\n{3,}(?= )", "\n\n", source))


def _without(source: str, statements: Iterable[ast.stmt]) -> str:
    lines, gone = source.splitlines(keepends=True), set[int]()
    for node in statements:
        first = min(own.lineno for own in (node, *getattr(node, "decorator_list", ()))) - 1
        while lines[first - 1].lstrip().startswith("#"):
            first -= 1
        gone.update(range(first, node.end_lineno or 0))
    return "".join(line for n, line in enumerate(lines) if n not in gone)


def _truth(test: ast.expr, facts: Mapping[str, bool]) -> bool | None:
    match test:
        case ast.UnaryOp(ast.Not(), operand):
            return None if (own := _truth(operand, facts)) is None else not own
        case ast.Compare(left, [ast.Is()], [ast.Constant(None)]):
            return False if _truth(left, facts) else None
        case ast.BoolOp(operator, parts):
            found, deciding = [_truth(own, facts) for own in parts], isinstance(operator, ast.Or)
            return deciding if deciding in found else None if None in found else not deciding
        case ast.Attribute():
            return facts.get(".".join(ast.unparse(test).split(".")[-2:]))
    return None


def _never_run(module: ast.Module, facts: Mapping[str, bool]) -> Iterator[ast.stmt]:
    for block in (node.body for node in ast.walk(module) if isinstance(node, ast.FunctionDef | ast.For | ast.With)):
        for at, node in enumerate(block):
            truth = _truth(node.test, facts) if isinstance(node, ast.If) and not node.orelse and block[1:] else None
            if truth is False:
                yield node
            elif truth and isinstance(node, ast.If) and isinstance(node.body[-1], ast.Return | ast.Raise):
                yield from block[at + 1 :]


def _defined(node: ast.stmt) -> set[str]:
    match node:
        case ast.FunctionDef() | ast.ClassDef():
            return {"." * (node.col_offset > 0) + node.name}
        case ast.Import() | ast.ImportFrom() if getattr(node, "module", "") != "__future__":
            return {own.asname or own.name for own in node.names}
        case ast.Assign() | ast.AnnAssign():
            return {own.id for own in ast.walk(node) if isinstance(own, ast.Name) and isinstance(own.ctx, ast.Store)}
    return set()


def _methods(node: ast.stmt) -> list[ast.FunctionDef]:
    """Those that only their name can call."""
    functions = (own for own in node.body if isinstance(own, ast.FunctionDef)) if isinstance(node, ast.ClassDef) else ()
    return [own for own in functions if not own.name.startswith("__")]


def _unreached(module: ast.Module, used: set[str]) -> list[ast.stmt]:
    """A method counts as used if its class is, and anything has an attribute of its name."""
    waiting = list(module.body)
    while reached := [own for own in waiting if not _defined(own) or _defined(own) & used]:
        for node in reached:
            waiting.remove(node)
            waiting += (methods := _methods(node))
            parts = (own for child in ast.iter_child_nodes(node) if child not in methods for own in ast.walk(child))
            used.update(map(_name_used, parts))
    return waiting


def _name_used(node: ast.AST) -> str:
    """An attribute has a dot in front, and one of a library has all of its name."""
    if isinstance(node, ast.Attribute):
        base = _name_used(node.value)
        return f"{base * (base.partition('.')[0] in _LIBRARIES)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""

"""The solver's steps as a short Python function, typeset by latexify.

latexify prints `*` and `@` alike, and `(A + B).T` as `A + B.T`. So here `*` always has a scalar on its
left, and only names are transposed or inverted.
"""

from __future__ import annotations

import linecache
import re
from collections.abc import Iterator
from typing import Any

from symsvd import _polynomials as polys
from symsvd._checker.algebra import ONE, Letter, Poly, Word, letter
from symsvd._errors import SolverError
from symsvd._language.scope import UNKNOWN_ROLES
from symsvd._language.tree import Call, Name, Node, Product, Relation, Size
from symsvd._record import Dual
from symsvd._render import block_forms
from symsvd._render.breaking import LINE, width
from symsvd._render.document import Algorithm, Block, Heading, Inline, say
from symsvd._render.tex_math import TexPrinter
from symsvd._render.writing import Writing
from symsvd._solve import system
from symsvd._solve.columns import columnwise, columnwise_rows
from symsvd._solve.lambdify import Arguments

_A, _B, _K, _R, _Z = map(Name, "ABkrz")
_MEANINGS: dict[str, list[Inline]] = {
    "solve": [Call("solve", (_A, _R)), " solves ", Relation(Product((_A, _Z)), _R), " for the blocks of ", _Z],
    "triplet": [
        Call("triplet", (_A, _K)),
        " is the ",
        _K,
        "-th largest singular value of ",
        _A,
        " with its two vectors",
    ],
    "eigenpair": [
        *(Call("eigenpair", (_A, _B, _K)), " is the ", _K, "-th largest eigenvalue of "),
        *(Relation(Product((_A, _Z)), Product((Name("lambda"), _B, _Z))), " with the blocks of ", _Z),
        *("; where ", _B, " is left out, it is the identity"),
    ],
}


class _NoBox(Exception):
    pass


def algorithm_section(writing: Writing, dual: Dual, printer: TexPrinter) -> Iterator[Block]:
    if not dual.rows or (not dual.spectral and all(not e.right for e in dual.equations)):
        return
    yield Heading("Algorithm")
    try:
        steps = _Steps(writing, dual)
        latex = _typeset(steps.source, {name: printer.print(node) for name, node in steps.typeset_as.items()})
    except (_NoBox, SolverError):
        yield say("The algorithm box is left out: the solver's steps have no short form here.")
    except ImportError:
        yield say("The algorithm box is left out: latexify-py is not installed, or does not support this Python.")
    else:
        yield Algorithm(steps.source, latex)
        yield say(
            "Here ",
            _MEANINGS[steps.routine],
            ".",
            " Each solution is then scaled to meet the norm constraints." if dual.normalisations else "",
        )


class _Steps:
    def __init__(self, writing: Writing, dual: Dual) -> None:
        self._writing = writing
        self._dual = dual
        self._fresh = writing.problem.functions.fresh
        self._names, self._lines, self._inputs = Arguments(), list[str](), dict[str, None]()
        self._known = {d.letter.name: d.value for d in writing.record.definitions if d.role != "eigenvalue"}
        self.typeset_as: dict[str, Node] = {}
        self.routine = "solve"
        if dual.spectral:
            self._eigenproblem()
        else:
            self._linear_system()
        for x, equation in dual.way_back.items():
            self._assign(x.name, self._code(self._one_column(equation.right)))
        results = [x.name for x in writing.scope.letters(*UNKNOWN_ROLES)]
        results = [dual.spectral.letter.name, *results] if dual.spectral else results
        self._lines.append("return " + ", ".join(self._name(name) for name in dict.fromkeys(results)))
        order = [self._names(name) for name in (*writing.scope.symbols, *writing.scope.sizes)]
        inputs = sorted(self._inputs, key=lambda name: order.index(name) if name in order else len(order))
        self.source = f"def solver({', '.join(inputs)}):\n" + "".join(f"    {line}\n" for line in self._lines)

    def _name(self, name: str, node: Node | None = None) -> str:
        own = self._names(name)
        if own in (*_MEANINGS, "solver", "array", "transpose", "inv", "pinv", "diag", "sqrt", "eye"):
            raise _NoBox
        self.typeset_as.setdefault(own, node or Name(name))
        return own

    def _input(self, name: str) -> str:
        if self._names(name) not in self.typeset_as:
            self._inputs[self._names(name)] = None
        return self._name(name)

    def _assign(self, name: str, code: str, node: Node | None = None) -> str:
        self._lines.append(f"{self._name(name, node)} = {code}")
        return self._name(name)

    def _one_column(self, poly: Poly) -> Poly:
        spectral = self._dual.spectral
        if spectral is None or spectral.letter.is_scalar:
            return poly
        poly = columnwise(poly, spectral, self._writing.problem)
        return polys.substitute(
            poly, {letter(spectral.parameter.name): polys.atom_power((letter(spectral.letter.name),), spectral.power)}
        )

    def _linear_system(self) -> None:
        found = system.linear_system(block_forms.shown_rows(self._dual))
        if found is None or any(x.transposed for x in found.unknowns):
            raise _NoBox
        a = self._matrix("A", found.blocks)
        r = self._matrix("r", [[entry] for entry in found.right])
        self._lines.append(f"{', '.join(self._name(x.name) for x in found.unknowns)} = solve({a}, {r})")

    def _eigenproblem(self) -> None:
        assert self._dual.spectral
        name = self._dual.spectral.letter.name
        rows = columnwise_rows(block_forms.shown_rows(self._dual), self._one_column)
        a, b = system.pencil(rows, letter(name))
        is_plain = block_forms.is_identity(b)
        if self._dual.kind == "svd" and is_plain and a[0][1] == a[1][0].T:
            self.routine, arguments = "triplet", [self._code(a[0][1])]
        else:
            self.routine = "eigenpair"
            arguments = [self._matrix("A", a)] if is_plain else [self._matrix("A", a), self._matrix("B", b)]
        k = self._input(self._writing.scope.unused_name("k") if "k" in self._writing.scope.symbols else "k")
        targets = ", ".join(self._name(own) for own in (name, *(x.name for x in rows)))
        self._lines.append(f"{targets} = {self.routine}({', '.join(arguments)}, {k})")

    def _matrix(self, wanted: str, blocks: system.Blocks) -> str:
        if len(blocks) == 1:
            return self._code(blocks[0][0])
        rows = ", ".join(f"[{', '.join(map(self._code, row))}]" for row in blocks)
        return self._assign(self._writing.scope.unused_name(wanted), f"array([{rows}])")

    def _code(self, poly: Poly) -> str:
        terms = []
        for (atoms, word), c in poly.terms.items():
            above = [str(abs(c.numerator))] if abs(c.numerator) != 1 else []
            above += [self._atom(a, n) for a, n in atoms if n > 0 and (len(a) == 1 or polys.is_size(a))]
            below = [str(c.denominator)] if c.denominator != 1 else []
            below += [self._atom(a, -n) for a, n in atoms if n < 0]
            front = [f"{' * '.join(above) or 1} / ({' * '.join(below)})"] if below else above
            inner = [self._atom(a, n) for a, n in atoms if n > 0 and a[1:] and not polys.is_size(a)]
            matrix = [] if poly.is_scalar else [self._word(word) if word else self._constant("eye", poly.rows)]
            if inner and matrix:
                raise _NoBox
            parts = [*front, *(f"({part})" if front and "@" in part else part for part in inner + matrix)]
            terms.append(("- " if c < 0 else "+ ") + (" * ".join(parts) or "1"))
        code = " ".join(terms).removeprefix("+ ")
        return re.sub(r"^- (\w+) /", r"-\1 /", code) or "0"

    def _atom(self, atom: Word, power: int) -> str:
        if polys.is_size(atom):
            code = self._size(atom[1].rows)
        else:
            code = self._word(atom) if atom[0].rows == ONE else f"trace({self._word(atom)})"
        return code if power == 1 else f"({code}) ** {power}"

    def _size(self, space: str) -> str:
        if not space.isalnum():
            raise _NoBox
        return space if space.isdigit() else self._input(space)

    def _constant(self, function: str, space: str) -> str:
        name = f"{function}_{space}"
        if self._names(name) not in self.typeset_as:
            self._assign(name, f"{function}({self._size(space)})", Call(function, (Size(space),)))
        return self._name(name)

    def _word(self, word: Word) -> str:
        return " @ ".join(f"transpose({self._letter(x.base)})" if x.transposed else self._letter(x) for x in word)

    def _letter(self, x: Letter) -> str:
        symbol, fresh = self._writing.scope.symbols.get(x.name), self._fresh.get(x)
        if x.kind == "ones":
            return self._constant("ones", x.rows)
        if symbol and x.kind == "diagonal" and symbol.stack.cols == ONE:
            name = self._writing.scope.unused_name("D") + "_" + x.name
            return (
                self._name(name)
                if self._names(name) in self.typeset_as
                else self._assign(name, f"diag({self._input(x.name)})")
            )
        if self._names(x.name) in self.typeset_as:
            return self._name(x.name)
        if x.name in self._known:
            return self._assign(x.name, self._code(self._known[x.name]))
        if symbol:
            return self._input(x.name)
        if fresh is None or fresh.function not in ("inv", "pinv", "sqrt"):
            raise _NoBox
        wanted = self._writing.scope.aliases.get(x) or self._writing.scope.unused_name("Q") + str(len(self._lines))
        inside = self._code(fresh.arguments[0])
        return self._assign(
            x.name,
            f"1 / ({inside})" if x.is_scalar and fresh.function == "inv" else f"{fresh.function}({inside})",
            Name(wanted),
        )


def _typeset(source: str, names: dict[str, str]) -> str:
    import latexify

    # latexify reads a function's source from its file, so the source is registered under a made-up name.
    file = f"<algorithm {hash(source)}>"
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    namespace: dict[str, Any] = {}
    exec(compile(source, file, "exec"), namespace)
    marks = {name: f"mark{n}x" for n, name in enumerate(names)}
    latex = str(latexify.get_latex(namespace["solver"], style=latexify.Style.IPYTHON_ALGORITHMIC, identifiers=marks))
    del linecache.cache[file]
    ours = list(names.values())
    latex = re.sub(r"\\math(?:rm|bf)\{mark(\d+)x\}", lambda found: ours[int(found[1])], latex)
    for theirs, own in ((r" \cdot ", " "), (r"\intercal", r"{\top}"), (r"\mathopen{}", ""), (r"\mathclose{}", "")):
        latex = latex.replace(theirs, own)
    lines = re.split(r"\\\\ (?=\\hspace|\\mathbf\{end)", latex)
    if any(width(re.sub(r"\\hspace\{1em\}|\\(begin|end)\{array\}(\{l\})?", "", line)) > LINE + 10 for line in lines):
        raise _NoBox
    return "\\\\[3pt]\n".join(lines)

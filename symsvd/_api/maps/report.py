"""Checks a pair of feature maps that are written as Python functions."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any

import numpy as np

from symsvd._api.derivation import engine_of, parse
from symsvd._api.maps.kernel_formulas import of_two_points
from symsvd._api.maps.mercer import AGREEMENT, evidence_on_gram, is_borne_out, verdicts_on_formula
from symsvd._api.maps.tracing import Constants, NeedsSize, Traced, Untraceable
from symsvd._api.maps.typesetting import source_of, typeset
from symsvd._checker.spaces import ONE, Space
from symsvd._errors import ProblemError, SymsvdError
from symsvd._numeric.arrays import Array
from symsvd._numeric.kernels import Kernel
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Name

Function = Callable[..., Any]
_SAMPLES, _LARGEST_GUESS = 12, 256


@dataclass(frozen=True, kw_only=True)
class MapReport:
    """Three answers: whether the maps meet in one space, their kernel, and when that gives A back.

    `verdict` is on the claimed kernel, and `gives_matrix` on K = A for an A in numbers. Where they are
    "evidence for" or "evidence against", they come from floating-point samples and are no proof.
    """

    points: tuple[str, str]
    spaces: tuple[str, str]
    same_space: bool
    traced: bool = False
    kernel: str | None = None
    verdict: str | None = None
    counterexample: dict[str, Any] | None = None
    assumptions: list[str] = field(default_factory=list)
    when: str | None = None
    gives_matrix: str | None = None
    # Of the claimed kernel, or else of that of the maps; None where its two sides take different points.
    symmetric: str | None = None
    positive_semidefinite: str | None = None
    # The problem file that tracing wrote, or why the functions could not be traced.
    problem: str | None = None
    obstacle: str | None = None
    # For each function its LaTeX, or None where only its code is true to it; and that code.
    latex: dict[str, str | None] = field(default_factory=dict, repr=False)
    code: dict[str, str] = field(default_factory=dict, repr=False)

    def _answers(self) -> list[str]:
        where = f"R^({self.spaces[0]})" if self.same_space else f"R^({self.spaces[0]}) and R^({self.spaces[1]})"
        lines = [f"For x in R^({self.points[0]}) and z in R^({self.points[1]}):"]
        lines.append(
            f"space: both land in {where}"
            if self.same_space
            else f"space: they land in {where}, so they have no inner product"
        )
        if not self.same_space:
            lines.append(
                f"A map C in R^({self.spaces[0]} x {self.spaces[1]}) would join them, as C' phi(x) or as C psi(z)."
            )
        found = {
            "kernel": self.kernel,
            "assuming": ", ".join(self.assumptions),
            "claimed kernel": self.verdict,
            "counterexample": self.counterexample,
            "symmetric": self.symmetric,
            "positive semidefinite": self.positive_semidefinite,
            "K = A when": self.when,
            "K = A for this A": self.gives_matrix,
        }
        lines += [f"{label}: {value}" for label, value in found.items() if value]
        if self.obstacle:
            lines.append(f"Not traced, because of {self.obstacle}.")
        verdicts = (self.verdict, self.symmetric, self.positive_semidefinite)
        is_sampled = not self.traced or self.gives_matrix or any((own or "").startswith("evidence") for own in verdicts)
        if is_sampled:
            lines.append("What comes from numbers is evidence and no proof.")
        return [re.sub(r"R\^\((\w+)\)", r"R^\1", line) for line in lines]

    def __str__(self) -> str:
        return "\n".join(self._answers())

    def _repr_markdown_(self) -> str:
        shown = [
            f"$${latex}$$" if latex else f"````python\n{self.code[name]}\n````" for name, latex in self.latex.items()
        ]
        return "\n\n".join([*shown, f"```text\n{self}\n```"])


def check_maps(
    phi: Function,
    psi: Function | None = None,
    kernel: Function | None = None,
    *,
    dimension: int | tuple[int, int] | None = None,
    **known: Any,
) -> MapReport:
    """Checks `phi(x)` and `psi(z)`, functions of one 1-D point; `kernel(x, z)` is the kernel that you claim.

    Further parameters of the functions are passed by name: a value, or a shape such as "M x N" ("" for a
    scalar) to stand for every value. If `A` is among them, the points are its rows and its columns.
    """
    kernel = of_two_points(kernel) if isinstance(kernel, Kernel) else kernel
    functions = {"phi": phi, "psi": psi or phi} | ({"kernel": kernel} if kernel else {})
    if not all(map(callable, functions.values())):
        raise SymsvdError("check_maps takes functions")
    maps = _Maps(functions, known, dimension)
    report = maps.with_sampled_properties(maps.sampled())
    try:
        try:
            report = maps.traced(report, maps.symbolic_points)
        except NeedsSize:
            if report.points == maps.symbolic_points:
                raise
            report = maps.traced(report, report.points)
    except Untraceable as error:
        report = replace(report, obstacle=str(error))
    shown = {name: f for name, f in functions.items() if name != "psi" or f is not phi}
    return replace(
        report, latex={n: typeset(f) for n, f in shown.items()}, code={n: source_of(f) for n, f in shown.items()}
    )


class _Maps:
    def __init__(
        self, functions: dict[str, Function], known: dict[str, Any], dimension: int | tuple[int, int] | None
    ) -> None:
        self._functions, self._random = functions, np.random.default_rng(0)
        self._axes = {
            name: tuple(re.findall(r"[A-Za-z0-9]+", re.sub(r"\sx\s|^R\^", " ", s)))
            for name, s in known.items()
            if isinstance(s, str)
        }
        symbols = dict.fromkeys(axis for axes in self._axes.values() for axis in axes if not axis.isdigit())
        self._sizes = {symbol: 3 + n for n, symbol in enumerate(symbols)}
        self._values = known | {
            name: self._random.normal(size=[int(self._sizes.get(a, a)) for a in axes])
            for name, axes in self._axes.items()
        }
        self._has_matrix = "A" in known
        if self._has_matrix:
            matrix = self._values["A"] = np.asarray(self._values["A"], dtype=float)
            if matrix.ndim != 2:
                raise SymsvdError(f"A must be a matrix, but has shape {matrix.shape}")
            self._x, self._z = matrix, matrix.T
            rows, cols = self._axes.get("A") or map(str, matrix.shape)
            self.symbolic_points = cols, rows
            return
        wanted = tuple(dimension) if isinstance(dimension, tuple | list) else (dimension, dimension)
        if len(wanted) != 2 or not all(n is None or (isinstance(n, int | np.integer) and n > 0) for n in wanted):
            raise SymsvdError(f"dimension is a positive whole number, or one for each map, and not {dimension!r}")
        counts = [n or self._dimension(name) for n, name in zip(wanted, ("phi", "psi"), strict=True)]
        self._x, self._z = (self._random.normal(size=(_SAMPLES, n)) for n in counts)
        named = {n: symbol for symbol, n in self._sizes.items()}
        first, second = (
            str(n) if dimension else named.get(n, "p" if counts[0] == counts[1] else str(n)) for n in counts
        )
        self.symbolic_points = first, second

    def _call(self, name: str, points: tuple[Any, ...], values: dict[str, Any]) -> Any:
        function = self._functions[name]
        try:
            parameters = list(inspect.signature(function).parameters)[len(points) :]
        except ValueError:
            parameters = []
        return function(*points, **{p: values[p] for p in parameters if p in values})

    def _dimension(self, name: str) -> int:
        """The least dimension from 2 up at which the function runs."""
        failure: Exception | None = None
        for count in range(2, _LARGEST_GUESS + 1):
            try:
                self._call(name, (self._random.normal(size=count),), self._values)
            except Exception as error:
                failure = failure or error
            else:
                return count
        raise SymsvdError(
            f"{name} fails on points of every dimension up to {_LARGEST_GUESS} ({failure!r}): pass dimension="
        )

    def _on_numbers(self, name: str, *points: Array) -> Array:
        try:
            with np.errstate(all="ignore"):
                value = np.asarray(self._call(name, tuple(point.copy() for point in points), self._values), dtype=float)
        except Exception as error:
            raise SymsvdError(f"{name} fails on a point in R^{len(points[0])}: {error!r}") from error
        if value.size != max(value.shape, default=1) or (name == "kernel" and value.size != 1):
            raise SymsvdError(
                f"{name} must return a {'number' if name == 'kernel' else 'vector'}, not the shape {value.shape}"
            )
        return value.ravel()

    def sampled(self) -> MapReport:
        features = [
            [self._on_numbers(name, point) for point in points] for name, points in (("phi", self._x), ("psi", self._z))
        ]
        if any(len({len(row) for row in rows}) > 1 for rows in features):
            raise SymsvdError("the length of a map's value changes from point to point")
        phi, psi = map(np.array, features)
        points = str(self._x.shape[1]), str(self._z.shape[1])
        report = MapReport(
            points=points, spaces=(str(phi.shape[1]), str(psi.shape[1])), same_space=phi.shape[1] == psi.shape[1]
        )
        if report.same_space and "kernel" in self._functions:
            claimed = np.array([[self._on_numbers("kernel", x, z)[0] for z in self._z] for x in self._x])
            report = replace(report, verdict=_evidence(phi, psi, claimed))
        if report.same_space and self._has_matrix and not self._axes:
            report = replace(report, gives_matrix=_evidence(phi, psi, self._values["A"]))
        return report

    def with_sampled_properties(self, report: MapReport) -> MapReport:
        if self._x.shape[1] != self._z.shape[1] or not report.same_space:
            return report
        points = np.vstack([self._x[:_SAMPLES] * scale for scale in ((1,) if self._has_matrix else (0.3, 1, 2))])
        if "kernel" in self._functions:
            gram = np.array([[self._on_numbers("kernel", x, z).item() for z in points] for x in points])
        else:
            phi, psi = (np.array([self._on_numbers(name, x) for x in points]) for name in ("phi", "psi"))
            gram = phi @ psi.T
        symmetric, semidefinite = evidence_on_gram(gram)
        return replace(report, symmetric=symmetric, positive_semidefinite=semidefinite)

    def traced(self, report: MapReport, points: tuple[str, str]) -> MapReport:
        constants = {n: np.asarray(v) for n, v in self._values.items() if n not in self._axes and np.ndim(v) == 2}
        met = Constants(constants, taken={*self._values, *self._sizes})
        symbolic = {name: Traced(Name(name), tuple(map(Space.of_word, axes)), met) for name, axes in self._axes.items()}
        x = Traced(Name("x", ("i",)), (Space.of_word(points[0]),), met)
        z = Traced(Name("z", ("j",)), (Space.of_word(points[1]),), met)
        results = {}
        for name, arguments in (("phi", (x,)), ("psi", (z,)), ("kernel", (x, z)))[: len(self._functions)]:
            try:
                results[name] = x.lift(self._call(name, arguments, self._values | symbolic))
            except Untraceable:
                raise
            except Exception as error:
                cause = error.__cause__ or error.__context__
                raise (
                    cause if isinstance(cause, Untraceable) else NeedsSize(f"{type(error).__name__} in {name}")
                ) from None
        first, second = ((*results[name].axes, ONE)[0].written for name in ("phi", "psi"))
        if first != second and report.same_space:
            raise NeedsSize("sizes that agree only in some dimensions")
        report = replace(report, traced=True, points=points, spaces=(first, second))
        if not report.same_space:
            return report
        source = self._problem(results, constants, points)
        try:
            derivation = parse(source).derive()
        except ProblemError as error:
            raise Untraceable(f"what the problem language refuses ({error.cause})") from None
        report = replace(report, problem=source, kernel=next((own.kernel for own in derivation.maps), None))
        report = replace(report, when=derivation.when("K = A")) if self._has_matrix else report
        for claim in derivation.claims:
            is_empty = claim.verdict == "proved" and not claim.witnessed
            if not is_empty and is_borne_out(claim.verdict, report.verdict, bool(constants)):
                report = replace(report, verdict=claim.verdict, counterexample=claim.counterexample)
        assumed = [
            *map(text, engine_of(derivation).problem.assumptions),
            *(a for c in derivation.claims for a in c.assumptions),
        ]
        report = replace(report, assumptions=assumed)
        if points[0] != points[1] or not report.symmetric:
            return report
        if "kernel" in results and report.verdict != "proved":
            exact = verdicts_on_formula(self._declarations(constants), points[0], results["kernel"].node)
        else:
            exact = [own for kernel in derivation.maps[:1] for own in (kernel.symmetric, kernel.positive_semidefinite)]
        sampled = report.symmetric, report.positive_semidefinite
        symmetric, semidefinite = (
            verdict if is_borne_out(verdict, evidence, bool(constants)) else evidence
            for verdict, evidence in zip_longest(exact, sampled)
        )
        return replace(report, symmetric=symmetric, positive_semidefinite=semidefinite)

    def _declarations(self, constants: dict[str, Array]) -> list[str]:
        shapes = self._axes | {name: tuple(map(str, array.shape)) for name, array in constants.items()}
        return [f"data {name}" + (f" in R^({' x '.join(axes)})" if axes else "") for name, axes in shapes.items()]

    def _problem(self, results: dict[str, Traced], constants: dict[str, Array], points: tuple[str, str]) -> str:
        counts = points[::-1] if self._has_matrix else ("count_x", "count_z")
        lines = [f"index i in 1..{counts[0]}", f"index j in 1..{counts[1]}"]
        lines += self._declarations(constants)
        if self._has_matrix:
            lines += ["let x_i = row(A, i)", "let z_j = col(A, j)"]
        else:
            lines += [f"data x_i in R^{points[0]}", f"data z_j in R^{points[1]}"]
        lines += [f"feature phi(x_i) = {text(results['phi'].node)}", f"feature psi(z_j) = {text(results['psi'].node)}"]
        lines.append("kernel K_ij = phi(x_i)' psi(z_j)")
        lines += [f"prove claimed: K_ij = {text(results['kernel'].node)}"] if "kernel" in results else []
        return "\n".join(lines) + "\n"


def _evidence(phi: Array, psi: Array, claimed: Array) -> str:
    gap, scale = np.abs(phi @ psi.T - claimed), np.abs(phi) @ np.abs(psi.T) + np.abs(claimed)
    usable = np.isfinite(gap)
    if not usable.any():
        return "undecided"
    return (
        "evidence for"
        if np.all(gap[usable] <= AGREEMENT * (scale[usable] + 1e-3 * np.median(scale[usable])))
        else "evidence against"
    )

"""Exact answers on a user's feature maps: they are traced, written as a problem file, and judged by the engine."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from symsvd._api.derivation import Derivation, engine_of, parse
from symsvd._api.maps.evidence import KernelProperties, is_borne_out
from symsvd._api.maps.report import MapReport
from symsvd._api.maps.sampling import Maps
from symsvd._api.maps.tracing import FixedArrays, NeedsSize, Traced, Untraceable
from symsvd._checker.spaces import Space
from symsvd._errors import ProblemError
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Name

_POINT_X = Name("x", ("i",))
_POINT_Z = Name("z", ("j",))


class _Formulas:
    """The user's functions as formulas in the points x_i and z_j, which have the given dimensions."""

    def __init__(self, maps: Maps, dimensions: tuple[str, str]) -> None:
        self._maps = maps
        self.x_dimension, self.z_dimension = dimensions
        matrices = {
            name: np.asarray(value)
            for name, value in maps.values.items()
            if name not in maps.shapes and np.ndim(value) == 2
        }
        self._fixed = FixedArrays(matrices, reserved_names={*maps.values, *maps.sizes})
        symbols = {name: self._symbol(Name(name), *shape) for name, shape in maps.shapes.items()}
        self._values = maps.values | symbols
        x = self._symbol(_POINT_X, self.x_dimension)
        z = self._symbol(_POINT_Z, self.z_dimension)
        self.phi = self._trace("phi", x)
        self.psi = self._trace("psi", z)
        self.kernel = self._trace("kernel", x, z) if "kernel" in maps.functions else None

    @property
    def has_fixed_arrays(self) -> bool:
        return bool(self._fixed.by_name)

    def problem_file(self) -> str:
        """Write a problem that declares the maps and their kernel K, and claims that K is the user's kernel."""
        if self._maps.has_matrix:
            x_count, z_count = self.z_dimension, self.x_dimension
            points = ["let x_i = row(A, i)", "let z_j = col(A, j)"]
        else:
            x_count, z_count = "count_x", "count_z"
            points = [f"data x_i in R^{self.x_dimension}", f"data z_j in R^{self.z_dimension}"]
        lines = [
            f"index i in 1..{x_count}",
            f"index j in 1..{z_count}",
            *self._declarations(),
            *points,
            f"feature phi(x_i) = {text(self.phi.node)}",
            f"feature psi(z_j) = {text(self.psi.node)}",
            "kernel K_ij = phi(x_i)' psi(z_j)",
        ]
        if self.kernel is not None:
            lines.append(f"prove claimed: K_ij = {text(self.kernel.node)}")
        return "\n".join(lines) + "\n"

    def properties_file(self, kernel: Traced) -> str:
        """Write a problem that claims that a kernel is symmetric and positive semidefinite on one set of points."""
        entry = tree.substituted(kernel.node, {_POINT_Z: Name("x", ("j",))}, {})
        lines = [
            "index i, j in 1..count_x",
            *self._declarations(),
            f"data x_i in R^{self.x_dimension}",
            f"let Gram_ij = {text(entry)}",
            "prove Gram_ij = Gram_ji",
            "prove Gram is positive semidefinite",
        ]
        return "\n".join(lines)

    def _declarations(self) -> list[str]:
        """Declare the parameters that were given as shapes, and the fixed arrays."""
        fixed_shapes = {name: tuple(map(str, array.shape)) for name, array in self._fixed.by_name.items()}
        shapes = self._maps.shapes | fixed_shapes
        return [
            f"data {name} in R^({' x '.join(shape)})" if shape else f"data {name}" for name, shape in shapes.items()
        ]

    def _symbol(self, name: Name, *sizes: str) -> Traced:
        """Make a traced value that stands for a name, with axes of these sizes."""
        return Traced(name, tuple(map(Space.of_word, sizes)), self._fixed)

    def _trace(self, name: str, *points: Traced) -> Traced:
        """Call a function on symbols. It has run on numbers, so any other failure is put down to a symbolic size."""
        try:
            return points[0].lift(self._maps.call(name, points, self._values))
        except Untraceable:
            raise
        except Exception as error:
            cause = error.__cause__ or error.__context__
            if isinstance(cause, Untraceable):
                raise cause from None
            raise NeedsSize(f"{type(error).__name__} in {name}") from None


def with_exact_answers(sampled: MapReport, maps: Maps, dimensions: tuple[str, str]) -> MapReport:
    """Add what can be proved for points of these dimensions to a report from samples, or raise Untraceable."""
    formulas = _Formulas(maps, dimensions)
    phi_space = formulas.phi.rows.written
    psi_space = formulas.psi.rows.written
    if sampled.same_space and phi_space != psi_space:
        raise NeedsSize("sizes that agree only in some dimensions")
    report = replace(sampled, traced=True, points=dimensions, spaces=(phi_space, psi_space))
    if not report.same_space:
        return report

    problem_file = formulas.problem_file()
    try:
        derivation = parse(problem_file).derive()
    except ProblemError as error:
        raise Untraceable(f"what the problem language refuses ({error.cause})") from None
    report = replace(
        report,
        problem=problem_file,
        kernel=next((induced.kernel for induced in derivation.maps), None),
        when=derivation.when("K = A") if maps.has_matrix else None,
        assumptions=_assumptions_of(derivation),
    )
    report = _with_exact_verdict(report, derivation, formulas)
    if formulas.x_dimension == formulas.z_dimension and report.symmetric:
        return _with_exact_properties(report, derivation, formulas)
    return report


def _assumptions_of(derivation: Derivation) -> list[str]:
    """List what the maps and the claimed kernel take for granted, such as that a divisor is not 0."""
    assumptions = list(map(text, engine_of(derivation).problem.assumptions))
    for claim in derivation.claims:
        assumptions += claim.assumptions
    return assumptions


def _with_exact_verdict(report: MapReport, derivation: Derivation, formulas: _Formulas) -> MapReport:
    """Replace the evidence on the claimed kernel by a verdict, if there is one that the samples bear out."""
    for claim in derivation.claims:
        may_be_vacuous = claim.verdict == "proved" and not claim.witnessed
        if not may_be_vacuous and is_borne_out(claim.verdict, report.verdict, formulas.has_fixed_arrays):
            report = replace(report, verdict=claim.verdict, counterexample=claim.counterexample)
    return report


def _with_exact_properties(report: MapReport, derivation: Derivation, formulas: _Formulas) -> MapReport:
    """Replace the evidence on symmetry and on definiteness by verdicts, wherever the samples bear those out."""
    if formulas.kernel is not None and report.verdict != "proved":
        exact = _judge_properties(formulas.properties_file(formulas.kernel))
    elif derivation.maps:
        induced = derivation.maps[0]
        exact = KernelProperties(induced.symmetric, induced.positive_semidefinite)
    else:
        return report
    if is_borne_out(exact.symmetric, report.symmetric, formulas.has_fixed_arrays):
        report = replace(report, symmetric=exact.symmetric)
    if is_borne_out(exact.positive_semidefinite, report.positive_semidefinite, formulas.has_fixed_arrays):
        report = replace(report, positive_semidefinite=exact.positive_semidefinite)
    return report


def _judge_properties(properties_file: str) -> KernelProperties:
    """Judge the two claims of a file from `properties_file`. If it cannot be read, give no verdicts."""
    try:
        claims = parse(properties_file).derive().claims
    except ProblemError:
        return KernelProperties()
    return KernelProperties(*(claim.verdict for claim in claims))

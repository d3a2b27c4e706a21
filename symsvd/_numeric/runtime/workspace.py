"""The values of one run: those passed, checked as they come, and those that formulas give when asked."""

from __future__ import annotations

import difflib
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array, is_definite, magnitude, probes, real_array, require_finite
from symsvd._numeric.factors import compressed_rows
from symsvd._numeric.kernels import Linear, UserKernel, any_sparse, as_kernel, finite_points, require_same_dimension
from symsvd._numeric.operators import diagonal, kernel_matrix, matrix
from symsvd._numeric.panels import stream
from symsvd._numeric.products import Operator
from symsvd._numeric.runtime.algebra import is_invertible, written_out
from symsvd._numeric.runtime.comparing import COMPARISONS, comparison_holds
from symsvd._numeric.runtime.entrywise import OPERATIONS, Entrywise, Magnitudes
from symsvd._numeric.runtime.plan import (
    NEW_POINTS,
    Form,
    Formula,
    Known,
    Plan,
    Requirement,
    name_in,
    whole_and_less,
)
from symsvd._numeric.runtime.widths import with_widths
from symsvd._numeric.user_kernels import require_no_noise_term

_SAMPLED_POINTS = 32
# Kernel matrices are often stored in single precision.
_AGREEMENT_OF_KERNELS = 1e-5


class Workspace:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.values: dict[str, Any] = {OPERATIONS: Entrywise()}
        self.passed: dict[str, Any] = {}
        self.kernels: dict[str, Callable[..., Any]] = {}
        # The rows that were subtracted from the data, by the keys of their shifts.
        self.offsets: dict[str, Array] = {}
        # For each stack of features that is its points, as with the linear kernel: the key of those points.
        self._points_by_stack: dict[str, str] = {}
        self._sized_by: dict[str, str] = {}
        self._met: set[Requirement] = set()

    def copy(self) -> Workspace:
        other = Workspace(self.plan)
        other.values = dict(self.values)
        other.passed = dict(self.passed)
        other.kernels = self.kernels
        other.offsets = dict(self.offsets)
        other._points_by_stack = dict(self._points_by_stack)
        other._sized_by = dict(self._sized_by)
        other._met = set(self._met)
        return other

    def prepare(self, inputs: dict[str, Any], is_sampled: bool = False) -> None:
        """Takes a solver's arguments, and checks all that can be checked. A kernel that is sampled is never formed."""
        kernel = inputs.pop("kernel", None)
        self._take(inputs)
        if kernel is not None:
            self.use_kernels(kernel)
        self.use_points_as_features()
        self._refuse_noise_terms()
        for name in (own for own in self.kernels if is_sampled and self.plan.defaults and not self.missing([own])):
            stream(self[name])
        self.check_requirements()
        self._check_kernel_matrices()

    def _refuse_noise_terms(self) -> None:
        """Refuse a kernel with a part that shows only when it is called with one argument, as a solver never does."""
        for name, kernel in self.kernels.items():
            points = self.plan.kernels[name].points[0]
            if isinstance(kernel, UserKernel) and points in self.passed:
                table = self.passed[points]
                sample = table[:: math.ceil(table.shape[0] / _SAMPLED_POINTS)]
                require_no_noise_term(kernel.function, finite_points(sample, points))

    def use_points_as_features(self) -> None:
        """Take the points themselves for the features of a map whose kernels are all linear.

        The primal unknowns then keep digits that the multipliers lose, and the points can be centred.
        """
        uses = self.plan.kernels
        others = [use for name, use in uses.items() if not self._is_inner_product(name)]
        barred = {stack for use in others for stack in use.replaces}
        for use in uses.values():
            if barred.isdisjoint(use.replaces):
                require_same_dimension(*(self.passed[points] for points in use.points))
                for stack, points in zip(use.stacks, use.points, strict=True):
                    self.put_points_as_features(stack, points)

    def _is_inner_product(self, kernel: str) -> bool:
        use = self.plan.kernels[kernel]
        if type(self.kernels.get(kernel)) is not Linear or not use.stacks or self._lacks_points(kernel):
            return False
        # The weights for wide sparse points could take far more memory than the points do.
        tables = [self.passed[points] for points in use.points]
        return not any(any_sparse(table) and table.shape[1] >= table.shape[0] for table in tables)

    def _lacks_points(self, kernel: str) -> bool:
        return any(points not in self.passed for points in self.plan.kernels[kernel].points)

    def put_points_as_features(self, stack: str, points: str) -> None:
        if stack not in self.values:
            self._points_by_stack[stack] = points
            self.bind_size(self.plan.known[stack].cols, self.passed[points].shape[1], self.label_of(stack))
            self.values[stack] = matrix(self.passed[points], self.label_of(stack))

    @property
    def kernels_by_function(self) -> list[str]:
        """List the kernel matrices that their function gives, and not the product of their features."""
        return [name for name in self.kernels if self.is_by_function(name)]

    def is_by_function(self, kernel: str) -> bool:
        if kernel not in self.kernels:
            return False
        stacks = self.plan.kernels[kernel].stacks
        return not (stacks and all(stack in self._points_by_stack for stack in stacks))

    def table_of(self, stack: str) -> Any:
        """Return the array that was passed for a stack, or None."""
        return self.passed.get(self._points_by_stack.get(stack, stack))

    def label_of(self, stack: str) -> str:
        """Name a stack as the caller passed it."""
        return self._points_by_stack.get(stack, stack).partition("#")[0]

    def _take(self, inputs: Mapping[str, Any]) -> None:
        known, eigenvalue = self.plan.known, self.plan.eigenvalue
        for written, value in inputs.items():
            name = written if written in known else self.plan.aliases.get(written, written.removesuffix("_"))
            if value is None:
                continue
            if eigenvalue and name in (eigenvalue.name, eigenvalue.parameter):
                raise SolverError(f"{name} is solved for, so it cannot be given; choose solutions with rank")
            if name not in known or known[name].is_new:
                names = list(dict.fromkeys(name_in(other) for other in known if not known[other].is_new))
                close = [other for other in names if other.lower() == name.lower()] or difflib.get_close_matches(
                    name, names, 1
                )
                hint = f"did you mean {close[0]}?" if close else "it takes " + ", ".join(names)
                raise SolverError(f"the problem has no known value called {name}: {hint}")
            self.put(name, value, name)

    def put(self, name: str, value: Any, label: str) -> None:
        """Checks a passed value against its declaration. Messages call it `label`."""
        known = self.plan.known[name]
        is_implicit = scipy.sparse.issparse(value) or isinstance(value, scipy.sparse.linalg.LinearOperator)
        if known.form is Form.POINTS and np.ndim(value) == 2 and scipy.sparse.issparse(value):
            value = compressed_rows(value)
        elif not (is_implicit and known.form in (Form.MATRIX, Form.SYMMETRIC, Form.ROWS)):
            value = _shaped(real_array(written_out(value), label), known, label)
        if 0 in value.shape:
            raise SolverError(f"{label} is empty: it has shape {value.shape}")
        self.passed[name] = value
        if known.form in (Form.SCALAR, Form.SIZE):
            self.values[name] = float(value[0, 0])
            if known.form is Form.SIZE:
                self.bind_size(name, _whole(self.values.pop(name), label), label)
            return
        self.bind_size(known.rows, value.shape[0], label)
        if known.form not in (Form.DIAGONAL, Form.POINTS):
            self.bind_size(known.cols, value.shape[1], label)
        self.values[name] = (
            value
            if known.form is Form.POINTS
            else diagonal(value)
            if known.form is Form.DIAGONAL
            else matrix(value, label)
        )
        if known.form is Form.SYMMETRIC and not _is_symmetric(value, self.values[name]):
            raise SolverError(f"{label} must be symmetric, and it is not")
        if known.form is Form.SYMMETRIC and not _agree(self.values[name], self.values[name].T, 1e-14):
            # What passes as symmetric here must be so for the routes.
            self.values[name] = matrix((value + value.T) / 2, label)

    def bind_size(self, space: str, size: int, label: str) -> None:
        whole, less = whole_and_less(space)
        if whole != space:
            self.bind_size(whole, size + less, label)
            self.values[space] = size
            return
        terms = [term.split("*") for term in space.split("+")]
        symbols = [factor for term in terms for factor in term if not factor.isdigit()]
        if symbols == [space] and space not in self.values:
            self.values[space], self._sized_by[space] = size, label
        elif all(symbol in self.values for symbol in symbols):
            wanted = sum(math.prod(int(f) if f.isdigit() else self.values[f] for f in term) for term in terms)
            if wanted != size:
                source = f", as {self._sized_by[space]} has it" if space in self._sized_by else ""
                name = "" if space.isdigit() or space == NEW_POINTS else f"{space} = "
                raise SolverError(f"{label} has the wrong shape: {size} where there should be {name}{wanted}{source}")

    def use_kernels(self, kernel: Any) -> None:
        uses = self.plan.kernels
        if not uses:
            raise SolverError("this problem takes no kernel function: it has no kernel of abstract feature maps")
        chosen = dict(kernel) if isinstance(kernel, Mapping) else dict.fromkeys(self.missing(uses), kernel)
        functions = {}
        for name, function in ((self.plan.aliases.get(name, name), own) for name, own in chosen.items()):
            if name not in uses:
                raise SolverError(f"the problem has no kernel called {name}: it has {', '.join(uses)}")
            if ignored := [other for other in (name, *uses[name].replaces) if other in self.passed]:
                raise SolverError(f"the kernel function gives all of {name}, so {ignored[0]} would be ignored")
            functions[name] = as_kernel(function)
        self.kernels |= with_widths(functions, uses, self.passed)
        if not chosen:
            raise SolverError(f"the kernel function would be ignored: the other inputs give {', '.join(uses)}")

    def missing(self, names: Iterable[str]) -> list[str]:
        """Those of the names that neither were passed nor follow from what was."""
        return [name for name in names if name not in self.values and self._lacks(name)]

    def _lacks(self, name: str) -> bool:
        if name in self.kernels:
            return self._lacks_points(name)
        return name not in self.plan.formulas or bool(self.missing(self.plan.formulas[name].needs))

    def wanted(self, names: Iterable[str]) -> str:
        """What to pass so that the names are no longer missing."""
        wishes: dict[str, None] = {}
        for name in self.missing(names):
            use, formula = self.plan.kernels.get(name), self.plan.formulas.get(name)
            points = " and ".join(dict.fromkeys(p for p in use.points if p not in self.passed)) if use else ""
            ways = [f"from {self.wanted(formula.needs)}"] if formula else []
            if name in self.kernels:
                wishes[f"the points {points}"] = None
            elif name in self.plan.known and self.plan.known[name].form is not Form.SIZE:
                ways += [f"from {points} with kernel=" if points else "from kernel="] if use else []
                wishes[name + (f" (as it is, or {', or '.join(ways)})" if ways else "")] = None
            elif ways:
                wishes[ways[0].removeprefix("from ")] = None
        return " and ".join(wishes) or " and ".join(self.missing(names))

    def __getitem__(self, name: str) -> Any:
        if name not in self.values:
            self.values[name] = (
                self._from_kernel(name) if self.is_by_function(name) else self.compute(self.plan.formulas[name])
            )
        return self.values[name]

    def compute(self, formula: Formula) -> Any:
        if self.missing(formula.needs):
            raise SolverError(f"an input is missing: pass {self.wanted(formula.needs)}")
        arguments = [self[name] for name in formula.needs]
        try:
            with np.errstate(all="ignore"):
                return formula.function(*arguments)
        except (ZeroDivisionError, OverflowError, np.linalg.LinAlgError) as error:
            raise SolverError(f"a formula of the problem has no value for this input: {error}") from None

    def _from_kernel(self, name: str) -> Operator:
        kernel, (first, second) = self.kernels[name], self.plan.kernels[name].points
        x = self.passed[first]
        if self.plan.known[name].form is Form.SYMMETRIC:
            # From all over the points, which may be sorted.
            some = x[:: math.ceil(x.shape[0] / _SAMPLED_POINTS)]
            sample = matrix(kernel(some, some), name)
            if not _agree(sample, sample.T):
                raise SolverError(f"{name} pairs a feature map with itself, so its kernel must be symmetric")
        return kernel_matrix(kernel, x, None if first == second else self.passed[second])

    def check_requirements(self) -> None:
        """Every assumption that the values at hand can show to be broken."""
        for requirement in self.open_requirements():
            if (fault := self.fault(requirement)) is not None:
                raise SolverError(f"the input breaks {requirement.text}{fault}")
            self._met.add(requirement)

    def open_requirements(self) -> list[Requirement]:
        return [own for own in self.plan.requirements if own not in self._met and not self.missing(own.sides.needs)]

    def fault(self, requirement: Requirement) -> str | None:
        """What can be said of where the requirement is broken; None if it holds."""
        left, right = np.broadcast_arrays(*self.compute(requirement.sides)[:2])
        if requirement.operator not in COMPARISONS:
            return None if _is_of_its_kind(requirement.operator, left, right) else ""
        terms, uncancelled = np.maximum(np.abs(left), np.abs(right)), self.copy()
        uncancelled.values[OPERATIONS] = Magnitudes()
        for part in uncancelled.compute(requirement.sides):
            terms = np.fmax(terms, np.abs(part))
        broken = ~comparison_holds(requirement.operator, left, right, terms)
        if not broken.any():
            return None
        first = int(broken.argmax())
        where = f" at entry {first + 1}" if broken.size > 1 else ""
        if broken.shape != left.shape:
            return where
        order = {">=": "at least", ">": "above", "<": "above"}.get(requirement.operator)
        if order:
            doubt = " by more than rounding" if left.flat[first] > right.flat[first] else ""
            return f": {left.flat[first]:g} is not {order} {right.flat[first]:g}{doubt}{where}"
        return f": the left side is {left.flat[first]:g}{where}"

    def _check_kernel_matrices(self) -> None:
        for name in (name for name in self.passed if name in self.plan.formulas and name not in self.plan.defaults):
            formula = self.plan.formulas[name]
            if not self.missing(formula.needs) and not _agree(self.values[name], self.compute(formula)):
                raise SolverError(
                    f"{name} is not what its definition gives for the other inputs; pass one or the other"
                )


def _shaped(values: Array, known: Known, label: str) -> Array:
    form, shape = known.form, values.shape
    if (
        form is Form.DIAGONAL
        and values.ndim == 2
        and shape[0] == shape[1] > 1
        and np.array_equal(values, np.diag(values.diagonal()))
    ):
        values = values.diagonal()
    is_line = values.ndim <= 1 or (values.ndim == 2 and 1 in shape)
    if form in (Form.SCALAR, Form.SIZE, Form.VECTOR, Form.DIAGONAL):
        if not is_line or (values.size != 1 if form in (Form.SCALAR, Form.SIZE) else values.ndim == 0):
            wanted = "one number" if form in (Form.SCALAR, Form.SIZE) else "a 1-D array"
            raise SolverError(f"{label} must be {wanted}, but has shape {shape}")
        return require_finite(values.astype(float).reshape((1, -1) if known.rows == "1" else (-1, 1)), label)
    if values.ndim == 1 and form in (Form.POINTS, Form.ROWS):
        values = values[:, None]
    if values.ndim != 2:
        raise SolverError(f"{label} must be a 2-D array, but has shape {shape}")
    return values if isinstance(values, np.memmap) or values.size > 1e6 else require_finite(values, label)


def _whole(value: float, label: str) -> int:
    if value < 1 or value != int(value):
        raise SolverError(f"{label} is a size, so it must be a positive whole number")
    return int(value)


def _is_symmetric(value: Any, operator: Operator) -> bool:
    if not isinstance(value, np.ndarray) or value.size > 1e6:
        return _agree(operator, operator.T)
    own = value.astype(float)
    scale = np.sqrt(np.abs(own.diagonal()))
    allowed = _AGREEMENT_OF_KERNELS * (np.abs(own) + np.outer(scale, scale)) + 1e-14 * np.abs(own).max()
    return bool(np.all(np.abs(own - own.T) <= allowed))


def _agree(first: Operator, second: Operator, tolerance: float = _AGREEMENT_OF_KERNELS) -> bool:
    probe = probes(first.shape[1], 1)
    try:
        one, other = first @ probe, second @ probe
    except NotImplementedError:
        return True
    return magnitude(one - other) <= tolerance * magnitude(one)


def _is_of_its_kind(operator: str, left: Array, right: Array) -> bool:
    if operator == "invertible":
        return is_invertible(left)
    squares, is_strict = (left - right).reshape(-1, *left.shape[-2:]), operator == "positive definite"
    return all(_is_symmetric(own, matrix(own)) and is_definite(own, is_strict) for own in squares)

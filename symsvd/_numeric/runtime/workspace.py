"""The values of one run: those that are passed, checked as they come, and those that formulas give when asked."""

from __future__ import annotations

import difflib
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from symsvd._checker.names import typed
from symsvd._checker.spaces import Key, Space, key_with, members_of_key, name_in
from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array
from symsvd._numeric.kernels import Linear, UserKernel, any_sparse, as_kernel, finite_points, require_same_dimension
from symsvd._numeric.operators import kernel_matrix, matrix
from symsvd._numeric.panels import stream_kernel_matrices
from symsvd._numeric.products import Operator
from symsvd._numeric.runtime.entrywise import OPERATIONS, Entrywise, Magnitudes
from symsvd._numeric.runtime.input_checks import checked_operator, checked_size, checked_table, operators_agree
from symsvd._numeric.runtime.plan import NEW_POINTS, Arguments, Form, Formula, Plan, Requirement, size_with_key
from symsvd._numeric.runtime.requirements import MATRIX_PROPERTIES, comparison_fault, has_matrix_property
from symsvd._numeric.runtime.widths import with_widths
from symsvd._numeric.user_kernels import require_no_noise_term

_SAMPLED_POINTS = 32


class Workspace:
    """The values of one run of a plan without families. `workspace[key]` computes a value when it is first read."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        # What formulas take: sizes and scalars as numbers, known matrices as operators, and unknowns as arrays.
        self.values: dict[Key, Any] = {OPERATIONS: Entrywise()}
        # The inputs, each with two axes.
        self.passed: dict[Key, Any] = {}
        # The function that gives each kernel matrix.
        self.kernels: dict[Key, Callable[..., Any]] = {}
        # The rows that were subtracted from the data, by the keys of their shifts.
        self.offsets: dict[Key, Array] = {}
        # For each stack of features that is its points, as with the linear kernel: the key of those points.
        self._points_by_stack: dict[Key, Key] = {}
        # The input that first showed each size, for messages.
        self._sized_by: dict[Space, str] = {}
        self._met_requirements: set[Requirement] = set()

    def copy(self) -> Workspace:
        """Make a workspace that can take more values without changing this one. The two share their kernels."""
        copied = Workspace(self.plan)
        copied.values = dict(self.values)
        copied.passed = dict(self.passed)
        copied.kernels = self.kernels
        copied.offsets = dict(self.offsets)
        copied._points_by_stack = dict(self._points_by_stack)
        copied._sized_by = dict(self._sized_by)
        copied._met_requirements = set(self._met_requirements)
        return copied

    # Taking inputs.

    def prepare(self, inputs: Arguments, is_sampled: bool = False) -> None:
        """Take a solver's arguments, and check all that can be checked. A kernel that is sampled is never formed."""
        kernel = inputs.pop("kernel", None)
        for argument, value in inputs.items():
            if value is not None:
                key = self._key_of_argument(argument)
                self.put(key, value, str(key))
        if kernel is not None:
            self.use_kernels(kernel)
        self.use_points_as_features()
        self._refuse_noise_terms()
        if is_sampled and self.plan.defaults:
            for key in self.kernels:
                if self.has(key):
                    stream_kernel_matrices(self[key])
        self.check_requirements()
        self._check_redundant_inputs()

    def _key_of_argument(self, argument: Key) -> Key:
        """Find the input that an argument gives. It may use an alias, or end in _ as `lambda_` must."""
        known = self.plan.known
        eigenvalue = self.plan.eigenvalue
        key = argument
        if argument not in known and isinstance(argument, str):
            key = self.plan.aliases.get(argument, argument.removesuffix("_"))
        if eigenvalue and key in (eigenvalue.name, eigenvalue.parameter):
            raise SolverError(f"{key} is solved for, so it cannot be given; choose solutions with rank")
        if key not in known or known[key].is_new:
            raise SolverError(f"the problem has no known value called {key}: {self._hint_for(str(key))}")
        return key

    def _hint_for(self, misspelt: str) -> str:
        """Suggest the input that a name was meant to be, or else list all the inputs."""
        names = list(dict.fromkeys(name_in(key) for key, known in self.plan.known.items() if not known.is_new))
        in_another_case = [name for name in names if name.lower() == misspelt.lower()]
        close = in_another_case or difflib.get_close_matches(misspelt, names, 1)
        return f"did you mean {close[0]}?" if close else "it takes " + ", ".join(names)

    def put(self, key: Key, value: Any, label: str) -> None:
        """Check a passed value against its declaration, and keep it. Messages call it `label`."""
        known = self.plan.known[key]
        table = checked_table(value, known, label)
        self.passed[key] = table
        if known.form is Form.SCALAR:
            self.values[key] = float(table[0, 0])
        elif known.form is Form.SIZE:
            self.bind_size(size_with_key(key), checked_size(float(table[0, 0]), label), label)
        elif known.form is Form.POINTS:
            self.bind_size(known.rows, table.shape[0], label)
            self.values[key] = table
        else:
            self.bind_size(known.rows, table.shape[0], label)
            if known.form is not Form.DIAGONAL:
                self.bind_size(known.width, table.shape[1], label)
            self.values[key] = checked_operator(table, known.form, label)

    def bind_size(self, size: Space, length: int, label: str) -> None:
        """Note that the input `label` has this length along a size, or refuse it if the size is known to differ."""
        symbol = size.symbol
        if symbol and symbol.less:
            self.bind_size(symbol.whole, length + symbol.less, label)
        elif symbol and symbol.key not in self.values:
            self.values[symbol.key] = length
            self._sized_by[size] = label
        elif all(factor.key in self.values for factor in size.factors):
            expected = self.length_of(size)
            if length != expected:
                name = "" if size.is_number or size == NEW_POINTS else f"{size} = "
                source = f", as {self._sized_by[size]} has it" if size in self._sized_by else ""
                raise SolverError(
                    f"{label} has the wrong shape: {length} where there should be {name}{expected}{source}"
                )

    def length_of(self, size: Space) -> int:
        """Work out a size whose symbols are all known."""
        length = 0
        for factors, coefficient in size.terms.items():
            length += coefficient * math.prod(self.values[symbol.key] - symbol.less for symbol in factors)
        return length

    def _check_redundant_inputs(self) -> None:
        """Refuse an input, such as a kernel matrix, that differs from what its formula gives for the other inputs."""
        for key in self.passed:
            formula = self.plan.formulas.get(key)
            if not formula or key in self.plan.defaults or self.missing(formula.needs):
                continue
            if not operators_agree(self.values[key], self.compute(formula)):
                raise SolverError(f"{key} is not what its definition gives for the other inputs; pass one or the other")

    # Kernel functions.

    def use_kernels(self, kernel: Any) -> None:
        """Take the argument `kernel`: a mapping from kernels to functions, or one function for all that are missing."""
        uses = self.plan.kernels
        if not uses:
            raise SolverError("this problem takes no kernel function: it has no kernel of abstract feature maps")
        kernel_names = ", ".join(map(str, uses))
        chosen = dict(kernel) if isinstance(kernel, Mapping) else dict.fromkeys(self.missing(uses), kernel)
        if not chosen:
            raise SolverError(f"the kernel function would be ignored: the other inputs give {kernel_names}")
        functions = {}
        for argument, function in chosen.items():
            key = self.plan.aliases.get(argument, argument)
            if key not in uses:
                raise SolverError(f"the problem has no kernel called {key}: it has {kernel_names}")
            ignored = [replaced for replaced in (key, *uses[key].replaces) if replaced in self.passed]
            if ignored:
                raise SolverError(f"the kernel function gives all of {key}, so {ignored[0]} would be ignored")
            functions[key] = as_kernel(function)
        self.kernels |= with_widths(functions, uses, self.passed)

    def _refuse_noise_terms(self) -> None:
        """Refuse a kernel with a part that shows only when it is called with one argument, as a solver never does."""
        for key, kernel in self.kernels.items():
            row_points, _ = self.plan.kernels[key].points
            if isinstance(kernel, UserKernel) and row_points in self.passed:
                sample = _spread_sample(self.passed[row_points])
                require_no_noise_term(kernel.function, finite_points(sample, str(row_points)))

    def use_points_as_features(self) -> None:
        """Take the points themselves for the features of a map whose kernels are all linear.

        The primal unknowns then keep digits that the multipliers lose, and the points can be centred.
        """
        uses = self.plan.kernels
        nonlinear = [use for key, use in uses.items() if not self._is_inner_product(key)]
        barred = {stack for use in nonlinear for stack in use.replaces}
        for use in uses.values():
            if barred.isdisjoint(use.replaces):
                require_same_dimension(*(self.passed[points] for points in use.points))
                for stack, points in zip(use.stacks, use.points, strict=True):
                    self.put_points_as_features(stack, points)

    def _is_inner_product(self, kernel: Key) -> bool:
        """Tell whether a kernel is the linear one, on points that can serve as its features."""
        use = self.plan.kernels[kernel]
        if type(self.kernels.get(kernel)) is not Linear or not use.stacks or self._lacks_points(kernel):
            return False
        # The weights for wide sparse points could take far more memory than the points do.
        tables = [self.passed[points] for points in use.points]
        return not any(any_sparse(table) and table.shape[1] >= table.shape[0] for table in tables)

    def _lacks_points(self, kernel: Key) -> bool:
        return any(points not in self.passed for points in self.plan.kernels[kernel].points)

    def put_points_as_features(self, stack: Key, points: Key) -> None:
        """Give a stack of features the value of these points, unless it has a value."""
        if stack not in self.values:
            self._points_by_stack[stack] = points
            label = self.label_of(stack)
            self.bind_size(self.plan.known[stack].width, self.passed[points].shape[1], label)
            self.values[stack] = matrix(self.passed[points], label)

    @property
    def kernels_by_function(self) -> list[Key]:
        """List the kernel matrices that their function gives, and not the product of their features."""
        return [key for key in self.kernels if self.is_by_function(key)]

    def is_by_function(self, kernel: Key) -> bool:
        """Tell whether a kernel matrix comes from calling its function, and not from points that serve as features."""
        if kernel not in self.kernels:
            return False
        stacks = self.plan.kernels[kernel].stacks
        return not (stacks and all(stack in self._points_by_stack for stack in stacks))

    def table_of(self, stack: Key) -> Any:
        """Return the array that was passed for a stack, or None."""
        return self.passed.get(self._points_by_stack.get(stack, stack))

    def label_of(self, stack: Key) -> str:
        """Name a stack as the caller passed it."""
        key = self._points_by_stack.get(stack, stack)
        return str(key_with(typed(name_in(key)), members_of_key(key)))

    def _from_kernel_function(self, key: Key) -> Operator:
        """Make a kernel matrix at the training points. If it must be symmetric, test that on a sample first."""
        kernel = self.kernels[key]
        row_points, column_points = self.plan.kernels[key].points
        x = self.passed[row_points]
        if self.plan.known[key].form is Form.SYMMETRIC:
            sample = _spread_sample(x)
            gram = matrix(kernel(sample, sample), str(key))
            if not operators_agree(gram, gram.T):
                raise SolverError(f"{key} pairs a feature map with itself, so its kernel must be symmetric")
        z = None if row_points == column_points else self.passed[column_points]
        return kernel_matrix(kernel, x, z)

    # Computing values.

    def __getitem__(self, key: Key) -> Any:
        if key not in self.values:
            if self.is_by_function(key):
                self.values[key] = self._from_kernel_function(key)
            else:
                self.values[key] = self.compute(self.plan.formulas[key])
        return self.values[key]

    def compute(self, formula: Formula) -> Any:
        """Call a formula on the values that it needs, which are computed first if they must be."""
        if self.missing(formula.needs):
            raise SolverError(f"an input is missing: pass {self.wanted(formula.needs)}")
        arguments = [self[key] for key in formula.needs]
        try:
            with np.errstate(all="ignore"):
                return formula.function(*arguments)
        except (ZeroDivisionError, OverflowError, np.linalg.LinAlgError) as error:
            raise SolverError(f"a formula of the problem has no value for this input: {error}") from None

    def has(self, key: Key) -> bool:
        """Tell whether a value was passed, or follows from what was."""
        if key in self.values:
            return True
        if key in self.kernels:
            return not self._lacks_points(key)
        return key in self.plan.formulas and not self.missing(self.plan.formulas[key].needs)

    def missing(self, keys: Iterable[Key]) -> list[Key]:
        """List the values that neither were passed nor follow from what was."""
        return [key for key in keys if key not in self.values and not self.has(key)]

    def wanted(self, keys: Iterable[Key]) -> str:
        """Say what to pass so that these values are no longer missing."""
        missing = self.missing(keys)
        wishes = dict.fromkeys(filter(None, map(self._wish_for, missing)))
        return " and ".join(wishes or map(str, missing))

    def _wish_for(self, key: Key) -> str | None:
        """Say in which ways a missing value can be given. Return None for a size, which other inputs will show."""
        use = self.plan.kernels.get(key)
        formula = self.plan.formulas.get(key)
        lacking_points = [str(points) for points in use.points if points not in self.passed] if use else []
        points_in_words = " and ".join(dict.fromkeys(lacking_points))
        if key in self.kernels:
            return f"the points {points_in_words}"
        if key not in self.plan.known or self.plan.known[key].form is Form.SIZE:
            return self.wanted(formula.needs) if formula else None
        ways = [f"from {self.wanted(formula.needs)}"] if formula else []
        if use:
            ways.append(f"from {points_in_words} with kernel=" if lacking_points else "from kernel=")
        return f"{key} (as it is, or {', or '.join(ways)})" if ways else str(key)

    # Requirements.

    def check_requirements(self) -> None:
        """Refuse the input if the values at hand show that it breaks an assumption or a condition."""
        for requirement in self.open_requirements():
            fault = self.fault(requirement)
            if fault is not None:
                raise SolverError(f"the input breaks {requirement.text}{fault}")
            self._met_requirements.add(requirement)

    def open_requirements(self) -> list[Requirement]:
        """List the requirements that can be tested now, and have not been met already."""
        return [
            requirement
            for requirement in self.plan.requirements
            if requirement not in self._met_requirements and not self.missing(requirement.sides.needs)
        ]

    def fault(self, requirement: Requirement) -> str | None:
        """Say where a requirement is broken, as the end of a sentence that may be empty. Return None if it holds."""
        left, right = np.broadcast_arrays(*self.compute(requirement.sides)[:2])
        if requirement.relation in MATRIX_PROPERTIES:
            return None if has_matrix_property(requirement.relation, left, right) else ""
        uncancelled = self.copy()
        uncancelled.values[OPERATIONS] = Magnitudes()
        term_sizes = np.maximum(np.abs(left), np.abs(right))
        for term in uncancelled.compute(requirement.sides):
            term_sizes = np.fmax(term_sizes, np.abs(term))
        return comparison_fault(requirement.relation, left, right, term_sizes)


def _spread_sample(points: Any) -> Any:
    """Pick a few rows from all over the points, which may be sorted."""
    return points[:: math.ceil(points.shape[0] / _SAMPLED_POINTS)]

"""What a recipe holds: every polynomial that a solver computes, in the form in which it is computed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from symsvd._checker.algebra import Poly
from symsvd._checker.letters import Letter
from symsvd._codegen.recipe.order import SolutionOrder
from symsvd._codegen.recipe.program import Minimisation
from symsvd._codegen.recipe.shifts import Symmetry
from symsvd._derive.workbench import Workbench
from symsvd._model.abbreviations import NamedEigenvalue
from symsvd._model.indices import Lowered
from symsvd._model.scope import Scope
from symsvd._record import DualModel, LinearBlocks, PencilBlocks, PencilRows, Record, Rows


class ModelForms(NamedTuple):
    """A model with a row for each new point: as the author wrote it, and then with kernels if that differs."""

    dual_model: DualModel
    forms: tuple[Poly, ...]


class Precondition(NamedTuple):
    """A relation that the solver tests. It is an assumption of the file, or else a condition of the dual."""

    lowered: Lowered
    is_assumed: bool


@dataclass(frozen=True)
class Spectrum:
    """What a solver must know of an eigenproblem, besides its two matrices."""

    # The eigenvalue, and the parameter or multiplier that it is a function of.
    spectral: NamedEigenvalue
    # The sign of the eigenvalues that are wanted: 1 or -1, or 0 where either will do.
    sign: int
    may_be_zero: bool
    # The variables among the unknowns that nothing penalises.
    biases: tuple[Letter, ...]
    # The two sides of each norm constraint.
    normalisations: tuple[tuple[Poly, Poly], ...]
    # For each block row, the normals of its borders.
    borders: tuple[tuple[Poly, ...], ...]
    order: SolutionOrder
    # Whether `sign` follows the order and only picks one of two mirror images, as in an SVD. Otherwise it is assumed.
    is_mirrored: bool


@dataclass(frozen=True)
class Recipe:
    """All the polynomials that a solver computes. In an eigenproblem, each polynomial is for one solution."""

    record: Record
    scope: Scope
    unknowns: tuple[Letter, ...]
    # What is solved for the unknowns. `Rows` are a linear system that has no block form.
    system: LinearBlocks | PencilBlocks | PencilRows | Rows | Minimisation
    # The system as the document shows it, if that has a block form.
    shown_system: LinearBlocks | PencilBlocks | None
    # Only an eigenproblem has this.
    spectrum: Spectrum | None
    # The formula of each eliminated unknown, by its name.
    way_back: Mapping[str, Poly]
    models: tuple[ModelForms, ...]
    preconditions: tuple[Precondition, ...]
    # The terms of each KKT condition.
    kkt_terms: tuple[tuple[Poly, ...], ...]
    # The terms of the objective less its value in the dual, where a single solution has such a value.
    value_terms: tuple[Poly, ...]
    # The data that may be centred, with each move in the form in which it is computed.
    symmetries: tuple[Symmetry, ...]

    def with_kernel_names(self, poly: Poly) -> Poly:
        """Write a function's argument with the names of kernels, which can be passed as they are."""
        return Workbench(self.record.problem, self.scope).with_kernel_names(poly)

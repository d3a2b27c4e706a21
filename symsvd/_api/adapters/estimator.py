"""What all the estimators share: from scikit-learn's `X`, `y` and weights to a solver's inputs, and back to values.

There are two kinds of weights. `weights` are data of the problem, such as the c_i of weighted regression.
`sample_weight` applies to any problem, and says how often each point counts.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import validation

from symsvd._api.adapters.parameters import Parametrised, estimator_fitter
from symsvd._api.adapters.weighting import Sample, apply_weights, checked_weights, points_with_weight
from symsvd._api.adapters.widths import scaled_with_weights
from symsvd._api.cross_validation import Grid
from symsvd._api.fitting import FittedProblem, Fitter
from symsvd._api.roles import Roles, first_argument
from symsvd._api.solution import Solution, fitted_problem_of
from symsvd._api.tuning import tune
from symsvd._checker.spaces import name_in
from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array

# Only some fits set these, so each fit first removes those of the last.
_OPTIONAL_ATTRIBUTES = ("best_params_", "best_error_", "passed_over_", "labels_")


class Training(NamedTuple):
    """A solution for each target, and the points that they were fitted to."""

    solutions: list[Solution]
    sample: Sample


class Estimator(Parametrised):
    """The base of the estimators in `symsvd.sklearn`. Its methods are for those, and are not public."""

    def __sklearn_tags__(self) -> Any:
        """Tell scikit-learn that X may be sparse, and whether it is a kernel matrix."""
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self._is_precomputed
        return tags

    def _validate(self, *data: Any, **options: Any) -> Any:
        """Check and convert X, or X and y, as scikit-learn does."""
        return validation.validate_data(self, *data, dtype=float, accept_sparse="csr", **options)

    def _name_of_x(self, roles: Roles) -> str:
        """Name the solver's input that X is: the points, or a precomputed kernel matrix."""
        if not self._is_precomputed:
            return roles.points
        if len(roles.plan.kernels) != 1:
            raise SolverError(f'kernel="precomputed" gives one matrix, and the problem has {len(roles.plan.kernels)}')
        [kernel] = roles.plan.kernels
        return name_in(kernel)

    def _train(
        self,
        x: Any,
        targets: Sequence[Array | None],
        weights: Any,
        sample_weight: Any = None,
        extra_inputs: Mapping[str, Any] | None = None,
    ) -> Training:
        """Solve for each target. Where a parameter is a list, take its value that predicts best."""
        fitter = estimator_fitter(self.problem)
        roles = fitter.roles
        point_count = x.shape[0]
        kept_rows = points_with_weight(point_count, weights, sample_weight)
        sample = self._sample_of(roles, x, targets, weights)
        if len(kept_rows) < point_count:
            if roles.plan.eigenvalue:
                raise SolverError(f"weights are the problem's {roles.weights}, which must be positive")
            sample = sample.take(kept_rows)
        for name in _OPTIONAL_ATTRIBUTES:
            self.__dict__.pop(name, None)

        settings = self._solver_settings(roles) | dict(extra_inputs or {})
        grid = _pop_grid(roles, settings)
        given_repeats = 1 if sample_weight is None else sample_weight
        repeats = checked_weights(given_repeats, point_count, "sample_weight")[kept_rows]
        if (repeats != 1).any():
            if settings["kernel"] is not None:
                points = sample.inputs[roles.points]
                settings["kernel"] = scaled_with_weights(settings["kernel"], roles, points, repeats)
            fitter, sample, rows = apply_weights(fitter, sample, repeats)
            if grid and len(rows) > len(kept_rows):
                raise SolverError("this problem takes weights by repeating points, so they cannot be left out to tune")
            kept_rows = kept_rows[rows]

        # The kernel values of new points come with a column for each point of X, and the fit needs these of them.
        has_all_rows = np.array_equal(kept_rows, np.arange(point_count))
        self._kept_columns = kept_rows if sample.square_kernel and not has_all_rows else None
        variants = sample.variants(settings)
        fits = self._tune(fitter, variants, grid, repeats) if grid else fitter.fit_variants(variants)
        return Training(list(map(Solution, fits)), sample)

    def _sample_of(self, roles: Roles, x: Any, targets: Sequence[Array | None], weights: Any) -> Sample:
        """Give X, the targets and the problem's weights the names that they have in the problem."""
        name = self._name_of_x(roles)
        inputs = {name: x} | self._problem_weights(roles, weights, x.shape[0])
        is_square = self._is_precomputed and roles.known[name].rows == roles.known[name].cols
        if is_square and x.shape[0] != x.shape[1]:
            raise SolverError(f"a precomputed kernel must be square, and X has shape {x.shape}")
        named_targets = [{roles.target: target} if roles.target and target is not None else {} for target in targets]
        return Sample(inputs, name if is_square else None, named_targets)

    def _problem_weights(self, roles: Roles, weights: Any, point_count: int) -> dict[str, Array]:
        """Give the problem its weights. They are all 1 if they are not passed, not a parameter, and have no default."""
        if roles.weights is None:
            if weights is None:
                return {}
            raise SolverError("the problem has no positive per-point data that could take weights: use sample_weight")
        if weights is not None:
            return {roles.weights: checked_weights(weights, point_count, "weights")}
        if roles.weights in roles.plan.defaults or roles.weights in self.get_params(deep=False):
            return {}
        if roles.plan.eigenvalue:
            raise SolverError(f"{roles.weights} is missing: pass fit(X, weights=…), or give it a default in the file")
        return {roles.weights: np.ones(point_count)}

    def _tune(self, fitter: Fitter, variants: list[dict[str, Any]], grid: Grid, repeats: Array) -> list[FittedProblem]:
        """Fit at the best setting of the grid, and record the search in the estimator's attributes."""
        tuning = tune(fitter, variants, grid, repeats)
        self.best_params_ = tuning.best.parameters
        self.best_error_ = tuning.best.error
        self.passed_over_ = [tuple(failure) for failure in tuning.passed_over]
        return tuning.fits

    def _model_arguments(self, solution: Solution, X: Any) -> dict[str, Any]:
        """Check new points, and name them as the first model takes them. The problem's file is not read again."""
        x = self._validate(X, reset=False)
        fitted = fitted_problem_of(solution)
        if self._is_precomputed:
            kernel_values = x if self._kept_columns is None else x[:, self._kept_columns]
            return {self._name_of_x(fitted.roles): kernel_values}
        arguments = {first_argument(fitted.roles.output): x}
        # A pickled solution lacks a kernel function that only cloudpickle can store.
        if fitted.plan.kernels and not fitted.saved.fit.kernels:
            arguments["kernel"] = self._kernel_with(self._parameters)
        return arguments

    def _model_values(self, solutions: Sequence[Solution], X: Any) -> list[Array]:
        """Compute each solution's first model, with a row for each new point."""
        arguments = self._model_arguments(solutions[0], X)
        fits = map(fitted_problem_of, solutions)
        return [fitted.evaluate_by_point(fitted.roles.model, arguments) for fitted in fits]


def _pop_grid(roles: Roles, settings: dict[str, Any]) -> dict[str, Any]:
    """Remove the scalar parameters that were given as lists from the settings, and return them as the grid to tune.

    A family is not tuned, since its list has a value for each member. Nothing is tuned in a problem without a target.
    """
    if not roles.target:
        return {}
    tunable = [name for name in roles.scalar_parameters if name not in roles.plan.families]
    return {name: settings.pop(name) for name in tunable if np.ndim(settings[name]) > 0}

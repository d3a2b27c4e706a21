"""From the `X`, `y` and weights of scikit-learn to a solver's inputs, and from new points to a model's values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import validation

from symsvd._api.adapters.parameters import Parametrised, numbers_of, solver_of
from symsvd._api.adapters.weighting import Sample, checked_weights, weighted
from symsvd._api.adapters.widths import scaled_with_weights
from symsvd._api.roles import Roles
from symsvd._api.solution import Solution
from symsvd._api.tuning import tuned
from symsvd._checker.spaces import name_in
from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array


class Fit(NamedTuple):
    """A solution for each target, and the points that they were fitted to."""

    solutions: list[Solution]
    sample: Sample


class Estimator(Parametrised):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.pairwise = True, self._is_precomputed
        return tags

    def _checked(self, *data: Any, **options: Any) -> Any:
        return validation.validate_data(self, *data, dtype=float, accept_sparse="csr", **options)

    def _name_of_x(self, roles: Roles) -> str:
        if not self._is_precomputed:
            return roles.points
        if len(roles.plan.kernels) != 1:
            raise SolverError(f'kernel="precomputed" gives one matrix, and the problem has {len(roles.plan.kernels)}')
        return name_in(next(iter(roles.plan.kernels)))

    def _sample(self, roles: Roles, x: Any, targets: Sequence[Array | None], weights: Array | None) -> Sample:
        name = self._name_of_x(roles)
        rows, is_square = {name: x}, self._is_precomputed and roles.known[name].rows == roles.known[name].cols
        if roles.weights and weights is not None:
            rows[roles.weights] = weights
        elif weights is not None:
            raise SolverError("the problem has no positive per-point data that could take weights: use sample_weight")
        elif roles.weights and roles.weights not in (*roles.plan.defaults, *self.get_params(deep=False)):
            if roles.plan.eigenvalue:
                raise SolverError(
                    f"{roles.weights} is missing: pass fit(X, weights=…), or give it a default in the file"
                )
            rows[roles.weights] = np.ones(x.shape[0])
        if is_square and x.shape[0] != x.shape[1]:
            raise SolverError(f"a precomputed kernel must be square, and X has shape {x.shape}")
        fits = [{roles.target: own} if roles.target and own is not None else {} for own in targets]
        return Sample(rows, name if is_square else None, fits)

    def _counted(self, count: int, weights: Any, sample_weight: Any) -> Array:
        """Which points have a weight that is not 0."""
        given = {"weights": weights, "sample_weight": sample_weight}
        found = [checked_weights(own, count, name) > 0 for name, own in given.items() if own is not None]
        return np.flatnonzero(np.all([np.ones(count, dtype=bool), *found], axis=0))

    def _solve(
        self, x: Any, targets: Sequence[Array | None], weights: Any, sample_weight: Any = None, **others: Any
    ) -> Fit:
        """Solve for each target. Where a parameter is a list, take its value that predicts best."""
        solve, count = solver_of(self.problem), x.shape[0]
        roles, kept = solve._roles, self._counted(count, weights, sample_weight)
        weights = None if weights is None else checked_weights(weights, count, "weights")
        sample = self._sample(roles, x, targets, weights)
        if len(kept) < count and roles.plan.eigenvalue:
            raise SolverError(f"weights are the problem's {roles.weights}, which must be positive")
        for name in ("best_params_", "best_error_", "passed_over_", "labels_"):
            self.__dict__.pop(name, None)
        if len(kept) < count:
            sample = sample.taken(kept)
        inputs = self._settings(roles) | others
        tunable = [name for name in numbers_of(roles) if name not in roles.plan.families] if roles.target else []
        grid: dict[str, Any] = {name: inputs.pop(name) for name in tunable if np.ndim(inputs[name])}
        repeats = checked_weights(1 if sample_weight is None else sample_weight, count, "sample_weight")[kept]
        if (repeats != 1).any():
            if inputs["kernel"] is not None:
                inputs["kernel"] = scaled_with_weights(inputs["kernel"], roles, sample.rows[roles.points], repeats)
            solve, sample, rows = weighted(solve, sample, repeats)
            if grid and len(rows) > len(kept):
                raise SolverError("this problem takes weights by repeating points, so they cannot be left out to tune")
            kept = kept[rows]
        self._kept_columns = kept if sample.square and not np.array_equal(kept, np.arange(count)) else None
        if not grid:
            return Fit(solve._for_each(sample.variants(inputs)), sample)
        tuning = tuned(solve, sample.variants(inputs), grid, repeats)
        self.best_params_, self.best_error_ = tuning.best
        self.passed_over_ = list(map(tuple, tuning.passed_over))
        return Fit(tuning.solutions, sample)

    def _arguments(self, solution: Solution, X: Any) -> dict[str, Any]:
        """New points as the first model takes them. The problem's file is not read again."""
        x, roles = self._checked(X, reset=False), solution._solver._roles
        if self._is_precomputed:
            return {self._name_of_x(roles): x if self._kept_columns is None else x[:, self._kept_columns]}
        # A pickled solution lacks a kernel function that only cloudpickle can store.
        lost = {"kernel": self._kernel(self._parameters)} if roles.plan.kernels and not solution._fit.kernels else {}
        return {name_in(next(iter(roles.plan.outputs[roles.model].arguments))): x} | lost

    def _values(self, solutions: Sequence[Solution], X: Any) -> list[Array]:
        arguments = self._arguments(solutions[0], X)
        return [own._rows(own._solver._roles.model, arguments) for own in solutions]

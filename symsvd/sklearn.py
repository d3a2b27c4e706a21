"""Problems with a `model` as scikit-learn estimators. This needs the extra `sklearn`."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

try:
    from sklearn import base
    from sklearn.utils import metaestimators, multiclass, validation
except ImportError as error:
    raise ImportError("symsvd.sklearn needs scikit-learn: pip install scikit-learn") from error

from symsvd._api.adapters.estimator import Estimator as _Estimator
from symsvd._api.adapters.margin import margin_error as _margin_error
from symsvd._api.adapters.parameters import default_of, numbers_of, solver_of
from symsvd._api.roles import Roles
from symsvd._checker.spaces import name_in
from symsvd._codegen.solver.interface import python_name
from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array
from symsvd._numeric.runtime.plan import Form

__all__ = ["Classifier", "Detector", "Regressor", "Transformer", "estimator"]


class Regressor(base.RegressorMixin, _Estimator):  # type: ignore[misc]
    """X is the model's points, and y the per-point data, a column for each target. `kernel` is by default `RBF()`."""

    def __init__(self, problem: Any = "regression", kernel: Any = None, **parameters: Any) -> None:
        super().__init__(problem, kernel, parameters)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, weights: Any = None, sample_weight: Any = None) -> Regressor:
        roles, (x, y) = solver_of(self.problem)._roles, self._checked(X, y, y_numeric=True, multi_output=True)
        if roles.target is None:
            raise SolverError("a regressor needs a problem with per-point data that y could be")
        table = np.asarray(y, dtype=float).reshape(x.shape[0], -1)
        takes_table = roles.has_table or roles.known[roles.target].form is Form.ROWS
        self.solutions_ = self._solve(x, [table] if takes_table else list(table.T), weights, sample_weight).solutions
        self.solution_ = self.solutions_[0]
        return self

    def predict(self, X: Any) -> Array:
        validation.check_is_fitted(self, "solution_")
        values = self._values(getattr(self, "solutions_", [self.solution_]), X)
        return np.column_stack(values) if values[1:] else values[0]


class Classifier(base.ClassifierMixin, _Estimator):  # type: ignore[misc]
    """The labels become -1 and 1. With more than two classes, each is set against the rest."""

    def __init__(self, problem: Any = "classifier", kernel: Any = None, **parameters: Any) -> None:
        super().__init__(problem, kernel, parameters)

    def fit(self, X: Any, y: Any, weights: Any = None, sample_weight: Any = None) -> Classifier:
        x, y = self._checked(X, y)
        multiclass.check_classification_targets(y)
        self.classes_ = np.unique(y[self._counted(len(y), weights, sample_weight)])
        if len(self.classes_) < 2:
            raise SolverError("a classifier needs two classes, and y has only one class")
        chosen = self.classes_[1:] if len(self.classes_) == 2 else self.classes_
        labels = [np.where(y == label, 1.0, -1.0) for label in chosen]
        targets = [np.column_stack(labels)] if solver_of(self.problem)._roles.has_table else labels
        self.solutions_ = self._solve(x, targets, weights, sample_weight).solutions
        return self

    def decision_function(self, X: Any) -> Array:
        validation.check_is_fitted(self, "solutions_")
        scores = np.column_stack(self._values(self.solutions_, X))
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Array:
        scores = self.decision_function(X)
        return np.asarray(self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)])


def _gives_clusters(own: Transformer) -> bool:
    solver = own.solution_._solver if "solution_" in vars(own) else solver_of(own.problem)
    return solver._plan.clustering is not None


class Transformer(base.ClassNamePrefixFeaturesOutMixin, base.TransformerMixin, _Estimator):  # type: ignore[misc]
    """The model's value for each of the `rank` leading solutions of an eigenproblem; by default for all.

    A problem with two sets of points takes the second in place of y.
    """

    def __init__(self, problem: Any = "kpca", kernel: Any = None, rank: int | None = None, **parameters: Any) -> None:
        super().__init__(problem, kernel, parameters)
        self.rank = rank

    def fit(self, X: Any, y: Any = None, weights: Any = None) -> Transformer:
        x = self._checked(X, ensure_min_samples=2)
        second = {} if self._is_precomputed else self._second_view(solver_of(self.problem)._roles, y)
        [self.solution_] = self._solve(x, [None], weights, **second).solutions
        roles = self.solution_._solver._roles
        self._n_features_out = self.solution_.evaluate(roles.model, **{self._name_of_x(roles): x[:1]}).size
        if _gives_clusters(self) and self.rank:
            self.labels_ = self.solution_.clusters()
        return self

    def _second_view(self, roles: Roles, y: Any) -> dict[str, Any]:
        """Take y for the problem's second set of points, if it has one that is not passed as a parameter."""
        names = dict.fromkeys(name_in(key) for use in roles.plan.kernels.values() for key in use.points)
        others = [name for name in names if name != roles.points and name not in self.get_params(deep=False)]
        if not others:
            return {}
        if len(others) > 1:
            raise SolverError(f"fit takes two sets of points: pass {' and '.join(others[1:])} as parameters")
        [name] = others
        is_paired = roles.known[name].rows == roles.known[roles.points].rows
        if is_paired and y is None:
            raise SolverError(f"{name} is missing: pass the second view as in fit(X, Z)")
        # A 1-D y holds a pipeline's targets.
        if not is_paired and np.ndim(y) != 2:
            raise SolverError(
                f"{name} is missing: pass the second set of points as a table, as in fit(X, Z) or as the parameter "
                f'{name}=Z. To pair X with itself, call fit(X, X); for X as the matrix, set kernel="precomputed"'
            )
        return {name: self._second_points(roles, name, y)}

    def _second_points(self, roles: Roles, name: str, points: Any) -> Any:
        """Check that points which meet those of X in a kernel have the features of X."""
        meets_x = any(set(use.points) == {roles.points, name} for use in roles.plan.kernels.values())
        if not meets_x or self._is_precomputed or np.ndim(points) != 2:
            return points
        width = np.shape(points)[1]
        if width != self.n_features_in_:
            raise SolverError(
                f"the second set of points, {name}, has {width} features, and X has {self.n_features_in_}"
            )
        return self._checked(points, reset=False)

    def transform(self, X: Any, y: Any = None) -> Any:
        """With a second view too, the scores of both."""
        validation.check_is_fitted(self, "solution_")
        [first] = self._values([self.solution_], X)
        first, outputs = first.reshape(len(first), -1), list(self.solution_._get_plan().outputs.items())
        if y is None:
            return first
        if not outputs[1:]:
            raise SolverError("the problem has no second model, which could take a second view")
        name = name_in(next(iter(outputs[1][1].arguments)))
        points = self._second_points(self.solution_._solver._roles, name, y)
        second = self.solution_.evaluate(outputs[1][0], **{name: points})
        return first, second.reshape(len(second), -1)

    @metaestimators.available_if(_gives_clusters)  # type: ignore[untyped-decorator]
    def predict(self, X: Any) -> Array:
        """The cluster of each point, of `rank + 1`."""
        validation.check_is_fitted(self, "solution_")
        if not self.rank:
            raise SolverError("clusters need a rank: one less than their number")
        return self.solution_.clusters(**self._arguments(self.solution_, X))

    @metaestimators.available_if(_gives_clusters)  # type: ignore[untyped-decorator]
    def fit_predict(self, X: Any, y: Any = None, weights: Any = None) -> Any:
        return self.fit(X, y, weights).predict(X)


class Detector(base.OutlierMixin, _Estimator):  # type: ignore[misc]
    """For a problem with no targets, whose constraints keep most points on one side. That side is 1, the other -1.

    `offset_` is just below 0, by the error in the scores of the points on the margin, so that those are inside.
    """

    def __init__(self, problem: Any = "one_class_svm", kernel: Any = None, **parameters: Any) -> None:
        super().__init__(problem, kernel, parameters)

    def fit(self, X: Any, y: Any = None, weights: Any = None, sample_weight: Any = None) -> Detector:
        if not solver_of(self.problem)._roles.inside:
            raise SolverError("a detector needs a problem with an inequality that holds its model at each point")
        [solution], sample = self._solve(self._checked(X), [None], weights, sample_weight)
        roles = solution._solver._roles
        output, name = roles.plan.outputs[roles.model], self._name_of_x(roles)
        training = {name if self._is_precomputed else name_in(next(iter(output.arguments))): sample.rows[name]}
        if self._is_precomputed and output.new_diagonals:
            raise SolverError(f"{roles.model} needs each new point's kernel with itself: pass a kernel function")
        self.solution_, self.offset_ = solution, -_margin_error(solution, training)
        return self

    def decision_function(self, X: Any) -> Array:
        return np.asarray(self.score_samples(X) - self.offset_)

    def score_samples(self, X: Any) -> Array:
        validation.check_is_fitted(self, "solution_")
        return self.solution_._solver._roles.inside * self._values([self.solution_], X)[0]

    def predict(self, X: Any) -> Array:
        return np.where(self.decision_function(X) >= 0, 1, -1)


def estimator(problem: str | os.PathLike[str], **parameters: Any) -> Regressor | Classifier | Transformer | Detector:
    """A transformer for an eigenproblem, a classifier where the data are assumed to be ±1, a detector where there are
    inequalities and no targets, and else a regressor."""
    roles = solver_of(problem)._roles
    left_out = [name for name in numbers_of(roles) if python_name(name) not in parameters]
    parameters = {name: default_of(roles, name) for name in left_out} | parameters
    kind = Transformer if roles.plan.eigenvalue else Classifier if roles.has_labels else Regressor
    if roles.inside and roles.target is None:
        return Detector(problem, **parameters)
    return kind(problem, **parameters)

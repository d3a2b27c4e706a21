"""Problems with a `model` as scikit-learn estimators. This needs the extra `sklearn`.

Pickles name these classes, and hold their attributes. What they share is in `_api/adapters/estimator.py`.
"""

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
from symsvd._api.adapters.margin import margin_error
from symsvd._api.adapters.parameters import default_of, estimator_fitter
from symsvd._api.adapters.weighting import points_with_weight
from symsvd._api.labels import classes_of, signs_of
from symsvd._api.roles import Roles, first_argument
from symsvd._api.solution import fitted_problem_of
from symsvd._checker.spaces import name_in
from symsvd._codegen.solver.interface import python_name
from symsvd._errors import SolverError
from symsvd._numeric.arrays import Array
from symsvd._numeric.runtime.plan import Form
from symsvd._stored_formats import upgraded_regressor_state

__all__ = ["Classifier", "Detector", "Regressor", "Transformer", "estimator"]


def estimator(problem: str | os.PathLike[str], **parameters: Any) -> Regressor | Classifier | Transformer | Detector:
    """Make the kind of estimator that suits a problem, with a default for each number that is not passed.

    That is a detector where there are inequalities and no targets, a transformer for an eigenproblem, a classifier
    where the targets are assumed to be ±1, and otherwise a regressor.
    """
    roles = estimator_fitter(problem).roles
    left_out = [name for name in roles.scalar_parameters if python_name(name) not in parameters]
    parameters = {name: default_of(roles, name) for name in left_out} | parameters
    if roles.margin and roles.target is None:
        return Detector(problem, **parameters)
    if roles.plan.eigenvalue:
        return Transformer(problem, **parameters)
    if roles.has_labels:
        return Classifier(problem, **parameters)
    return Regressor(problem, **parameters)


class Regressor(base.RegressorMixin, _Estimator):  # type: ignore[misc]
    """An estimator that fits the problem's first model to numbers.

    X is the model's points, and y the per-point data, with a column for each target. `kernel` is by default `RBF()`.
    """

    def __init__(self, problem: Any = "regression", kernel: Any = None, **parameters: Any) -> None:
        super().__init__(problem, kernel, parameters)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(upgraded_regressor_state(state))

    def fit(self, X: Any, y: Any, weights: Any = None, sample_weight: Any = None) -> Regressor:
        """Solve the problem once if it takes a table of targets, and otherwise once for each column of y."""
        roles = estimator_fitter(self.problem).roles
        x, y = self._validate(X, y, y_numeric=True, multi_output=True)
        if roles.target is None:
            raise SolverError("a regressor needs a problem with per-point data that y could be")
        table = np.asarray(y, dtype=float).reshape(x.shape[0], -1)
        takes_table = roles.has_target_family or roles.known[roles.target].form is Form.ROWS
        targets = [table] if takes_table else list(table.T)
        self.solutions_ = self._train(x, targets, weights, sample_weight).solutions
        self.solution_ = self.solutions_[0]
        return self

    def predict(self, X: Any) -> Array:
        validation.check_is_fitted(self, "solution_")
        values = self._model_values(self.solutions_, X)
        return np.column_stack(values) if len(values) > 1 else values[0]


class Classifier(base.ClassifierMixin, _Estimator):  # type: ignore[misc]
    """An estimator that fits the problem's first model to class labels.

    The labels become -1 and 1. With more than two classes, each is set against the rest.
    """

    def __init__(self, problem: Any = "classifier", kernel: Any = None, **parameters: Any) -> None:
        super().__init__(problem, kernel, parameters)

    def fit(self, X: Any, y: Any, weights: Any = None, sample_weight: Any = None) -> Classifier:
        """Solve the problem for the classes of y. A class whose points all have the weight 0 is left out."""
        x, y = self._validate(X, y)
        multiclass.check_classification_targets(y)
        self.classes_ = np.unique(y[points_with_weight(len(y), weights, sample_weight)])
        if len(self.classes_) < 2:
            raise SolverError("a classifier needs two classes, and y has only one class")
        signs = signs_of(y, self.classes_)
        takes_table = estimator_fitter(self.problem).roles.has_target_family
        targets = [signs] if takes_table else list(signs.T.copy())
        self.solutions_ = self._train(x, targets, weights, sample_weight).solutions
        return self

    def decision_function(self, X: Any) -> Array:
        """Give each point a score for each class, or one score for the later of two classes."""
        validation.check_is_fitted(self, "solutions_")
        scores = np.column_stack(self._model_values(self.solutions_, X))
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Array:
        return classes_of(self.decision_function(X), self.classes_)


def _gives_clusters(transformer: Transformer) -> bool:
    """Tell whether the problem has a `cluster` line. A fitted transformer does not read the problem's file again."""
    is_fitted = "solution_" in vars(transformer)
    plan = fitted_problem_of(transformer.solution_).plan if is_fitted else estimator_fitter(transformer.problem).plan
    return plan.clustering is not None


class Transformer(base.ClassNamePrefixFeaturesOutMixin, base.TransformerMixin, _Estimator):  # type: ignore[misc]
    """An estimator that gives the model's value for each of the `rank` leading solutions of an eigenproblem.

    By default it takes all the solutions. A problem with two sets of points takes the second in place of y.
    """

    def __init__(self, problem: Any = "kpca", kernel: Any = None, rank: int | None = None, **parameters: Any) -> None:
        super().__init__(problem, kernel, parameters)
        self.rank = rank

    def fit(self, X: Any, y: Any = None, weights: Any = None) -> Transformer:
        """Solve the eigenproblem. If it gives clusters and there is a rank, put those of X in `labels_`."""
        x = self._validate(X, ensure_min_samples=2)
        roles = estimator_fitter(self.problem).roles
        second_view = {} if self._is_precomputed else self._second_view(roles, y)
        [self.solution_] = self._train(x, [None], weights, extra_inputs=second_view).solutions
        first_scores = self.solution_.evaluate(roles.model, **{self._name_of_x(roles): x[:1]})
        self._n_features_out = first_scores.size
        if _gives_clusters(self) and self.rank:
            self.labels_ = self.solution_.clusters()
        return self

    def transform(self, X: Any, y: Any = None) -> Any:
        """Compute the scores of X. With a second view in place of y, give the scores of both."""
        validation.check_is_fitted(self, "solution_")
        [scores] = self._model_values([self.solution_], X)
        scores = scores.reshape(len(scores), -1)
        return scores if y is None else (scores, self._second_scores(y))

    @metaestimators.available_if(_gives_clusters)  # type: ignore[untyped-decorator]
    def predict(self, X: Any) -> Array:
        """Assign each point to one of `rank + 1` clusters."""
        validation.check_is_fitted(self, "solution_")
        if not self.rank:
            raise SolverError("clusters need a rank: one less than their number")
        return self.solution_.clusters(**self._model_arguments(self.solution_, X))

    @metaestimators.available_if(_gives_clusters)  # type: ignore[untyped-decorator]
    def fit_predict(self, X: Any, y: Any = None, weights: Any = None) -> Any:
        return self.fit(X, y, weights).predict(X)

    def _second_view(self, roles: Roles, y: Any) -> dict[str, Any]:
        """Take y for the problem's second set of points, if it has one that is not passed as a parameter."""
        point_sets = dict.fromkeys(name_in(key) for kernel in roles.plan.kernels.values() for key in kernel.points)
        missing = [name for name in point_sets if name != roles.points and name not in self.get_params(deep=False)]
        if not missing:
            return {}
        name, *further_names = missing
        if further_names:
            raise SolverError(f"fit takes two sets of points: pass {' and '.join(further_names)} as parameters")
        is_paired_with_x = roles.known[name].rows == roles.known[roles.points].rows
        if is_paired_with_x and y is None:
            raise SolverError(f"{name} is missing: pass the second view as in fit(X, Z)")
        # A 1-D y holds a pipeline's targets.
        if not is_paired_with_x and np.ndim(y) != 2:
            raise SolverError(
                f"{name} is missing: pass the second set of points as a table, as in fit(X, Z) or as the parameter "
                f'{name}=Z. To pair X with itself, call fit(X, X); for X as the matrix, set kernel="precomputed"'
            )
        return {name: self._validate_second_points(roles, name, y)}

    def _validate_second_points(self, roles: Roles, name: str, points: Any) -> Any:
        """Check that points which meet those of X in a kernel have the features of X."""
        meets_x = any(set(kernel.points) == {roles.points, name} for kernel in roles.plan.kernels.values())
        if not meets_x or self._is_precomputed or np.ndim(points) != 2:
            return points
        feature_count = np.shape(points)[1]
        if feature_count != self.n_features_in_:
            raise SolverError(
                f"the second set of points, {name}, has {feature_count} features, and X has {self.n_features_in_}"
            )
        return self._validate(points, reset=False)

    def _second_scores(self, points: Any) -> Array:
        """Compute the problem's second model at the points of a second view."""
        roles = fitted_problem_of(self.solution_).roles
        models = list(roles.plan.outputs)
        if len(models) < 2:
            raise SolverError("the problem has no second model, which could take a second view")
        name = first_argument(roles.plan.outputs[models[1]])
        scores = self.solution_.evaluate(models[1], **{name: self._validate_second_points(roles, name, points)})
        return scores.reshape(len(scores), -1)


class Detector(base.OutlierMixin, _Estimator):  # type: ignore[misc]
    """An estimator for a problem with no targets, whose constraints keep most points on one side.

    That side is 1, and the other is -1. `offset_` is just below 0, by the error in the scores of the points on the
    margin, so that those are inside.
    """

    def __init__(self, problem: Any = "one_class_svm", kernel: Any = None, **parameters: Any) -> None:
        super().__init__(problem, kernel, parameters)

    def fit(self, X: Any, y: Any = None, weights: Any = None, sample_weight: Any = None) -> Detector:
        """Solve the problem on X, and measure the error on its margin. y is ignored."""
        if not estimator_fitter(self.problem).roles.margin:
            raise SolverError("a detector needs a problem with an inequality that holds its model at each point")
        [solution], sample = self._train(self._validate(X), [None], weights, sample_weight)
        fitted = fitted_problem_of(solution)
        roles = fitted.roles
        name_of_x = self._name_of_x(roles)
        if self._is_precomputed and roles.output.new_diagonals:
            raise SolverError(f"{roles.model} needs each new point's kernel with itself: pass a kernel function")
        argument = name_of_x if self._is_precomputed else first_argument(roles.output)
        self.offset_ = -margin_error(fitted, {argument: sample.inputs[name_of_x]})
        self.solution_ = solution
        return self

    def score_samples(self, X: Any) -> Array:
        """Compute the model, with the sign that makes it positive inside."""
        validation.check_is_fitted(self, "solution_")
        margin = fitted_problem_of(self.solution_).roles.margin
        assert margin is not None
        [values] = self._model_values([self.solution_], X)
        return margin.sign * values

    def decision_function(self, X: Any) -> Array:
        return np.asarray(self.score_samples(X) - self.offset_)

    def predict(self, X: Any) -> Array:
        return np.where(self.decision_function(X) >= 0, 1, -1)

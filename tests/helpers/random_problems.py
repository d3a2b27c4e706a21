"""Seeded random least-squares problems and eigenproblems, each as text and, independently, as NumPy functions."""

import random
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from tests.helpers.quadratics import derivatives_at_zero

_NAMES = [*"abcefghmqrstuvwESICQ", "beta", "zeta", "theta", "mu", "nu", "omega", "kappa", "rho", "tau", "xi", "eta"]
# The index, the size and the feature map of the first, second and third view.
_VIEW_NAMES = [("i", "N", "phi"), ("j", "M", "psi"), ("k", "P", "chi")]
_SIZES = {"N": 5, "M": 6, "P": 4, "d": 3}


@dataclass
class View:
    """One set of points, with the constraint `sign error_i + weight' feature(x_i) + bias = target_i`.

    It adds `scale/2 gamma sum_i weights_i error_i^2` to the objective. Each string is a name in the problem, and None
    stands for a part that the view lacks.
    """

    index: str
    size: str
    feature: str
    weight: str
    error: str
    multiplier: str
    bias: str | None
    point_weights: str | None
    target: str | None
    scale: Fraction
    sign: int

    @property
    def stack(self):
        return self.feature.capitalize()

    @property
    def feature_at_point(self):
        return f"{self.feature}(x{self.size}_{self.index})"

    @property
    def target_at_point(self):
        return f"{self.target}_{self.index}" if self.target else "0"

    @property
    def error_at_point(self):
        return f"{self.error}_{self.index}"

    def declaration_lines(self):
        lines = [
            f"index {self.index} in 1..{self.size}",
            f"feature {self.feature_at_point} in R^d",
            f"variable {self.error_at_point}",
        ]
        if self.point_weights:
            lines.append(f"data {self.point_weights}_{self.index} > 0")
        if self.target:
            lines.append(f"data {self.target_at_point}")
        return lines

    def squared_errors(self, uses_indices):
        """Write the weighted sum of squared errors, with indices or with matrices."""
        if uses_indices:
            weights = f"{self.point_weights}_{self.index} " if self.point_weights else ""
            return f"sum_{self.index} {weights}{self.error_at_point}^2"
        weights = f"diag({self.point_weights}) " if self.point_weights else ""
        return f"{self.error}' {weights}{self.error}"

    def constraint_line(self, uses_indices, chance):
        """Write the constraint, with indices or with matrices, and with its terms in a random order."""
        if uses_indices:
            label = f"{self.multiplier}_{self.index}"
            terms = [f"{self.sign} * {self.error_at_point}", f"{self.weight}' {self.feature_at_point}"]
            bias = self.bias
            target = self.target_at_point
        else:
            label = self.multiplier
            terms = [f"{self.sign} * {self.error}", f"{self.stack} {self.weight}"]
            bias = f"{self.bias} ones({self.size})"
            target = self.target or "0"
        if self.bias:
            terms.append(bias)
        left_side = " + ".join(f"({term})" for term in _shuffled(chance, terms))
        return f"{label}: {left_side} = {target}"


def _shuffled(chance, elements):
    return chance.sample(elements, len(elements))


class RandomProblem:
    """Up to three views, whose errors are defined by constraints. Without targets it is an eigenproblem.

    The weights of the views are penalised by their squares, or, if two views are *crossed*, by their inner product.
    `shapes` gives the length of each unknown, in the order in which they are joined into one vector.
    """

    def __init__(self, seed):
        chance = random.Random(seed)
        names = iter(_shuffled(chance, _NAMES))
        self.is_eigen = chance.random() < 0.4
        self.uses_indices = chance.random() < 0.5
        self.gamma = next(names)
        self._draw_views(chance, names)
        self.ridge = Fraction(chance.randint(1, 4), 2)
        # The whole objective is multiplied by this.
        self.direction = chance.choice([1, -1])
        self.text = self._text(chance)
        self.inputs = self._random_inputs(np.random.default_rng(seed))
        self.unknown_lengths = {}
        for view in self.views:
            point_count = _SIZES[view.size]
            self.unknown_lengths |= {view.weight: _SIZES["d"], view.error: point_count, view.multiplier: point_count}
            if view.bias:
                self.unknown_lengths[view.bias] = 1

    def _draw_views(self, chance, names):
        shared_weight = next(names)
        shared_bias = next(names)
        count = chance.randint(1, 3)
        self.is_crossed = count == 2 and chance.random() < 0.5
        shares_weight = not self.is_crossed and chance.random() < 0.5
        self.views = [
            View(
                index,
                size,
                feature,
                weight=shared_weight if shares_weight else next(names),
                error=next(names),
                multiplier=next(names),
                bias=chance.choice([None, next(names), shared_bias]),
                point_weights=chance.choice([None, next(names)]),
                target=None if self.is_eigen else next(names),
                scale=Fraction(chance.randint(1, 5), chance.randint(1, 3)),
                sign=chance.choice([1, -1]),
            )
            for index, size, feature in _VIEW_NAMES[:count]
        ]

    def _random_inputs(self, numbers):
        inputs = {} if self.is_eigen else {self.gamma: numbers.uniform(0.5, 2)}
        for view in self.views:
            point_count = _SIZES[view.size]
            inputs[view.stack] = numbers.normal(size=(point_count, _SIZES["d"]))
            weights = numbers.uniform(0.5, 2, point_count)
            target = numbers.normal(size=point_count)
            if view.point_weights:
                inputs[view.point_weights] = weights
            if view.target:
                inputs[view.target] = target
        return inputs

    def _weight_names(self):
        return list(dict.fromkeys(view.weight for view in self.views))

    def _penalised_pairs(self):
        """List the pairs of weights whose inner products stand in the objective."""
        names = self._weight_names()
        return [tuple(names)] if self.is_crossed else [(name, name) for name in names]

    def _penalty(self):
        return -self.ridge if self.is_eigen else self.ridge

    def _text(self, chance):
        lines = [f"parameter {self.gamma} > 0", f"variable {', '.join(self._weight_names())} in R^d"]
        biases = dict.fromkeys(view.bias for view in self.views if view.bias)
        lines += [f"variable {bias}" for bias in biases]
        terms = []
        constraints = []
        for view in self.views:
            lines += view.declaration_lines()
            terms.append(f"({self.direction * view.scale / 2}) {self.gamma} {view.squared_errors(self.uses_indices)}")
            constraints.append(view.constraint_line(self.uses_indices, chance))
        terms += [f"({self.direction * self._penalty()}) {left}' {right}" for left, right in self._penalised_pairs()]
        lines.append("stationary J = " + " + ".join(_shuffled(chance, terms)))
        lines += ["subject to", *_shuffled(chance, constraints)]
        if self.is_eigen:
            lines.append(f"eigenvalue lambda = 1/{self.gamma}")
        return "\n".join(lines)

    def without_constraints(self):
        """Write the same problem with each error defined by `let`, so that it stands in the objective."""
        lines = [line for line in self.text.split("\n") if ":" not in line and line != "subject to"]
        for view in self.views:
            lines.remove(f"variable {view.error_at_point}")
            error = f"{view.target_at_point} - {view.weight}' {view.feature_at_point} - {view.bias or 0}"
            objective_position = next(position for position, line in enumerate(lines) if line.startswith("stationary"))
            lines.insert(objective_position, f"let {view.error_at_point} = {error}")
        return "\n".join(lines)

    def objective(self, unknowns, gamma):
        """Compute the objective at the values of the unknowns, which are given by name."""
        inner_products = sum(unknowns[left] @ unknowns[right] for left, right in self._penalised_pairs())
        value = float(self._penalty()) * inner_products
        for view in self.views:
            squared_errors = np.sum(self.inputs.get(view.point_weights, 1) * unknowns[view.error] ** 2)
            value += float(view.scale) / 2 * gamma * squared_errors
        return self.direction * value

    def lagrangian(self, unknowns, gamma):
        value = self.objective(unknowns, gamma)
        for view in self.views:
            output = self.inputs[view.stack] @ unknowns[view.weight] + unknowns.get(view.bias, 0)
            gap = view.sign * unknowns[view.error] + output - self.inputs.get(view.target, 0)
            value -= unknowns[view.multiplier] @ gap
        return value

    def split(self, vector):
        """Split a vector of all unknowns into their values by name."""
        ends = np.cumsum(list(self.unknown_lengths.values()))
        return dict(zip(self.unknown_lengths, np.split(vector, ends[:-1]), strict=True))

    def stationarity_system(self, gamma):
        """Compute the Hessian and the gradient at zero of the Lagrangian, from its values alone."""
        unknown_count = sum(self.unknown_lengths.values())
        return derivatives_at_zero(lambda vector: self.lagrangian(self.split(vector), gamma), unknown_count)

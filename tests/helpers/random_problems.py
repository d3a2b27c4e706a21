"""Seeded random problems of the family, each as text and, independently, as NumPy functions."""

import random
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

_NAMES = [*"abcefghmqrstuvwESICQ", "beta", "zeta", "theta", "mu", "nu", "omega", "kappa", "rho", "tau", "xi", "eta"]


@dataclass
class View:
    index: str
    size: str
    feature: str
    weight: str
    error: str
    multiplier: str
    bias: str | None
    weights: str | None
    target: str | None
    scale: Fraction
    sign: int

    @property
    def stack(self):
        return self.feature.capitalize()


class RandomProblem:
    """Views with errors defined by constraints. Without targets it is an eigenproblem."""

    def __init__(self, seed):
        chance, self.numbers = random.Random(seed), np.random.default_rng(seed)
        names = iter(chance.sample(_NAMES, len(_NAMES)))
        self.is_eigen, self.uses_indices = chance.random() < 0.4, chance.random() < 0.5
        self.gamma, shared, shared_bias = next(names), next(names), next(names)
        count = chance.randint(1, 3)
        self.is_crossed = count == 2 and chance.random() < 0.5
        is_shared = not self.is_crossed and chance.random() < 0.5
        self.views = [
            View(
                *(
                    "ijk"[n],
                    "NMP"[n],
                    ("phi", "psi", "chi")[n],
                    shared if is_shared else next(names),
                    next(names),
                    next(names),
                ),
                bias=chance.choice([None, next(names), shared_bias]),
                weights=chance.choice([None, next(names)]),
                target=None if self.is_eigen else next(names),
                scale=Fraction(chance.randint(1, 5), chance.randint(1, 3)),
                sign=chance.choice([1, -1]),
            )
            for n in range(count)
        ]
        self.ridge, self.direction = Fraction(chance.randint(1, 4), 2), chance.choice([1, -1])
        self.text = self._text(chance)
        self.sizes = {"N": 5, "M": 6, "P": 4, "d": 3}
        self.inputs = {} if self.is_eigen else {self.gamma: self.numbers.uniform(0.5, 2)}
        self.shapes = {}
        for view in self.views:
            n = self.sizes[view.size]
            self.inputs[view.stack] = self.numbers.normal(size=(n, 3))
            self.inputs |= {view.weights: self.numbers.uniform(0.5, 2, n), view.target: self.numbers.normal(size=n)}
            self.shapes |= {view.weight: 3, view.error: n, view.multiplier: n, view.bias: 1}
        self.inputs.pop(None, None)
        self.shapes.pop(None, None)

    def _weights(self):
        return list(dict.fromkeys(view.weight for view in self.views))

    def _text(self, chance):
        lines, terms, constraints = (
            [f"parameter {self.gamma} > 0", f"variable {', '.join(self._weights())} in R^d"],
            [],
            [],
        )
        lines += [f"variable {bias}" for bias in dict.fromkeys(view.bias for view in self.views) if bias]
        for v in self.views:
            i = v.index
            lines += [
                f"index {i} in 1..{v.size}",
                f"feature {v.feature}(x{v.size}_{i}) in R^d",
                f"variable {v.error}_{i}",
            ]
            lines += [f"data {v.weights}_{i} > 0"] * bool(v.weights) + [f"data {v.target}_{i}"] * bool(v.target)
            if self.uses_indices:
                squares = f"sum_{i} " + f"{v.weights}_{i} " * bool(v.weights) + f"{v.error}_{i}^2"
                left = [
                    f"{v.sign} * {v.error}_{i}",
                    f"{v.weight}' {v.feature}(x{v.size}_{i})",
                    *[v.bias] * bool(v.bias),
                ]
                label, right = f"{v.multiplier}_{i}", f"{v.target}_{i}" if v.target else "0"
            else:
                squares = f"{v.error}' " + f"diag({v.weights}) " * bool(v.weights) + v.error
                left = [f"{v.sign} * {v.error}", f"{v.stack} {v.weight}", *[f"{v.bias} ones({v.size})"] * bool(v.bias)]
                label, right = v.multiplier, v.target or "0"
            terms.append(f"({self.direction * v.scale / 2}) {self.gamma} {squares}")
            constraints.append(f"{label}: {' + '.join(f'({own})' for own in chance.sample(left, len(left)))} = {right}")
        pairs = [self._weights()] if self.is_crossed else [[w, w] for w in self._weights()]
        terms += [f"({self.direction * self._penalty()}) {a}' {b}" for a, b in pairs]
        lines.append("stationary J = " + " + ".join(chance.sample(terms, len(terms))))
        lines += ["subject to", *chance.sample(constraints, len(constraints))]
        return "\n".join(lines + [f"eigenvalue lambda = 1/{self.gamma}"] * self.is_eigen)

    def without_constraints(self):
        """The same problem with each error defined, and so written into the objective."""
        lines = [line for line in self.text.split("\n") if ":" not in line and line != "subject to"]
        for v in self.views:
            i = v.index
            parts = [f"{v.target}_{i}" if v.target else "0", f"{v.weight}' {v.feature}(x{v.size}_{i})", v.bias or "0"]
            lines.remove(f"variable {v.error}_{i}")
            at = next(n for n, line in enumerate(lines) if line.startswith("stationary"))
            lines.insert(at, f"let {v.error}_{i} = {' - '.join(parts)}")
        return "\n".join(lines)

    def _penalty(self):
        return -self.ridge if self.is_eigen else self.ridge

    def objective(self, z, gamma):
        weights = [z[name] for name in self._weights()]
        value = float(self._penalty()) * (weights[0] @ weights[1] if self.is_crossed else sum(w @ w for w in weights))
        for v in self.views:
            value += float(v.scale) / 2 * gamma * np.sum(self.inputs.get(v.weights, 1) * z[v.error] ** 2)
        return self.direction * value

    def lagrangian(self, z, gamma):
        value = self.objective(z, gamma)
        for v in self.views:
            gap = (
                v.sign * z[v.error]
                + self.inputs[v.stack] @ z[v.weight]
                + z.get(v.bias, 0)
                - self.inputs.get(v.target, 0)
            )
            value -= z[v.multiplier] @ gap
        return value

    def split(self, vector):
        return dict(zip(self.shapes, np.split(vector, np.cumsum(list(self.shapes.values()))[:-1]), strict=True))

    def stationarity_system(self, gamma):
        """The Hessian and the gradient at zero of the Lagrangian, from its values alone."""
        units = np.eye(sum(self.shapes.values()))

        def at(vector):
            return self.lagrangian(self.split(vector), gamma)

        ahead, behind = np.array([at(u) for u in units]), np.array([at(-u) for u in units])
        hessian = np.array([[at(u + v) for v in units] for u in units]) - ahead - ahead[:, None]
        return hessian, (ahead - behind) / 2

"""Seeded random problems with inequalities, each as text and, independently, as NumPy functions."""

import random

import numpy as np
from scipy.optimize import minimize

N, D = 7, 3


class RandomProgram:
    """A kernel machine with a random loss and random side constraints. It is feasible and has one optimal w."""

    def __init__(self, seed):
        chance, numbers = random.Random(seed), np.random.default_rng(seed)
        self.loss = chance.choice(["margin", "tube", "floor", "squares"])
        self.has_bias, self.is_weighted, self.is_maximised = (chance.random() < p for p in (0.7, 0.4, 0.3))
        self.power = 2 if self.loss == "squares" else chance.choice([1, 1, 2])
        self.side = chance.choice([None, None, "ball", "plane", "signs"])
        labels = numbers.permutation(np.resize([1.0, -1.0], N))
        self.inputs = {
            "Phi": numbers.normal(size=(N, D)),
            "y": labels if self.loss == "margin" else numbers.normal(size=N),
            "C": chance.choice([0.1, 1.0, 10.0]),
        }
        self.inputs |= {"c": numbers.uniform(0.5, 2, N)} if self.is_weighted else {}
        self.inputs |= {"a": numbers.normal(size=D)} if self.side == "plane" else {}
        self.text = self._text(chance)

    def _text(self, chance):
        f = "w' phi(x_i)" + " + b" * self.has_bias
        needs = {
            "margin": [(f"y_i ({f})", "1 - xi_i")],
            "tube": [("1/4 + xi_i", f"y_i - ({f})"), ("1/4 + xi_i", f"{f} - y_i")],
            "floor": [(f"{f} + xi_i", "y_i")],
            "squares": [(f, "-1/4")],
        }[self.loss]
        needs += [("xi_i", "0")] * (self.power == 1)
        needs += {"ball": [("1/4", "w'w")], "signs": [("w", "0")]}.get(self.side, [])
        written = [f"{a} >= {b}" if chance.random() < 0.5 else f"{b} <= {a}" for a, b in needs]
        constraints = [f"m{n}{'_i' * ('_i' in own)}: {own}" for n, own in enumerate(written)]
        constraints += [f"q_i: xi_i = y_i - ({f})"] * (self.loss == "squares") + ["p: a'w = 0"] * (self.side == "plane")
        cost = f"1/2 w'w + C sum_i {'c_i ' * self.is_weighted}xi_i^{self.power}"
        lines = ["index i in 1..N", "feature phi(x_i) in R^d", "data y_i", "parameter C > 0", "variable w in R^d"]
        lines += ["variable xi_i", *["variable b"] * self.has_bias, *["data c_i > 0"] * self.is_weighted]
        lines += ["assume y_i^2 = 1"] * (self.loss == "margin") + ["data a in R^d"] * (self.side == "plane")
        lines.append(f"maximize J = -({cost})" if self.is_maximised else f"minimize J = {cost}")
        return "\n".join([*lines, "subject to", *chance.sample(constraints, len(constraints))])

    def cost(self, z):
        return z[:D] @ z[:D] / 2 + self.inputs["C"] * np.sum(self.inputs.get("c", 1) * z[D : D + N] ** self.power)

    def slacks(self, z):
        """Those of m0, m1 and so on."""
        w, xi, y = z[:D], z[D : D + N], self.inputs["y"]
        f = self.inputs["Phi"] @ w + z[-1] * self.has_bias
        found = {
            "margin": [y * f - 1 + xi],
            "tube": [0.25 + xi - y + f, 0.25 + xi - f + y],
            "floor": [f + xi - y],
            "squares": [f + 0.25],
        }[self.loss]
        return found + [xi] * (self.power == 1) + {"ball": [np.array([0.25 - w @ w])], "signs": [w]}.get(self.side, [])

    def gaps(self, z):
        """Those of the equations, by their multipliers."""
        f = self.inputs["Phi"] @ z[:D] + z[-1] * self.has_bias
        found = {"q": z[D : D + N] - self.inputs["y"] + f} if self.loss == "squares" else {}
        return found | ({"p": np.array([self.inputs["a"] @ z[:D]])} if self.side == "plane" else {})

    def lagrangian(self, z, solution):
        """With the sign in which it is minimised."""
        pairs = [(np.atleast_1d(solution[f"m{n}"]), own) for n, own in enumerate(self.slacks(z))]
        sign = -1 if self.is_maximised else 1
        pairs += [(sign * np.atleast_1d(solution[name]), own) for name, own in self.gaps(z).items()]
        return self.cost(z) - sum(multiplier @ gap for multiplier, gap in pairs)

    def solved_directly(self):
        constraints = [{"type": "ineq", "fun": lambda z: np.concatenate(self.slacks(z))}]
        if self.gaps(np.zeros(D + N + 1)):
            constraints.append({"type": "eq", "fun": lambda z: np.concatenate(list(self.gaps(z).values()))})
        options = {"ftol": 1e-13, "maxiter": 500}
        z = minimize(self.cost, np.zeros(D + N + 1), jac="3-point", constraints=constraints, options=options).x
        if self.loss != "squares":
            # SLSQP may stop just outside the feasible set, at a cost below the least. A larger xi_i is inside.
            z[D : D + N] -= np.min([np.zeros(N), *(own for own in self.slacks(z) if len(own) == N)], axis=0)
        return z

"""Seeded random problems with inequalities, each as text and, independently, as NumPy functions."""

import random
from enum import Enum, auto

import numpy as np
from scipy.optimize import minimize

# The numbers of points and of features. A point z of a problem holds w, then xi, and last b.
N, D = 7, 3
WEIGHTS = slice(0, D)
ERRORS = slice(D, D + N)


class Loss(Enum):
    """How xi_i measures the error of the output f_i."""

    # y_i f_i >= 1 - xi_i
    MARGIN = auto()
    # |y_i - f_i| <= 1/4 + xi_i
    TUBE = auto()
    # f_i + xi_i >= y_i
    FLOOR = auto()
    # xi_i = y_i - f_i, and f_i >= -1/4
    SQUARES = auto()


class Region(Enum):
    """Where w must lie."""

    ANYWHERE = auto()
    BALL = auto()
    PLANE = auto()
    ORTHANT = auto()


class RandomProgram:
    """A kernel machine with a random loss and random side constraints. It is feasible and has one optimal w."""

    def __init__(self, seed):
        chance = random.Random(seed)
        numbers = np.random.default_rng(seed)
        self.loss = chance.choice(list(Loss))
        self.has_bias = chance.random() < 0.7
        self.is_weighted = chance.random() < 0.4
        self.is_maximised = chance.random() < 0.3
        self.power = 2 if self.loss is Loss.SQUARES else chance.choice([1, 1, 2])
        self.region = chance.choice([Region.ANYWHERE, Region.ANYWHERE, Region.BALL, Region.PLANE, Region.ORTHANT])
        labels = numbers.permutation(np.resize([1.0, -1.0], N))
        self.inputs = {
            "Phi": numbers.normal(size=(N, D)),
            "y": labels if self.loss is Loss.MARGIN else numbers.normal(size=N),
            "C": chance.choice([0.1, 1.0, 10.0]),
        }
        if self.is_weighted:
            self.inputs["c"] = numbers.uniform(0.5, 2, N)
        if self.region is Region.PLANE:
            self.inputs["a"] = numbers.normal(size=D)
        constraints = self._constraint_lines(chance)
        shuffled = chance.sample(constraints, len(constraints))
        self.text = "\n".join([*self._declaration_lines(), self._objective_line(), "subject to", *shuffled])

    def _declaration_lines(self):
        lines = [
            "index i in 1..N",
            "feature phi(x_i) in R^d",
            "data y_i",
            "parameter C > 0",
            "variable w in R^d",
            "variable xi_i",
        ]
        if self.has_bias:
            lines.append("variable b")
        if self.is_weighted:
            lines.append("data c_i > 0")
        if self.loss is Loss.MARGIN:
            lines.append("assume y_i^2 = 1")
        if self.region is Region.PLANE:
            lines.append("data a in R^d")
        return lines

    def _objective_line(self):
        weight = "c_i " if self.is_weighted else ""
        cost = f"1/2 w'w + C sum_i {weight}xi_i^{self.power}"
        return f"maximize J = -({cost})" if self.is_maximised else f"minimize J = {cost}"

    def _constraint_lines(self, chance):
        """Write the inequalities m0, m1 and so on, each in a random direction, and then the equations."""
        output = "w' phi(x_i) + b" if self.has_bias else "w' phi(x_i)"
        lines = []
        for number, (larger, smaller) in enumerate(self._sides_of_inequalities(output)):
            relation = f"{larger} >= {smaller}" if chance.random() < 0.5 else f"{smaller} <= {larger}"
            index = "_i" if "_i" in relation else ""
            lines.append(f"m{number}{index}: {relation}")
        if self.loss is Loss.SQUARES:
            lines.append(f"q_i: xi_i = y_i - ({output})")
        if self.region is Region.PLANE:
            lines.append("p: a'w = 0")
        return lines

    def _sides_of_inequalities(self, output):
        """List the larger and the smaller side of each inequality."""
        sides = {
            Loss.MARGIN: [(f"y_i ({output})", "1 - xi_i")],
            Loss.TUBE: [("1/4 + xi_i", f"y_i - ({output})"), ("1/4 + xi_i", f"{output} - y_i")],
            Loss.FLOOR: [(f"{output} + xi_i", "y_i")],
            Loss.SQUARES: [(output, "-1/4")],
        }[self.loss]
        if self.power == 1:
            sides.append(("xi_i", "0"))
        if self.region is Region.BALL:
            sides.append(("1/4", "w'w"))
        if self.region is Region.ORTHANT:
            sides.append(("w", "0"))
        return sides

    def _outputs(self, z):
        bias = z[-1] if self.has_bias else 0.0
        return self.inputs["Phi"] @ z[WEIGHTS] + bias

    def cost(self, z):
        w, xi = z[WEIGHTS], z[ERRORS]
        return w @ w / 2 + self.inputs["C"] * np.sum(self.inputs.get("c", 1) * xi**self.power)

    def slacks(self, z):
        """Compute the slacks of the inequalities m0, m1 and so on."""
        w, xi = z[WEIGHTS], z[ERRORS]
        y = self.inputs["y"]
        f = self._outputs(z)
        slacks = {
            Loss.MARGIN: [y * f - 1 + xi],
            Loss.TUBE: [0.25 + xi - y + f, 0.25 + xi - f + y],
            Loss.FLOOR: [f + xi - y],
            Loss.SQUARES: [f + 0.25],
        }[self.loss]
        if self.power == 1:
            slacks.append(xi)
        if self.region is Region.BALL:
            slacks.append(np.array([0.25 - w @ w]))
        if self.region is Region.ORTHANT:
            slacks.append(w)
        return slacks

    def residuals(self, z):
        """Compute the residuals of the equations, by the names of their multipliers."""
        residuals = {}
        if self.loss is Loss.SQUARES:
            residuals["q"] = z[ERRORS] - self.inputs["y"] + self._outputs(z)
        if self.region is Region.PLANE:
            residuals["p"] = np.array([self.inputs["a"] @ z[WEIGHTS]])
        return residuals

    def lagrangian(self, z, solution):
        """Compute the Lagrangian at the solution's multipliers, with the sign in which it is minimised."""
        terms = [np.atleast_1d(solution[f"m{number}"]) @ slack for number, slack in enumerate(self.slacks(z))]
        sign = -1 if self.is_maximised else 1
        terms += [sign * np.atleast_1d(solution[name]) @ residual for name, residual in self.residuals(z).items()]
        return self.cost(z) - sum(terms)

    def solved_directly(self):
        """Find the optimal z by SciPy's SLSQP, from the functions alone."""
        start = np.zeros(D + N + 1)
        constraints = [{"type": "ineq", "fun": lambda z: np.concatenate(self.slacks(z))}]
        if self.residuals(start):
            constraints.append({"type": "eq", "fun": lambda z: np.concatenate(list(self.residuals(z).values()))})
        options = {"ftol": 1e-13, "maxiter": 500}
        z = minimize(self.cost, start, jac="3-point", constraints=constraints, options=options).x
        if self.loss is not Loss.SQUARES:
            # SLSQP may stop just outside the feasible set, at a cost below the least. A larger xi_i is inside.
            slacks_of_points = [slack for slack in self.slacks(z) if len(slack) == N]
            z[ERRORS] -= np.min([np.zeros(N), *slacks_of_points], axis=0)
        return z

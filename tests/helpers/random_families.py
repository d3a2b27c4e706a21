"""Seeded random problems with families; and any such problem as text with its members written out."""

import random
import re

import numpy as np


def written_out(text, count):
    """`v` and `u` pick members, `V` counts them, and a sum over them has its summand in square brackets."""

    def at(line, index, member):
        def name(found):
            stem, below = found.groups()
            if index not in below or not set(below) <= set("vuik"):
                return found[0]
            rest = below.replace(index, "")
            rest = rest.replace("i", "ipqr"[member]) if "N_v" in text else rest
            return f"{stem}{member}" + (f"_{rest}" if rest else "")

        line = re.sub(r"\b([A-Za-z][A-Za-z0-9]*)_([a-z]+)\b", name, line)
        return re.sub(r"(?<=index )i\b|(?<=sum_)i\b", "ipqr"[member], line) if "N_v" in text else line

    def expanded(line):
        while found := re.search(r"sum_([vu]) \[([^][]*)\]", line):
            terms = (at(found[2], found[1], member) for member in range(1, count + 1))
            line = f"{line[: found.start()]}({' + '.join(f'({term})' for term in terms)}){line[found.end() :]}"
        return re.sub(r"\bV\b", str(count), line)

    lines = [expanded(line) for line in text.replace(";", "\n").split("\n") if not line.startswith("index v")]
    members = range(1, count + 1)
    copies = (at(line, "v", n) if re.search(r"_i?vi?\b", line) else line for line in lines for n in members)
    return "\n".join(dict.fromkeys(copies))


class RandomFamily:
    """Least squares for each member, with or without a common weight, common errors, couplings, biases and labels."""

    def __init__(self, seed):
        chance, numbers = random.Random(seed), np.random.default_rng(seed)
        self.count = chance.randint(1, 3)
        self.kind = chance.choice(["views", "tasks", "outputs", "joint"])
        self.has_bias, self.has_weights = chance.random() < 0.6, chance.random() < 0.5
        self.has_common = self.kind in ("tasks", "outputs") and chance.random() < 0.5
        self.has_mean = self.kind in ("tasks", "outputs") and not self.has_common and chance.random() < 0.5
        self.couples_errors = self.kind in ("views", "outputs") and chance.random() < 0.5
        self.has_labels = self.kind != "joint" and chance.random() < 0.4
        points = [4 + n * (self.kind == "tasks") for n in range(self.count)]
        widths = [2 + n * (self.kind in ("views", "joint")) for n in range(self.count)]
        self.features = [numbers.normal(size=shape) for shape in zip(points, widths, strict=True)]
        self.features = self.features[:1] * self.count if self.kind == "outputs" else self.features
        self.targets = [numbers.choice([-1.0, 1.0], n) if self.has_labels else numbers.normal(size=n) for n in points]
        self.gamma, self.rho = numbers.uniform(1, 2), numbers.uniform(0.1, 0.9)
        self.eta = (
            numbers.uniform(0.5, 2, self.count) if self.has_weights and not self.has_mean else np.ones(self.count)
        )

    @property
    def text(self):
        feature = {"tasks": "phi(x_vi)", "outputs": "phi(x_i)"}.get(self.kind, "phi_v(x_i)")
        space, own = "R^(d_v)" if self.kind in ("views", "joint") else "R^d", "" if self.kind == "joint" else "v"
        bias = "b" + "_v" * bool(own)
        lines = ["index v, u in 1..V", f"index i in 1..{'N_v' if self.kind == 'tasks' else 'N'}"]
        lines += [f"feature {feature} in {space}", f"data y_{own}i", "parameter gamma, rho, eta_v > 0"]
        lines += [f"assume y_{own}i^2 = 1"] * self.has_labels + [f"variable {bias}"] * self.has_bias
        lines += [f"variable w_v{', c' * self.has_common} in {space}", f"variable e_{own}i"]
        terms = [f"sum_v {'' if self.has_mean else 'eta_v'} w_v'w_v", f"gamma sum_{own}i e_{own}i^2"]
        terms += ["rho c'c"] * self.has_common + ["rho sum_v ||w_v - sum_u w_u/V||^2"] * self.has_mean
        terms += ["rho sum_v sum_{u != v} e_u'e_v"] * self.couples_errors
        output = f"{'' if own else 'sum_v'} (w_v{' + c' * self.has_common})' {feature}{f' + {bias}' * self.has_bias}"
        constraint = f"y_vi ({output}) + e_vi = 1" if self.has_labels else f"{output} + e_{own}i = y_{own}i"
        at_new = re.sub(r"\(x_\w+\)", "(x)", output)
        objective = f"stationary J = ({' + '.join(terms)})/2"
        return "\n".join([*lines, objective, "subject to", constraint, f"model f{'_v' * bool(own)}(x) = {at_new}"])

    @property
    def inputs(self):
        features = self.features[0] if self.kind == "outputs" else self.features
        targets = self.targets[0] if self.kind == "joint" else self.targets
        return {"Phi": features, "y": targets, "gamma": self.gamma, "rho": self.rho, "eta": self.eta}

    def _outputs(self, vector):
        """The weights of all members come first, then a common one, and then the biases."""
        *weights, common, biases = np.split(vector, np.cumsum([*(own.shape[1] for own in self.features), 2]))
        shared, biases = common if self.has_common else 0, biases * self.has_bias
        outputs = [own @ (w + shared) for own, w in zip(self.features, weights, strict=True)]
        outputs = [sum(outputs)] if self.kind == "joint" else outputs
        return weights, common, [own + b for own, b in zip(outputs, biases, strict=False)]

    def _objective(self, vector):
        weights, common, outputs = self._outputs(vector)
        errors = [1 - y * f if self.has_labels else y - f for y, f in zip(self.targets, outputs, strict=False)]
        value = (
            self.eta @ [w @ w for w in weights] + self.gamma * sum(e @ e for e in errors) + self.rho * common @ common
        )
        if self.has_mean:
            value += self.rho * np.sum((weights - np.mean(weights, axis=0)) ** 2)
        if self.couples_errors:
            value += self.rho * (sum(errors) @ sum(errors) - sum(e @ e for e in errors))
        return value / 2

    def solved(self):
        """The weights, and the model at the training points, from the values of the objective alone."""
        units = np.eye(sum(own.shape[1] for own in self.features) + 2 + self.count)
        start = self._objective(0 * units[0])
        ahead, behind = (np.array([self._objective(sign * u) for u in units]) for sign in (1, -1))
        hessian = np.array([[self._objective(u + v) for v in units] for u in units]) - ahead - ahead[:, None] + start
        weights, _, outputs = self._outputs(np.linalg.lstsq(hessian, (behind - ahead) / 2, rcond=1e-11)[0])
        return weights, outputs

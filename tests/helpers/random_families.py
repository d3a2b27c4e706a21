"""Seeded random problems with families; and any such problem as text with its members written out."""

import random
import re
from enum import StrEnum

import numpy as np

from tests.helpers.quadratics import derivatives_at_zero

# Where members differ in their numbers of points, this is the index of the points of each.
_POINT_INDEX_OF_MEMBER = {1: "p", 2: "q", 3: "r"}
# The number of features, unless the members differ in it.
_WIDTH = 2


def written_out(text, count):
    """Rewrite a problem with families as one with `count` numbered members, so that `w_v` becomes `w1`, `w2` and so on.

    In the text, `v` and `u` must pick members, `V` must count them, and a sum over them must have its summand in
    square brackets.
    """
    has_separate_points = "N_v" in text
    lines = []
    for line in text.replace(";", "\n").split("\n"):
        if line.startswith("index v"):
            continue
        without_sums = _with_sums_written_out(line, count, has_separate_points)
        if re.search(r"_i?vi?\b", without_sums):
            lines += [_at_member(without_sums, "v", member, has_separate_points) for member in range(1, count + 1)]
        else:
            lines.append(without_sums)
    return "\n".join(dict.fromkeys(lines))


def _with_sums_written_out(line, count, has_separate_points):
    while innermost_sum := re.search(r"sum_([vu]) \[([^][]*)\]", line):
        index, summand = innermost_sum.groups()
        terms = [_at_member(summand, index, member, has_separate_points) for member in range(1, count + 1)]
        total = " + ".join(f"({term})" for term in terms)
        line = f"{line[: innermost_sum.start()]}({total}){line[innermost_sum.end() :]}"
    return re.sub(r"\bV\b", str(count), line)


def _at_member(line, index, member, has_separate_points):
    """Turn each name that has the index as a subscript into the name of this member."""
    point_index = _POINT_INDEX_OF_MEMBER[member] if has_separate_points else "i"

    def numbered_name(name):
        stem, subscripts = name.groups()
        if index not in subscripts or not set(subscripts) <= set("vuik"):
            return name[0]
        subscripts_left = subscripts.replace(index, "").replace("i", point_index)
        return f"{stem}{member}_{subscripts_left}" if subscripts_left else f"{stem}{member}"

    line = re.sub(r"\b([A-Za-z][A-Za-z0-9]*)_([a-z]+)\b", numbered_name, line)
    return re.sub(r"(?<=index )i\b|(?<=sum_)i\b", point_index, line)


class FamilyKind(StrEnum):
    """What the members of a random family are."""

    # Each has a feature map and targets for the same points.
    VIEWS = "views"
    # Each has points and targets, with the same feature map.
    TASKS = "tasks"
    # Each has targets for the same features.
    OUTPUTS = "outputs"
    # Each has a feature map, and their outputs are added to fit one target.
    JOINT = "joint"


class RandomFamily:
    """Least squares for each member, with or without a common weight, coupled errors, biases and labels."""

    def __init__(self, seed):
        chance = random.Random(seed)
        self.count = chance.randint(1, 3)
        self.kind = chance.choice(list(FamilyKind))
        self._is_joint = self.kind is FamilyKind.JOINT
        self._shares_feature_map = self.kind in (FamilyKind.TASKS, FamilyKind.OUTPUTS)
        self.has_bias = chance.random() < 0.6
        self.has_weights = chance.random() < 0.5
        self.has_common = self._shares_feature_map and chance.random() < 0.5
        self.has_mean = self._shares_feature_map and not self.has_common and chance.random() < 0.5
        self.couples_errors = self.kind in (FamilyKind.VIEWS, FamilyKind.OUTPUTS) and chance.random() < 0.5
        self.has_labels = not self._is_joint and chance.random() < 0.4
        self._draw_inputs(np.random.default_rng(seed))

    def _draw_inputs(self, numbers):
        members = range(self.count)
        point_counts = [4 + member if self.kind is FamilyKind.TASKS else 4 for member in members]
        widths = [_WIDTH if self._shares_feature_map else _WIDTH + member for member in members]
        self.features = [numbers.normal(size=shape) for shape in zip(point_counts, widths, strict=True)]
        if self.kind is FamilyKind.OUTPUTS:
            self.features = [self.features[0]] * self.count
        if self.has_labels:
            self.targets = [numbers.choice([-1.0, 1.0], point_count) for point_count in point_counts]
        else:
            self.targets = [numbers.normal(size=point_count) for point_count in point_counts]
        self.gamma = numbers.uniform(1, 2)
        self.rho = numbers.uniform(0.1, 0.9)
        if self.has_weights and not self.has_mean:
            self.eta = numbers.uniform(0.5, 2, self.count)
        else:
            self.eta = np.ones(self.count)

    @property
    def text(self):
        output = self._output_text()
        if self.has_labels:
            constraint = f"y_vi ({output}) + e_vi = 1"
        else:
            constraint = f"{output} + e_{self._target_subscripts} = y_{self._target_subscripts}"
        model_name = "f" if self._is_joint else "f_v"
        output_at_new_point = re.sub(r"\(x_\w+\)", "(x)", output)
        model = f"model {model_name}(x) = {output_at_new_point}"
        return "\n".join([*self._declaration_lines(), self._objective_line(), "subject to", constraint, model])

    @property
    def _target_subscripts(self):
        return "i" if self._is_joint else "vi"

    @property
    def _bias_name(self):
        return "b" if self._is_joint else "b_v"

    @property
    def _feature_text(self):
        return {FamilyKind.TASKS: "phi(x_vi)", FamilyKind.OUTPUTS: "phi(x_i)"}.get(self.kind, "phi_v(x_i)")

    def _declaration_lines(self):
        space = "R^d" if self._shares_feature_map else "R^(d_v)"
        point_count = "N_v" if self.kind is FamilyKind.TASKS else "N"
        lines = [
            "index v, u in 1..V",
            f"index i in 1..{point_count}",
            f"feature {self._feature_text} in {space}",
            f"data y_{self._target_subscripts}",
            "parameter gamma, rho, eta_v > 0",
        ]
        if self.has_labels:
            lines.append(f"assume y_{self._target_subscripts}^2 = 1")
        if self.has_bias:
            lines.append(f"variable {self._bias_name}")
        weights = "w_v, c" if self.has_common else "w_v"
        return [*lines, f"variable {weights} in {space}", f"variable e_{self._target_subscripts}"]

    def _objective_line(self):
        weight = "" if self.has_mean else "eta_v"
        subscripts = self._target_subscripts
        terms = [f"sum_v {weight} w_v'w_v", f"gamma sum_{subscripts} e_{subscripts}^2"]
        if self.has_common:
            terms.append("rho c'c")
        if self.has_mean:
            terms.append("rho sum_v ||w_v - sum_u w_u/V||^2")
        if self.couples_errors:
            terms.append("rho sum_v sum_{u != v} e_u'e_v")
        return f"stationary J = ({' + '.join(terms)})/2"

    def _output_text(self):
        summation = "sum_v" if self._is_joint else ""
        weight = "w_v + c" if self.has_common else "w_v"
        output = f"{summation} ({weight})' {self._feature_text}"
        return f"{output} + {self._bias_name}" if self.has_bias else output

    @property
    def inputs(self):
        features = self.features[0] if self.kind is FamilyKind.OUTPUTS else self.features
        targets = self.targets[0] if self._is_joint else self.targets
        return {"Phi": features, "y": targets, "gamma": self.gamma, "rho": self.rho, "eta": self.eta}

    def _weights_and_outputs(self, unknowns):
        """Return the members' weights, the common weight and the outputs at a vector of all unknowns.

        The vector holds the weights of all members, then a common one, and then a bias for each member. It has all
        three even where the problem does not use them.
        """
        widths = [features.shape[1] for features in self.features]
        *weights, common, biases = np.split(unknowns, np.cumsum([*widths, _WIDTH]))
        added_weight = common if self.has_common else 0
        outputs = [features @ (w + added_weight) for features, w in zip(self.features, weights, strict=True)]
        if self._is_joint:
            outputs = [sum(outputs)]
        if self.has_bias:
            outputs = [output + bias for output, bias in zip(outputs, biases, strict=False)]
        return weights, common, outputs

    def _objective(self, unknowns):
        weights, common, outputs = self._weights_and_outputs(unknowns)
        errors = [1 - y * f if self.has_labels else y - f for y, f in zip(self.targets, outputs, strict=False)]
        squared_errors = sum(e @ e for e in errors)
        value = self.eta @ [w @ w for w in weights] + self.gamma * squared_errors + self.rho * common @ common
        if self.has_mean:
            value += self.rho * np.sum((weights - np.mean(weights, axis=0)) ** 2)
        if self.couples_errors:
            value += self.rho * (sum(errors) @ sum(errors) - squared_errors)
        return value / 2

    def solved(self):
        """Find the weights, and the model at the training points, from the values of the objective alone."""
        unknown_count = sum(features.shape[1] for features in self.features) + _WIDTH + self.count
        hessian, gradient = derivatives_at_zero(self._objective, unknown_count)
        solution = np.linalg.lstsq(hessian, -gradient, rcond=1e-11)[0]
        weights, _, outputs = self._weights_and_outputs(solution)
        return weights, outputs

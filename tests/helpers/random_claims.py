"""Random claims: a formula, and the same with one part rewritten by a law or by a mistake."""

import random
from collections import Counter
from contextlib import suppress

import numpy as np

import symsvd
from symsvd._syntax.tree import Add, Call, Name, Product, Quotient, Sum, Transpose, mapped, walk
from tests.helpers.random_formulas import (
    DECLARATIONS,
    KINDS,
    PLAIN,
    TWO,
    call,
    formula_tokens,
    negated,
    plus,
    random_formula,
    random_values,
    square,
    times,
    value,
)

# For a name or a function, another that can be written in its place by mistake.
_MISTAKEN_FOR = {
    "A": "B",
    "B": "A",
    "a": "b",
    "b": "a",
    "s": "alpha",
    "alpha": "s",
    "sin": "cos",
    "row": "col",
    "relu": "elu",
}
_RANDOM_POINTS = 40
_SINGULAR_POINTS_FOR_EACH_MATRIX = 6
# Two sides with a larger relative gap differ.
_TOLERANCE = 1e-6
# Rounding may make the sides of a true claim differ at this many points.
_MOST_ACCIDENTS = 3
# A larger value probably comes from inverting a singular matrix.
_LARGEST_TRUSTED_VALUE = 1e6


def rewritings(node):
    """Yield trees that may stand in the place of a node. Most are equal to it by a law, and the others are mistakes."""
    match node:
        case Add((first, (sign, second))):
            yield Add(((sign, second), first))
            yield Add((first, (-sign, second)))
        case Product((factor, Add(terms))):
            yield Add(tuple((sign, times(factor, term)) for sign, term in terms))
        case Product((first, second)):
            yield Transpose(times(Transpose(second), Transpose(first)))
        case Sum(index, Add(terms)):
            yield Add(tuple((sign, Sum(index, term)) for sign, term in terms))
        case Name(name, ()) if name in _MISTAKEN_FOR:
            yield Name(_MISTAKEN_FOR[name])
        case Call("norm", (argument,)):
            yield call("norm", negated(argument))
            yield call("norm", Transpose(argument))
            for scale in (Name("g"), Name("s")):
                yield Quotient(call("norm", times(scale, argument)), scale)
        case Call("tr" | "inv" | "pinv" as name, (argument,)):
            yield Transpose(call(name, Transpose(argument)))
            yield call(name, Transpose(argument))
            yield call(name, times(TWO, argument))
        case Call("sin" | "tanh" | "cos" as name, (argument,)):
            yield negated(call(name, negated(argument)))
            yield call(name, negated(argument))
        case Call("relu", (argument,)):
            yield plus(argument, call("relu", negated(argument)))
            yield call("relu", node)
            yield Quotient(call("relu", times(TWO, argument)), TWO)
        case Call("sqrt", (argument,)):
            yield Quotient(argument, node)
            yield call("sqrt", square(node))
        case Call("normalize", (argument,)):
            yield call("normalize", times(Name("g"), argument))
            yield negated(call("normalize", negated(argument)))
        case Call(name, arguments) if name in _MISTAKEN_FOR:
            yield Call(_MISTAKEN_FOR[name], arguments)


def claim(chance):
    """Draw the two sides of a claim."""
    while True:
        left = random_formula(chance, chance.choice(KINDS), depth=chance.choice((2, 2, 3)))
        changes = [(old, new) for old in walk(left) for new in rewritings(old)]
        if changes:
            return left, _replaced(left, *chance.choice(changes))


def _replaced(node, old, new):
    return new if node is old else mapped(node, lambda child: _replaced(child, old, new))


def is_true(left, right):
    """Decide a claim by NumPy at random points. Return None if rounding hides the answer, or a side does not exist."""
    generator = np.random.default_rng(0)
    gaps = [_gap_and_size(left, right, random_values(generator))[0] for _ in range(_RANDOM_POINTS)]
    large_gaps = [gap for gap in gaps if gap > _TOLERANCE]
    if len(large_gaps) > _MOST_ACCIDENTS or _differ_at_singular_matrices(left, right):
        return False
    return True if all(gap <= _TOLERANCE for gap in gaps) else None


def _differ_at_singular_matrices(left, right):
    """Test a claim with `pinv` where A or B has a row of zeros. At a random matrix, A pinv(A) is just the identity."""
    nodes = [*walk(left), *walk(right)]
    if not any(isinstance(node, Call) and node.function == "pinv" for node in nodes):
        return False
    generator = np.random.default_rng(0)
    failures = 0
    for name in ["A", "B"] * _SINGULAR_POINTS_FOR_EACH_MATRIX:
        values = random_values(generator)
        values[name][generator.integers(len(values[name]))] = 0
        with suppress(np.linalg.LinAlgError):
            gap, size = _gap_and_size(left, right, values)
            if gap > _TOLERANCE and size < _LARGEST_TRUSTED_VALUE:
                failures += 1
    return failures > _MOST_ACCIDENTS


def _gap_and_size(left, right, values):
    """Compute the largest relative difference of the sides, and the largest entry of the left side."""
    with np.errstate(all="ignore"):
        left_value = value(left, values)
        right_value = value(right, values)
        size = np.abs(left_value).max()
        return np.abs(left_value - right_value).max() / (1 + size), size


def outcomes(seeds):
    """Yield for each seed the text of its claim, whether NumPy finds that true, and symsvd's verdict."""
    derivation = symsvd.parse(DECLARATIONS).derive()
    for seed in seeds:
        sides = claim(random.Random(seed))
        stated = " = ".join(" ".join(formula_tokens(side, PLAIN)) for side in sides)
        try:
            verdict = derivation.check(stated).verdict
        except symsvd.ProblemError:
            yield stated, None, "refused"
        else:
            yield stated, is_true(*sides), verdict


if __name__ == "__main__":
    counts = Counter()
    for stated, truth, verdict in outcomes(range(1000)):
        counts[verdict, truth] += 1
        if (verdict, truth) not in (("proved", True), ("refuted", False)):
            print(verdict, truth, stated, flush=True)
    print(counts)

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
    formula,
    minus,
    plus,
    random_values,
    square,
    times,
    value,
    written,
)

_OTHER = {"A": "B", "B": "A", "a": "b", "b": "a", "s": "alpha", "alpha": "s", "sin": "cos", "row": "col", "relu": "elu"}


def rewritings(node):
    """Most are laws. The others hold by accident at most."""
    match node:
        case Add((first, second)):
            yield from (Add((second, first)), Add((first, (-second[0], second[1]))))
        case Product((factor, Add(terms))):
            yield Add(tuple((sign, times(factor, term)) for sign, term in terms))
        case Product((first, second)):
            yield Transpose(times(Transpose(second), Transpose(first)))
        case Sum(index, Add(terms)):
            yield Add(tuple((sign, Sum(index, term)) for sign, term in terms))
        case Name(name, ()) if name in _OTHER:
            yield Name(_OTHER[name])
        case Call("norm", (a,)):
            yield from (call("norm", minus(a)), call("norm", Transpose(a)))
            yield from (Quotient(call("norm", times(scale, a)), scale) for scale in (Name("g"), Name("s")))
        case Call("tr" | "inv" | "pinv" as name, (a,)):
            yield from (Transpose(call(name, Transpose(a))), call(name, Transpose(a)), call(name, times(TWO, a)))
        case Call("sin" | "tanh" | "cos" as name, (a,)):
            yield from (minus(call(name, minus(a))), call(name, minus(a)))
        case Call("relu", (a,)):
            yield from (plus(a, call("relu", minus(a))), call("relu", node), Quotient(call("relu", times(TWO, a)), TWO))
        case Call("sqrt", (a,)):
            yield from (Quotient(a, node), call("sqrt", square(node)))
        case Call("normalize", (a,)):
            yield from (call("normalize", times(Name("g"), a)), minus(call("normalize", minus(a))))
        case Call(name, arguments) if name in _OTHER:
            yield Call(_OTHER[name], arguments)


def claim(chance):
    while True:
        left = formula(chance, chance.choice(KINDS), chance.choice((2, 2, 3)))
        if options := [(old, new) for old in walk(left) for new in rewritings(old)]:
            return left, _replaced(left, *chance.choice(options))


def _replaced(node, old, new):
    return new if node is old else mapped(node, lambda child: _replaced(child, old, new))


def is_true(left, right):
    """By NumPy at random points; None where rounding hides the answer, or a side does not exist."""
    generator = np.random.default_rng(0)
    gaps = [_gap_and_size(left, right, random_values(generator))[0] for _ in range(40)]
    broken = sum(gap > 1e-6 for gap in gaps)
    if broken > 3 or _differ_at_singular_matrices(left, right):
        return False
    return True if all(gap <= 1e-6 for gap in gaps) else None


def _differ_at_singular_matrices(left, right):
    """Random matrices are invertible, and there A pinv(A) is the identity."""
    generator, broken = np.random.default_rng(0), 0
    if not any(isinstance(own, Call) and own.function == "pinv" for side in (left, right) for own in walk(side)):
        return False
    for name in "AB" * 6:
        values = random_values(generator)
        values[name][generator.integers(len(values[name]))] = 0
        with suppress(np.linalg.LinAlgError):
            gap, size = _gap_and_size(left, right, values)
            broken += gap > 1e-6 and size < 1e6
    return broken > 3


def _gap_and_size(left, right, values):
    with np.errstate(all="ignore"):
        first, second = value(left, values), value(right, values)
        size = np.abs(first).max()
        return np.abs(first - second).max() / (1 + size), size


def outcomes(seeds):
    """For each seed: the claim, whether it is true, and its verdict."""
    d = symsvd.parse(DECLARATIONS).derive()
    for seed in seeds:
        sides = claim(random.Random(seed))
        stated = " = ".join(" ".join(written(side, PLAIN)) for side in sides)
        try:
            verdict = d.check(stated).verdict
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

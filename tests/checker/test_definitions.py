"""The checker knows what an inverse, a pseudoinverse, a root and a norm are."""

import json

import pytest

from symsvd._checker import json_reader
from symsvd._checker.algebra import Poly, identity, number, product, scalars
from symsvd._checker.certificate import Rejected, check
from symsvd._checker.definitions import defined_letter
from symsvd._checker.facts import Fact, definition_facts
from symsvd._checker.letters import Definition, Kind, letter
from symsvd._checker.signs import Signs
from symsvd._checker.spaces import Space
from tests.helpers.derivations import derive

N = Space.named("n")
X, A, U, S = letter("X", N, N), letter("A", N, N), letter("u", N), letter("s")
x, a, u, s = map(product, (X, A, U, S))


def applied(function, argument, form=None):
    return product(defined_letter(function + "#1", Definition(function, (argument,)), form))


def over(scalar):
    return scalars((((*scalar.letters(),), -1),))


INVERSE_OF_X, LENGTH_OF_U, ROOT_OF_S = applied("inv", x), applied("norm", u), applied("sqrt", s * s + number(1))


@pytest.mark.parametrize(
    ("scalar", "variable", "slope"),
    [
        ((INVERSE_OF_X * a).trace(), X, -(INVERSE_OF_X * a * INVERSE_OF_X).T),
        (LENGTH_OF_U, U, over(LENGTH_OF_U) * u),
        (ROOT_OF_S, S, over(ROOT_OF_S) * s),
    ],
)
def test_it_differentiates_through_a_definition(scalar, variable, slope):
    zero = Poly(*variable.shape)
    check(Fact("", slope, zero, gradient=(scalar, variable)), Signs())
    for wrong in (zero, slope.scaled(2)):
        with pytest.raises(Rejected, match="not the gradient"):
            check(Fact("", wrong, zero, gradient=(scalar, variable)), Signs())


@pytest.mark.parametrize("inner", [applied("pinv", x), applied("exp", x, ((N, N), Kind.GENERAL))])
def test_it_refuses_a_function_that_it_cannot_differentiate(inner):
    with pytest.raises(Rejected, match="cannot differentiate"):
        check(Fact("", Poly(N, N), Poly(N, N), gradient=(applied("inv", inner).trace(), X)), Signs())


def test_it_makes_the_equations_itself():
    [inverse] = INVERSE_OF_X.letters()
    theorem = check(definition_facts(inverse)[0], Signs())
    assert (theorem.hypotheses, theorem.conditions) == ((), (x,))
    assert check(definition_facts(inverse)[0], Signs(inverses=frozenset([inverse]))).conditions == ()
    with pytest.raises(Rejected, match="no equation of"):
        check(Fact("", a * INVERSE_OF_X, identity(N), defines=inverse), Signs())


def test_letters_of_one_name_differ_if_their_definitions_do():
    assert applied("inv", x) == INVERSE_OF_X != applied("inv", a)


def test_verify_shows_functions_and_what_they_assume(run, tmp_path):
    claims = "prove inv(A B) = inv(B) inv(A); prove pinv(pinv(A)) = A; prove sqrt(s)^2 = s"
    claims += "; prove norm(A)^3 = norm(A) tr(A'A)"
    (tmp_path / "c.json").write_text(derive("data A, B in R^(n x n); parameter s;" + claims).certificates())
    status, out, _ = run("verify", "c.json")
    assert (status, "#" in out, "unchecked" in out) == (0, False, False)
    for part in ("inv(A B) = inv(B) inv(A)", "A B is invertible", "pinv(pinv(A)) = A", "s > 0", "norm(A)^3 = "):
        assert part in out


def test_a_saved_definition_cannot_be_swapped_or_misdeclared():
    d = derive("data A, B in R^(n x n); prove A inv(A) B = B")
    [certificate] = json.loads(d.certificates())["certificates"]
    [(name, definition)] = certificate["definitions"].items()
    certificate["letters"][name][2] = "diagonal"
    assert not json_reader.check_saved(certificate).claim.left.is_diagonal
    definition["arguments"][0]["monomials"][0][2] = ["A'"]
    with pytest.raises(Rejected, match="no equation of"):
        json_reader.check_saved(certificate)


def test_an_inverse_that_is_not_granted_is_a_condition():
    [certificate] = json.loads(derive("data A in R^(n x n); prove A inv(A) = eye(n)").certificates())["certificates"]
    assert not json_reader.check_saved(certificate).is_conditional
    assert json_reader.check_saved(certificate | {"inverses": []}).is_conditional

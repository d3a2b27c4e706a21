"""A problem that is built from trees, with no text, is the problem that its file gives."""

from fractions import Fraction

import pytest

from symsvd import ProblemError
from symsvd._checker.spaces import ONE, Space
from symsvd._derive.passes import derive_record
from symsvd._errors import Source
from symsvd._model.builder.builder import ProblemBuilder, with_families_as_needed
from symsvd._model.problem import Aim
from symsvd._model.symbols import Role
from symsvd._reader.problem_file import read_problem
from symsvd._syntax import tree
from symsvd._syntax.tree import Call, Name, Product, Relation, Sense, Transpose

RIDGE = """
index i = 1..N
feature phi(x_i) in R^d
data y_i
parameter gamma > 0
variable w in R^d
variable e_i
minimize J = w' w + gamma sum_i e_i^2
subject to alpha_i: y_i = w' phi(x_i) + e_i
"""
W, GAMMA = Name("w"), Name("gamma")
POINT, TARGET, ERROR = (Name(name, ("i",)) for name in "xye")


def ridge_declarations(families=frozenset()):
    builder = ProblemBuilder(Source("<trees>", ""), families)
    builder.index(Name("i"), Space.named("N"))
    builder.abstract_feature(Name("phi"), POINT, Space.named("d"))
    builder.value(Role.DATA, TARGET)
    builder.value(Role.PARAMETER, GAMMA, sign=Relation(GAMMA, tree.ZERO, Sense.GREATER))
    builder.value(Role.VARIABLE, W, (Space.named("d"), ONE))
    builder.value(Role.VARIABLE, ERROR)
    return builder


def ridge_from_trees(families):
    builder = ridge_declarations(families)
    errors = Product((GAMMA, tree.summed(("i",), tree.Power(ERROR, Fraction(2)))))
    builder.objective(Aim.MINIMIZE, tree.plus([(1, Product((Transpose(W), W))), (1, errors)]))
    fit = tree.plus([(1, Product((Transpose(W), Call("phi", (POINT,))))), (1, ERROR)])
    builder.constraint([Relation(TARGET, fit)], Name("alpha", ("i",)))
    return builder.build()


def test_trees_give_the_problem_and_the_conditions_of_the_file():
    built, read = with_families_as_needed(ridge_from_trees), read_problem("ridge", RIDGE)
    assert (built.objective, built.constraints, built.assumptions) == (
        read.objective,
        read.constraints,
        read.assumptions,
    )
    assert dict(built.scope.sizes) == dict(read.scope.sizes)
    built_kkt, read_kkt = (derive_record(problem).stationarity.kkt for problem in (built, read))
    assert len(built_kkt) == 3
    assert [kkt.fact.poly for kkt in built_kkt.values()] == [kkt.fact.poly for kkt in read_kkt.values()]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        (lambda builder: builder.value(Role.DATA, W), "w is already declared"),
        (lambda builder: builder.index(Name("j"), Space.named("w")), "w cannot be a size"),
        (lambda builder: builder.let(Name("u"), ERROR), "the index i is free on the right"),
        (lambda builder: builder.objective(Aim.MINIMIZE, W), "the objective must be a scalar"),
        (lambda builder: builder.assume([Relation(W, tree.ZERO)]), "an assumption is made of known values"),
    ],
)
def test_the_builder_refuses_what_a_file_may_not_say(statement, cause):
    with pytest.raises(ProblemError, match=cause):
        statement(ridge_declarations())

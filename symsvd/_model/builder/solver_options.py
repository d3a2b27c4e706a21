"""What only a solver reads: the defaults of its inputs, and the model that gives clusters."""

from __future__ import annotations

from symsvd._errors import ProblemError, Span
from symsvd._model import polynomials as polys
from symsvd._model.builder.declarations import check_known
from symsvd._model.builder.draft import Draft
from symsvd._model.indices import Indices
from symsvd._model.lowering import Lowering
from symsvd._model.problem import Clustering, Default, Model
from symsvd._model.resolve import refuse_partial_sums
from symsvd._model.symbols import Role, Symbol
from symsvd._syntax.printer import text
from symsvd._syntax.tree import Call, Name, Node, Relation, free_indices

DEFAULT_HINT = "a default is for data or a parameter that is declared above"


def add_default(draft: Draft, name: Name, formula: Node, span: Span) -> None:
    """Give an input the value that a solver takes when it is not passed."""
    scope = draft.scope
    symbol = scope.symbols.get(name.name)
    if symbol is None or symbol.letter is None or symbol.role not in (Role.DATA, Role.PARAMETER):
        raise ProblemError(DEFAULT_HINT, name.span)
    with_defaults = [default.letter for default in draft.defaults]
    if symbol.letter in with_defaults:
        raise ProblemError(f"{name.name} has a default already", span)

    refuse_partial_sums(formula, name.indices)
    value = Lowering(scope).lower(formula)
    check_known(scope, value, formula, "a default")
    if scope.families and (value.letters() or symbol.members or not symbol.letter.is_scalar):
        raise ProblemError("with families, a default is a number, for a scalar that all members share", span)
    stack = Indices(scope).stacked(value, name.indices, exactly=False)
    if stack is None or stack.shape != symbol.stack.shape or not set(free_indices(formula)) <= set(name.indices):
        raise ProblemError(f"this does not have the indices and the shape of {text(name)}", formula.span)
    if circular := polys.dependencies_among([symbol.letter, *with_defaults], value.letters()):
        raise ProblemError(f"a default is made of values that have none, and {min(circular).name} has", formula.span)
    draft.defaults.append(Default(symbol.letter, stack, Relation(name, formula)))


def add_clustering(draft: Draft, model_name: Name, span: Span) -> None:
    """Cluster by a model. The codes come from the training points, so a variable must hold its values there."""
    model = next((model for model in draft.models if model.name == model_name.name), None)
    if model is None or model.indices or draft.clustering:
        raise ProblemError("a problem is clustered once, by one model that is declared above", model_name.span)
    for variable in draft.scope.with_role(Role.VARIABLE):
        if _holds_scores(draft, variable, model):
            draft.clustering = Clustering(model.name, variable.name)
            return
    raise ProblemError(f"clusters need a constraint that names the scores, as e_i = {model.name}(x_i)", span)


def _holds_scores(draft: Draft, variable: Symbol, model: Model) -> bool:
    """Tell whether a constraint sets the variable to the model's value at each training point."""
    points = [draft.scope.symbols.get(name) for name in model.parameters]
    if len(variable.indices) != 1 or not all(point and point.indices == variable.indices for point in points):
        return False
    lowering = Lowering(draft.scope)
    entry = lowering.lower(variable.entry)
    score = lowering.lower(Call(model.name, tuple(Name(name, variable.indices) for name in model.parameters)))
    relations = [constraint.relation for constraint in draft.constraints]
    relations += [constraint.relation for constraint in draft.unlabelled]
    sides = ({lowered.left, lowered.right} for lowered in map(lowering.relation, relations))
    return entry.is_scalar and {entry, score} in sides

"""The statements that only a solver reads: `default` and `cluster by`."""

from __future__ import annotations

from symsvd._errors import ProblemError
from symsvd._model import polynomials as polys
from symsvd._model.indices import Indices
from symsvd._model.problem import Clustering, Default
from symsvd._model.resolve import refuse_partial_sums
from symsvd._model.symbols import Role
from symsvd._reader.declarations import Declarations
from symsvd._syntax.printer import text
from symsvd._syntax.raw import ClusterLine, DefinitionLine
from symsvd._syntax.tree import Call, Name, Relation, free_indices


class SolverStatements(Declarations):
    def default(self, line: DefinitionLine) -> None:
        name, body = Name(*self.scope.split(self.spelled(line.head.name))), self.resolver.expression(line.body)
        symbol = self.scope.symbols.get(name.name)
        if line.head.arguments or not (symbol and symbol.letter and symbol.role in (Role.DATA, Role.PARAMETER)):
            raise ProblemError("a default is for data or a parameter that is declared above", line.head.span)
        if any(own.letter == symbol.letter for own in self.draft.defaults):
            raise ProblemError(f"{name.name} has a default already", line.span)
        refuse_partial_sums(body, name.indices)
        value = self.lowering.lower(body)
        self.check_known(value, body, "a default")
        if self.scope.families and (value.letters() or symbol.members or not symbol.letter.is_scalar):
            raise ProblemError("with families, a default is a number, for a scalar that all members share", line.span)
        stack = Indices(self.scope).stacked(value, name.indices, exactly=False)
        if stack is None or stack.shape != symbol.stack.shape or not set(free_indices(body)) <= set(name.indices):
            raise ProblemError(f"this does not have the indices and the shape of {text(name)}", body.span)
        if waiting := polys.reached([symbol.letter, *(own.letter for own in self.draft.defaults)], value.letters()):
            raise ProblemError(f"a default is made of values that have none, and {min(waiting).name} has", body.span)
        self.draft.defaults.append(Default(symbol.letter, stack, Relation(name, body)))

    def cluster(self, line: ClusterLine) -> None:
        """The codes come from the training points, so a variable must hold the model's values there."""
        model = next((own for own in self.draft.models if own.name == self.spelled(line.model)), None)
        if model is None or model.indices or self.draft.clustering:
            raise ProblemError("a problem is clustered once, by one model that is declared above", line.model.span)
        symbols = [self.scope.symbols.get(own) for own in model.parameters]
        for variable in self.scope.with_role(Role.VARIABLE):
            if len(variable.indices) == 1 and all(own and own.indices == variable.indices for own in symbols):
                value = Call(model.name, tuple(Name(own, variable.indices) for own in model.parameters))
                left, right = self.lowering.lower(variable.entry), self.lowering.lower(value)
                sides = ({own.left, own.right} for own in map(self.lowering.relation, self._equations()))
                if left.is_scalar and {left, right} in sides:
                    self.draft.clustering = Clustering(model.name, variable.name)
                    return
        raise ProblemError(f"clusters need a constraint that names the scores, as e_i = {model.name}(x_i)", line.span)

    def _equations(self) -> list[Relation]:
        return [own.relation for own in self.draft.constraints] + [own.relation for own in self.draft.unlabelled]

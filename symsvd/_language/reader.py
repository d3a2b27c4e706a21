"""Reads a whole problem, statement by statement, and reports all its faults together."""

from __future__ import annotations

import re
from dataclasses import replace

from symsvd import _limits
from symsvd import _polynomials as polys
from symsvd._checker.algebra import ONE, Poly, letter, product
from symsvd._errors import ProblemError, Source, Span, SymsvdError, printable, together
from symsvd._language import statements, tree
from symsvd._language.declarations import Declarations
from symsvd._language.lowering import Lowering
from symsvd._language.problem import Claim, Constraint, Eigenvalue, Model, Objective, Problem, Prose
from symsvd._language.resolve import Resolver, check_range, subtrees, tokens
from symsvd._language.scope import NEW_INDEX, NEW_SPACE, Function, Refusal, Scope, Symbol, new_point
from symsvd._language.spaces import described
from symsvd._language.statements import RawTree, Statement, Text
from symsvd._language.tree import Name, Node, Relation, free_indices

_MOST_ERRORS = 20


def read_problem(name: str, text: str) -> Problem:
    source = _source(name, text)
    problem = Problem(source, Lowering(Scope(source.text)))
    problem.needs = problem.functions.needs
    errors: list[ProblemError] = []
    texts: list[Text] = []
    # Claims wait for the end: they rest on every assumption, wherever it stands.
    claims: list[tuple[_Reader, list[Relation], list[Relation] | None]] = []
    failed: set[str] = set()
    for item in statements.split(source):
        if isinstance(item, Text | ProblemError):
            texts += [item] if isinstance(item, Text) else []
            errors += [] if isinstance(item, Text) else [item]
            continue
        try:
            statement = statements.parse_statement(*item)
            if statement and statement.tree.data in ("claim", "when"):
                reader = _Reader(problem, statement)
                claims.append((reader, *reader.resolved_claim()))
            elif statement:
                _Reader(problem, statement).read()
        except ProblemError as error:
            # A name whose declaration failed is not reported again wherever it is used.
            missing = re.search(r"(\w+) is not (?:a )?declared", error.cause)
            if not (missing and problem.scope.split(missing[1])[0] in failed):
                errors.append(error)
            failed |= _declared_names(item[1], problem.scope)
            if len(errors) >= _MOST_ERRORS or "passes the limit" in error.cause:
                raise together(errors) from None
    for reader, relations, given in claims:
        try:
            problem.claims += reader.claims(relations, given)
        except ProblemError as error:
            errors.append(error)
            if len(errors) >= _MOST_ERRORS or "passes the limit" in error.cause:
                break
    for text_statement in texts:
        _add_text(problem, text_statement)
    errors = errors or _faults_of_the_whole(problem)
    if errors:
        raise together(errors)
    return problem


def read_claims(problem: Problem, text: str, stance: str) -> list[Claim]:
    """Claims about a problem that are not in its file. A chain of equalities gives several."""
    source = _source("<claim>", text)
    statement = statements.parse_fragment(Span(source, 0, len(source.text)), "statement", stance + " ")
    problem.functions.work = 0
    reader = _Reader(problem, statement)
    return reader.claims(*reader.resolved_claim(), is_in_file=False)


def _source(name: str, text: str) -> Source:
    if len(text) > _limits.FILE_BYTES:
        raise SymsvdError(f"{name} passes the limit on file size, {_limits.FILE_BYTES:,} characters")
    return Source(name, re.sub("\r\n?|[\u2028\u2029\x85\x0b\x0c]", "\n", text.removeprefix("\ufeff")))


def _declared_names(text: str, scope: Scope) -> set[str]:
    """A guess at the names that a faulty statement meant to declare."""
    if re.match(r"(?i)\s*(prove|refute|when|assume)\b", text):
        return set()
    names = {scope.split(word)[0] for word in re.findall(r"\w+", re.split("[=:]", text)[0])}
    return names | {name.capitalize() for name in names} | {name.partition("_")[0] for name in names}


def _faults_of_the_whole(problem: Problem) -> list[ProblemError]:
    if not problem.scope.symbols and not problem.claims:
        return [ProblemError("the file states no problem: it declares nothing", Span(problem.source, 0, 1))]
    if problem.objective is None:
        stray = [c.relation.span for c in problem.constraints]
        stray += [problem.eigenvalue.span] if problem.eigenvalue else []
        return [ProblemError("this needs an objective, such as minimize J = …", span) for span in stray[:1]]
    used = problem.objective.poly.letters().union(*((c.left - c.right).letters() for c in problem.constraints))
    return [
        ProblemError(f"the variable {x.name} is in neither the objective nor a constraint", problem.spans[x.name])
        for x in problem.scope.letters("variable")
        if x not in used
    ]


def _add_text(problem: Problem, statement: Text) -> None:
    """What stands between dollar signs is mathematics if it reads as such, and otherwise stays text."""
    span, parts, done = statement.span, list[str | Node](), 0
    for found in re.finditer(r"(?<!\\)\$([^$]+)\$", span.text):
        node = _mathematics(problem, Span(span.source, span.start + found.start(1), span.start + found.end(1)))
        if node is not None:
            parts, done = [*parts, span.text[done : found.start()], node], found.end()
    prose: Prose = tuple(
        printable(re.sub(r'\\([$"])', r"\1", part)) if isinstance(part, str) else part
        for part in (*parts, span.text[done:])
        if part
    )
    if statement.keyword == "title":
        problem.title = prose
    else:
        (problem.notes if statement.keyword == "note" else problem.sources).append(prose)


def _mathematics(problem: Problem, span: Span) -> Node | None:
    if span.text in problem.scope.functions:
        return Name(span.text)
    start = "relation" if re.search("[=<>≠]", span.text) else "expression"
    try:
        statement = statements.parse_fragment(span, start)
        resolver = Resolver(problem.scope, statement)
        nodes = resolver.relations(statement.tree) if start == "relation" else [resolver.expression(statement.tree)]
    except ProblemError:
        return None
    return nodes[0] if len(nodes) == 1 else None


class _Reader(Declarations):
    """Adds the statements that say what the problem is to those that declare its names."""

    def __init__(self, problem: Problem, statement: Statement) -> None:
        super().__init__(problem, statement)
        self._statement = statement
        for index, size, span in statement.spelled.ranges:
            check_range(self.scope, index, size, span)

    def read(self) -> None:
        try:
            getattr(self, str(self.raw.data))()
        except Refusal as refusal:
            raise ProblemError(str(refusal), self.span(self.raw)) from None

    def assume(self) -> None:
        for relation in self._hypotheses(subtrees(self.raw)[0]):
            equation = self.lowering.equation(relation)
            self.check_known(equation.left, relation.left, "an assumption")
            self.check_known(equation.right, relation.right, "an assumption")
            if relation.operator == "=":
                self.problem.hypotheses.append(equation)
            else:
                self.lowering.assume(relation)
            self.problem.assumed.append(relation)

    def _hypotheses(self, raw: RawTree) -> list[Relation]:
        relations = [relation for part in subtrees(raw) for relation in self.resolver.relations(part)]
        for relation in relations:
            if relation.operator in (">=", "<="):
                raise ProblemError("a hypothesis uses =, !=, > or <", relation.span)
        return [Relation(r.right, r.left, ">", span=r.span) if r.operator == "<" else r for r in relations]

    def objective(self) -> None:
        if self.problem.objective:
            raise ProblemError("a problem has one objective", self.span(self.raw))
        *head, body = subtrees(self.raw)
        words = [word for part in head for word in part.scan_values(lambda value: value is not None)]
        # The list of variables in `J(w, e) = …` says nothing new.
        if any(word.type != "NAME" for word in words) or (head and len(subtrees(subtrees(head[0])[0])) > 2):
            raise ProblemError("the objective takes a name here, as in minimize J = …", self.span(head[0]))
        name = self.new_name(words[0], 0) if head else Name("J" if "J" not in self.scope.symbols else "J0")
        expression = self.resolver.expression(body)
        poly = self.lowering.lower(expression)
        if free := free_indices(expression):
            raise ProblemError(
                f"the index {free[0]} is free in the objective: is sum_{free[0]} missing?", expression.span
            )
        if not poly.is_scalar:
            raise ProblemError(f"the objective must be a scalar, but it is {described(poly.shape)}", expression.span)
        self._check_quadratic(poly, expression, "objectives")
        self.define("objective", name, expression, poly)
        self.problem.objective = Objective(tokens(self.raw)[0].lower(), name.name, expression, poly)

    def constraint(self) -> None:
        label = tokens(self.raw)[0]
        relation, *more = self.resolver.relations(subtrees(self.raw)[0])
        if relation.operator != "=":
            raise ProblemError("inequality constraints are not supported yet", relation.span)
        if more:
            raise ProblemError("a constraint is one equation", relation.span)
        name = self.new_name(label.update(value=label.rstrip(" :")), 2)
        equation = self.lowering.equation(relation)
        if set(name.indices) != set(equation.indices):
            wanted = "_".join([name.name, "".join(equation.indices)]).rstrip("_")
            raise ProblemError(f"a multiplier has the free indices of its constraint: write {wanted}", name.span)
        left, right = (self.lowering.indices.stacked(s, name.indices, False) for s in (equation.left, equation.right))
        if left is None or right is None:
            cause = "it multiplies two tables entry by entry, or is more than one table of equations"
            raise ProblemError(f"this constraint has no matrix form: {cause}", relation.span)
        self._check_quadratic(left - right, relation, "constraints")
        x = letter(name.name, *left.shape)
        multiplier = Symbol(name.name, "multiplier", product(x), name.indices, x)
        multiplier.has_row_entries = bool(name.indices) and equation.left.cols != ONE
        self.add_symbol(multiplier, name.span)
        self.problem.constraints.append(Constraint(multiplier, relation, left, right))

    def _check_quadratic(self, poly: Poly, node: Node, what: str) -> None:
        variables, functions = set(self.scope.letters("variable")), self.lowering.functions
        letters = functions.closure(poly.letters())
        if multipliers := [x for x in self.scope.letters("multiplier") if x in letters]:
            raise ProblemError(f"the multiplier {multipliers[0].name} cannot stand in the problem itself", node.span)
        hidden = functions.closure(x for x in poly.letters() if x in functions.fresh)
        divisors = [x.base for atom, _ in polys.denominators(poly) for x in atom]
        is_beyond = variables & set(divisors) or any(polys.degree(m, variables) > 2 for m in poly.terms)
        if not is_beyond and variables & set(hidden):
            cause = f"{what} beyond quadratic in the variables, or with a sum that has no matrix form,"
            raise ProblemError(f"{cause} are not supported yet", node.span)
        if is_beyond:
            raise ProblemError(f"{what} beyond quadratic in the variables are not supported yet", node.span)
        if not variables & poly.letters():
            raise ProblemError("this does not depend on any variable", node.span)

    def eigenvalue(self) -> None:
        if self.problem.eigenvalue:
            raise ProblemError("a problem has one eigenvalue", self.span(self.raw))
        name = self.new_name(tokens(self.raw)[0], 0)
        expression = self.resolver.expression(subtrees(self.raw)[0])
        value, fresh = self.lowering.lower(expression), self.lowering.functions.fresh
        _, atoms, word = polys.only_monomial(value) or (0, (), ())
        factors = [(atom, n) for atom, n in atoms if not polys.is_size(atom)] + [((x,), 1) for x in word]
        (x, *rest), power = factors[0] if len(factors) == 1 else ((None,), 0)
        if x in fresh and fresh[x].function == "inv":
            x, power = polys.as_letter(fresh[x].arguments[0]), -power
        known = self.scope.letters("parameter")
        if x is None or x not in known or rest or abs(power) != 1 or not (x.is_scalar or x.kind == "diagonal"):
            cause = "an eigenvalue is a multiple of one parameter or of its inverse, such as 1/gamma or inv(Lambda)"
            raise ProblemError(cause, expression.span)
        self.define("eigenvalue", name, expression, value)
        self.problem.eigenvalue = Eigenvalue(name.name, x, power, value, self.span(self.raw))

    def model(self) -> None:
        head, raw = subtrees(self.raw)
        name = self.new_name(tokens(head)[0], 0)
        parameters = tuple(map(str, tokens(subtrees(head)[0])))
        for token in tokens(subtrees(head)[0]):
            is_points = token not in self.scope.symbols or self.scope.symbols[token].indices
            if (
                self.scope.split(token)[1]
                or parameters.count(token) > 1
                or not is_points
                or token in self.scope.functions
            ):
                raise ProblemError("a model takes new points, named without an index: f(x)", self.span(token))
        body = Resolver(self.scope, self._statement, parameters).expression(raw)
        if free := free_indices(body):
            raise ProblemError(f"the index {free[0]} is free in the model: is sum_{free[0]} missing?", body.span)
        for parameter in parameters:
            self._add_new_points(parameter, body)
        at_new = tree.substituted(body, {Name(p): replace(new_point(p), span=body.span) for p in parameters}, {})
        with self.lowering.functions.assuming(self.problem.needs) as needs:
            poly = self.lowering.lower(at_new)
        if ONE not in poly.shape:
            raise ProblemError(f"a model is a scalar or a vector, but this is {described(poly.shape)}", body.span)
        self.scope.functions[name.name] = Function(name.name, "model", tuple(map(Name, parameters)), body)
        self.problem.models.append(Model(name.name, parameters, body, poly, needs))

    def _add_new_points(self, parameter: str, body: Node) -> None:
        """New points are like those of the same name, or else like those of the map that takes them."""
        calls = [n for n in tree.walk(body) if isinstance(n, tree.Call) and n.function in self.scope.functions]
        maps = [self.scope.functions[call.function] for call in calls if call.arguments == (Name(parameter),)]
        data = [s.name for s in self.scope.symbols.values() if s.role == "data" and s.indices and s.stack.cols != ONE]
        likes = [parameter, *(function.parameters[0].name for function in maps), *data[: len(data) == 1]]
        like = next((self.scope.symbols[name] for name in likes if name in self.scope.symbols), None)
        name = new_point(parameter).name
        x = letter(name, NEW_SPACE, like.value.cols) if like and like.value is not None else None
        self.scope.add(Symbol(name, "points", product(x) if x else None, (NEW_INDEX,), x))

    def resolved_claim(self) -> tuple[list[Relation], list[Relation] | None]:
        first, *given = subtrees(self.raw)
        relations = self.resolver.relations(first)
        if any(relation.operator != "=" for relation in relations):
            raise ProblemError("a claim is an equation", relations[0].span)
        return relations, self._hypotheses(given[0]) if given else None

    def claims(self, relations: list[Relation], given: list[Relation] | None, is_in_file: bool = True) -> list[Claim]:
        words = {token.type: token for token in tokens(self.raw)}
        stance = words["STANCE"].lower() if "STANCE" in words else "when"
        if relations[1:] and stance != "prove":
            raise ProblemError(f"{stance} takes one equation", relations[0].span)
        taken = {claim.name for claim in self.problem.claims} if is_in_file else set()
        name = words["LABEL"].rstrip(" :") if "LABEL" in words else f"claim_{len(taken) + 1}" if is_in_file else "claim"
        claims = []
        for link, relation in enumerate(relations, 1):
            own = f"{name}_{link}" if relations[1:] else name
            if own in taken:
                raise ProblemError(f"there is already a claim called {own}", self.span(words.get("LABEL", self.raw)))
            with self.lowering.functions.assuming(self.problem.needs) as needs:
                hypotheses = tuple(self.lowering.equation(r) for r in given or () if r.operator == "=")
                for other in (r for r in given or () if r.operator != "="):
                    try:
                        self.lowering.assume(other)
                    except Refusal as refusal:
                        raise ProblemError(str(refusal), other.span) from None
                equation = self.lowering.equation(relation)
            claims.append(Claim(stance, own, equation, tuple(given) if given else None, hypotheses, needs))
        return claims

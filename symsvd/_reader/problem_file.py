"""Reads a whole problem, statement by statement, and reports all its faults together."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, partial

from symsvd import _limits
from symsvd._checker.spaces import Space
from symsvd._errors import PastLimit, ProblemError, Source, Span, SymsvdError, Undeclared, printable, together
from symsvd._model import polynomials as polys
from symsvd._model.claims import claims_in, posed
from symsvd._model.draft import Announced, Draft
from symsvd._model.families import NeedsFamily, better_as_families
from symsvd._model.problem import Problem, Prose, Question, Stance
from symsvd._model.resolve import Resolver
from symsvd._model.scope import Scope
from symsvd._model.symbols import Role
from symsvd._model.usual_lagrangian import usual_lagrangian
from symsvd._reader.constraints import add_implied_constraints
from symsvd._reader.min_variables import remarks_on_the_list
from symsvd._reader.statements import StatementReader
from symsvd._syntax.cursor import Vocabulary
from symsvd._syntax.grammar import parse_claim, parse_formula, parse_statement
from symsvd._syntax.lines import NOTATION, TEXT_KEYWORDS, StatementText, Text, split
from symsvd._syntax.raw import Compared, ConstraintLine, Defining, DefinitionLine, FeatureLine, Letters, ValuesLine
from symsvd._syntax.spelling import spelling_of
from symsvd._syntax.tree import Name, Node, Sense

_MOST_ERRORS = 20


class _Faults:
    """The errors of one file. Too many, or a limit that is passed, end the reading."""

    def __init__(self) -> None:
        self.errors: list[ProblemError] = []
        self._undeclared: set[str] = set()

    @contextmanager
    def noted(self, declaring: Callable[[], set[str]] = set) -> Iterator[None]:
        """A name whose declaration failed is not reported again wherever it is used."""
        try:
            yield
        except ProblemError as error:
            if isinstance(error, NeedsFamily) and not self.errors:
                raise
            if not (isinstance(error, Undeclared) and error.name in self._undeclared):
                self.errors.append(error)
            self._undeclared |= declaring()
            if len(self.errors) >= _MOST_ERRORS or isinstance(error, PastLimit):
                raise together(self.errors) from None


def read_problem(name: str, text: str) -> Problem:
    """An index picks from a vector or a matrix wherever that reads, and otherwise a member of a family."""
    source, families = _source(name, text), frozenset[Space]()
    while True:
        try:
            problem = _read(source, families)
        except NeedsFamily as need:
            families |= {need.count}
        else:
            break
    for count in better_as_families(problem):
        with suppress(ProblemError):
            if (other := _read(source, families | {count})).is_quadratic:
                return other
    return problem


def read_with_stacks(problem: Problem) -> Problem:
    """Without families, so that a name with no index is the stack of all its values."""
    return _read(problem.source, frozenset())


def _read(source: Source, families: frozenset[Space]) -> Problem:
    items, faults = list(split(source)), _Faults()
    stretches = [item for item in items if not isinstance(item, ProblemError | Text)]
    draft = Draft(source, cache(partial(_announced, stretches)), families)
    samples = [item.span.text for item in items if isinstance(item, Text) and item.keyword == NOTATION]
    draft.scope.spelling = spelling_of(samples or [text for _, text in stretches])
    follows_constraints = False
    for item in items:
        if isinstance(item, ProblemError):
            faults.errors.append(item)
        elif not isinstance(item, Text):
            with faults.noted(partial(_declared_names, item[1], draft.scope)):
                statement = parse_statement(*item, _vocabulary(draft.scope), follows_constraints)
                follows_constraints = statement.opens_constraints
                StatementReader(draft, statement).read()
    remarks: list[str] = []
    with faults.noted():
        if not faults.errors:
            add_implied_constraints(draft)
    with faults.noted():
        remarks = [] if faults.errors else remarks_on_the_list(draft)
    # Claims are lowered last, since they rest on every assumption, wherever it stands.
    for claim in draft.claims:
        with faults.noted():
            posed(claim, draft.scope.child(work=draft.scope.work))
    problem = draft.finished()
    if errors := faults.errors or _faults_of_the_whole(problem, draft.spans):
        raise together(errors)
    texts = [item for item in items if isinstance(item, Text)]
    prose = {word: tuple(_prose(draft.scope, own) for own in texts if own.keyword == word) for word in TEXT_KEYWORDS}
    title = ((), *prose["title"])[-1]
    return replace(problem, title=title, notes=prose["note"], sources=prose["source"], remarks=tuple(remarks))


def read_questions(problem: Problem, scope: Scope, text: str, stance: Stance) -> list[Question]:
    """Claims that are not in the file. A chain of equalities gives several."""
    source, own = _source("<claim>", text), scope.child()
    statement = parse_claim(Span(source, 0, len(source.text)), _vocabulary(own), stance)
    lagrangian = usual_lagrangian(own, problem)
    return [posed(claim, own.child()) for claim in claims_in(statement, own, lagrangian, None)]


def read_formula(scope: Scope, text: str) -> Node:
    """An expression or a relation, not yet lowered."""
    return _formula(scope.child(), Span(_source("<formula>", text), 0, len(text)))


def _vocabulary(scope: Scope) -> Vocabulary:
    return Vocabulary(lambda word: scope.what_is(word) is not None, lambda word: word in scope.symbols)


def _announced(stretches: list[StatementText]) -> Announced:
    words: list[Letters | None] = []
    has_lagrangian = has_inequalities = False
    for stretch in stretches:
        with suppress(ProblemError):
            for line in parse_statement(*stretch, Vocabulary(), follows_constraints=True).lines:
                match line:
                    case ValuesLine():
                        words += [group.name for group in line.groups]
                        has_inequalities |= line.keyword == "variable" and any(own.bounds for own in line.groups)
                    case FeatureLine():
                        words += [line.stack, *(head.name for head in line.heads)]
                    case DefinitionLine():
                        words.append(line.head.name)
                        has_lagrangian |= line.keyword is Defining.LAGRANGIAN
                    case ConstraintLine():
                        words.append(line.label)
                        has_inequalities |= line.relation.operators != (Sense.EQUAL,)
    return Announced({word.written.partition("_")[0] for word in words if word}, has_lagrangian, has_inequalities)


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


def _faults_of_the_whole(problem: Problem, declared_at: Mapping[str, Span]) -> list[ProblemError]:
    if not problem.scope.symbols and not problem.claims:
        return [ProblemError("the file states no problem: it declares nothing", Span(problem.source, 0, 1))]
    if problem.objective is None:
        stray = [c.relation.span for c in problem.constraints]
        stray += [problem.eigenvalue.span] if problem.eigenvalue else []
        return [ProblemError("this needs an objective, such as minimize J = …", span) for span in stray[:1]]
    if problem.eigenvalue and (problem.inequalities or problem.obstacle):
        return [
            ProblemError(
                f"there is no eigenvalue: {problem.obstacle or 'the problem has inequalities'}", problem.eigenvalue.span
            )
        ]
    letters = problem.objective.poly.letters().union(*(c.gap.letters() for c in problem.constraints))
    used = polys.reached(problem.scope.letters(Role.VARIABLE), letters)
    return [
        ProblemError(f"the variable {x.name} is in neither the objective nor a constraint", declared_at[x.name])
        for x in problem.scope.letters(Role.VARIABLE)
        if x not in used
    ]


def _prose(scope: Scope, statement: Text) -> Prose:
    """What stands between dollar signs is mathematics if it reads as such, and otherwise stays text."""
    span, done = statement.span, 0
    parts: list[str | Node] = []
    for found in re.finditer(r"(?<!\\)\$([^$]+)\$", span.text):
        inside = Span(span.source, span.start + found.start(1), span.start + found.end(1))
        if (node := _mathematics(scope.child(), inside)) is not None:
            parts += [span.text[done : found.start()], node]
            done = found.end()
    parts.append(span.text[done:])
    return tuple(printable(re.sub(r'\\([$"])', r"\1", own)) if isinstance(own, str) else own for own in parts if own)


def _mathematics(scope: Scope, span: Span) -> Node | None:
    if span.text in scope.functions:
        return Name(span.text)
    try:
        return _formula(scope, span)
    except ProblemError:
        return None


def _formula(scope: Scope, span: Span) -> Node:
    statement, raw = parse_formula(span, _vocabulary(scope))
    resolver = Resolver(scope, statement)
    nodes = resolver.relations(raw) if isinstance(raw, Compared) else [resolver.expression(raw)]
    if nodes[1:]:
        raise ProblemError("one relation is expected here", span)
    return nodes[0]

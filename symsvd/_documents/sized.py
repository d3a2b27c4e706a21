"""The document and the JSON of a derivation that SymPy did entry by entry, at fixed sizes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, cast

from symsvd._documents.document import Block, Document, Equations, Heading, Row
from symsvd._documents.prose import clause, say
from symsvd._documents.sections.checks import comparison_paragraph, size_equations
from symsvd._documents.summary import JSON_FORMAT, Json, comparison_summary, formula_summary
from symsvd._model.functions.base import Expr
from symsvd._model.problem import Aim
from symsvd._printing.latex import TexPrinter
from symsvd._record import Record
from symsvd._search.counterexamples.to_tree import as_tree, symbolic_tree
from symsvd._sympy.checks import Comparison
from symsvd._syntax import tree
from symsvd._syntax.printer import text
from symsvd._syntax.tree import ZERO, Lagrangian, Name, Node, Relation, Sense

if TYPE_CHECKING:
    from symsvd._sympy.by_entries import ByEntries
    from symsvd._sympy.program_entries import ProgramEntries

# By the dual's aim, which is None unless the dual was shown to be the Lagrange dual.
_OBJECTIVE_OPENINGS = {
    Aim.MAXIMIZE: "The dual is to maximise",
    Aim.MINIMIZE: "The dual is to minimise",
    None: "The stationary value, which need not bound the objective, is",
}


class _Formulas(NamedTuple):
    """SymPy's results as trees."""

    lagrangian: Node
    # The KKT condition and the dual's equation of each entry, by its name.
    conditions: dict[str, Relation]
    dual: dict[str, Relation]
    way_back: list[Relation]
    # The dual's norm constraints, or the signs of its multipliers.
    side_conditions: list[Relation]

    # Only a problem without inequalities has these.
    coefficients: Sequence[Relation] = ()
    eigenvalues: Sequence[Relation] = ()
    divisors: Sequence[Relation] = ()

    # Only a problem with inequalities has these.
    dual_objective: Node | None = None
    slackness: Sequence[Relation] = ()


def sized_document(
    record: Record, entries: ByEntries | ProgramEntries, comparison: Comparison, dual_aim: Aim | None
) -> Document:
    """Show the derivation entry by entry, and whether it agrees with the derivation for all sizes."""
    formulas = _formulas(record, entries)
    title = [*(record.problem.title or ["A derivation"]), ": entry by entry"]
    blocks = [*_conditions(formulas, comparison), *_elimination(formulas), *_dual(formulas, dual_aim)]
    return Document(title, [*blocks, Heading("Comparison"), comparison_paragraph(comparison)])


def sized_summary(
    record: Record, entries: ByEntries | ProgramEntries, comparison: Comparison, dual_aim: Aim | None
) -> Json:
    """Describe the derivation entry by entry as JSON."""
    formulas = _formulas(record, entries)
    printer = TexPrinter()

    def described(formula: Node) -> dict[str, str]:
        return formula_summary(formula, printer)

    dual: Json = {}
    if formulas.dual_objective:
        dual["objective"] = described(formulas.dual_objective)
        dual["sense"] = str(dual_aim) if dual_aim else None
    dual |= {
        "unknowns": list(formulas.dual),
        "conditions": list(map(text, formulas.divisors)),
        "equations": list(map(described, [*formulas.dual.values(), *formulas.side_conditions])),
        "way_back": list(map(described, formulas.way_back)),
    }
    return {
        "format": JSON_FORMAT,
        "sizes": {size.written: number for size, number in entries.sizes.items()},
        "definitions": list(map(text, [*formulas.coefficients, *formulas.eigenvalues])),
        "lagrangian": described(formulas.lagrangian),
        "kkt": [{"wrt": name, **described(condition)} for name, condition in formulas.conditions.items()],
        "slackness": list(map(described, formulas.slackness)),
        "dual": dual,
        "comparison": comparison_summary(comparison),
    }


def _conditions(formulas: _Formulas, comparison: Comparison) -> Iterator[Block]:
    yield Heading("Lagrangian and KKT conditions")
    opening = clause("With ", size_equations(comparison.sizes), ", and numbers for subscripts, the") or ["The"]
    yield say(opening, " Lagrangian is")
    yield Equations([Row(Relation(Lagrangian(), formulas.lagrangian), "lagrangian")])
    yield say("Its derivatives vanish where")
    rows = [
        Row(condition, f"kkt:{name}", premise=Relation(Lagrangian(Name(name)), ZERO))
        for name, condition in formulas.conditions.items()
    ]
    yield Equations(rows)
    if formulas.slackness:
        yield say("The inequalities add")
        yield Equations.unnumbered(formulas.slackness)


def _elimination(formulas: _Formulas) -> Iterator[Block]:
    if not formulas.way_back:
        return
    yield Heading("Elimination")
    if formulas.coefficients:
        yield say("To make the weights combinations of the features, define")
        yield Equations.unnumbered(formulas.coefficients)
    yield say("Solving for the primal variables", clause(", where ", formulas.divisors, ","), " gives")
    yield Equations.unnumbered(formulas.way_back)


def _dual(formulas: _Formulas, aim: Aim | None) -> Iterator[Block]:
    if formulas.dual_objective:
        yield Heading("Dual problem" if aim else "Stationary value")
        yield say(_OBJECTIVE_OPENINGS[aim])
        yield Equations([Row(formulas.dual_objective, "dual:objective")])
        yield say("subject to")
    else:
        yield Heading("Dual problem")
        yield say(clause("With ", formulas.eigenvalues, ", what") or ["What"], " is left is")
    rows = [Row(equation, f"dual:{name}") for name, equation in formulas.dual.items()]
    rows += [Row(condition) for condition in formulas.side_conditions]
    yield Equations(rows)


def _formulas(record: Record, entries: ByEntries | ProgramEntries) -> _Formulas:
    if record.problem.inequalities:
        return _formulas_of_a_program(cast("ProgramEntries", entries))
    return _formulas_of_a_system(cast("ByEntries", entries))


def _formulas_of_a_system(entries: ByEntries) -> _Formulas:
    dual = {
        unknown.name: Relation(_linear_combination(left), _linear_combination(right))
        for unknown, (left, right) in entries.dual_sides().items()
    }
    return _Formulas(
        lagrangian=as_tree(entries.lagrangian),
        conditions={unknown.name: _equation_with_zero(gradient) for unknown, gradient in entries.gradients.items()},
        dual=dual,
        way_back=[Relation(Name(unknown.name), _linear_combination(row)) for unknown, row in entries.values.items()],
        side_conditions=list(map(_equation_with_zero, entries.normalisations)),
        coefficients=[_equals(symbol, value) for symbol, value in entries.definitions.items()],
        eigenvalues=[_equals(symbol, value) for symbol, value in entries.eigenvalues.items() if symbol != value],
        divisors=[Relation(as_tree(factor), ZERO, Sense.UNEQUAL) for factor in entries.divisor_factors()],
    )


def _formulas_of_a_program(entries: ProgramEntries) -> _Formulas:
    conditions = {
        unknown.name: _equation_with_zero(gradient)
        for unknown, gradient in entries.gradients.items()
        if unknown not in entries.slacks
    }
    slackness = []
    signs = []
    for multiplier, slack in entries.slacks.items():
        name = Name(multiplier.name)
        slackness.append(_at_least_zero(as_tree(slack)))
        slackness.append(_at_least_zero(name))
        slackness.append(Relation(tree.Product((name, as_tree(slack))), ZERO))
        # A multiplier that was eliminated is replaced by its value.
        signs.append(_at_least_zero(as_tree(entries.values.get(multiplier, multiplier))))
    return _Formulas(
        lagrangian=as_tree(entries.lagrangian),
        conditions=conditions,
        dual={unknown.name: _equation_with_zero(value) for unknown, value in entries.equations.items()},
        way_back=[_equals(unknown, value) for unknown, value in entries.values.items()],
        side_conditions=signs,
        dual_objective=as_tree(entries.objective),
        slackness=slackness,
    )


def _equals(symbol: Expr, value: Expr) -> Relation:
    return Relation(Name(symbol.name), as_tree(value))


def _at_least_zero(formula: Node) -> Relation:
    return Relation(formula, ZERO, Sense.AT_LEAST)


def _equation_with_zero(value: Expr) -> Relation:
    """Write `value = 0` with the negative terms moved to the other side, so `a - b` gives `a = b`."""
    terms = value.expand().as_ordered_terms()
    negated = [-term for term in terms if term.could_extract_minus_sign()]
    positive = [term for term in terms if not term.could_extract_minus_sign()]
    left, right = (positive, negated) if positive else (negated, [])
    return Relation(as_tree(sum(left)), as_tree(sum(right)))


def _linear_combination(coefficients: Mapping[Expr, Expr]) -> Node:
    """Write the sum of each unknown times its coefficient. The key of a constant term is 1."""
    terms = []
    for unknown, coefficient in coefficients.items():
        sign = -1 if coefficient.could_extract_minus_sign() else 1
        factors = [symbolic_tree(factor) for factor in (sign * coefficient, unknown) if factor != 1]
        terms.append((sign, tree.times(*factors)))
    return tree.plus(terms)

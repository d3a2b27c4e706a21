"""The document, and the JSON, of a derivation entry by entry."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

from symsvd._documents.compose import comparison_paragraph, sizes_listed
from symsvd._documents.document import Block, Document, Equations, Heading, Row, listed, say
from symsvd._documents.summary import JSON_FORMAT, comparison_summary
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
_OPENINGS = {
    Aim.MAXIMIZE: "The dual is to maximise",
    Aim.MINIMIZE: "The dual is to minimise",
    None: "The stationary value, which need not bound the objective, is",
}


class _Formulas:
    """The route's expressions as trees."""

    # Only a problem with inequalities has these.
    objective: Node | None = None
    slackness: Sequence[Relation] = ()

    def __init__(self, found: ByEntries) -> None:
        self.lagrangian = Relation(Lagrangian(), as_tree(found.lagrangian))
        self.conditions = {Name(z.name): _balanced(gradient) for z, gradient in found.gradients.items()}
        self.definitions = [Relation(Name(z.name), as_tree(value)) for z, value in found.definitions.items()]
        self.values = [Relation(Name(z.name), _sum(row)) for z, row in found.values.items()]
        self.eigenvalues = [
            Relation(Name(z.name), as_tree(value)) for z, value in found.eigenvalues.items() if z != value
        ]
        self.dual = {z.name: Relation(_sum(left), _sum(right)) for z, (left, right) in found.dual_sides().items()}
        self.side_conditions = [_balanced(own) for own in found.normalisations]
        self.divisors = [Relation(as_tree(own), ZERO, Sense.UNEQUAL) for own in found.factors()]


class _ProgramFormulas(_Formulas):
    def __init__(self, found: ProgramEntries) -> None:
        self.lagrangian = Relation(Lagrangian(), as_tree(found.lagrangian))
        self.conditions = {Name(z.name): _balanced(own) for z, own in found.gradients.items() if z not in found.slacks}
        self.definitions, self.eigenvalues, self.divisors = [], [], []
        self.values = [Relation(Name(z.name), as_tree(own)) for z, own in found.values.items()]
        self.dual = {z.name: _balanced(own) for z, own in found.equations.items()}
        self.side_conditions = [Relation(as_tree(found.values.get(z, z)), ZERO, Sense.AT_LEAST) for z in found.slacks]
        self.objective = as_tree(found.objective)
        for z, slack in found.slacks.items():
            self.slackness = [
                *self.slackness,
                *(Relation(own, ZERO, Sense.AT_LEAST) for own in (as_tree(slack), Name(z.name))),
                Relation(tree.Product((Name(z.name), as_tree(slack))), ZERO),
            ]


def _formulas(record: Record, found: ByEntries | ProgramEntries) -> _Formulas:
    if record.problem.inequalities:
        return _ProgramFormulas(cast("ProgramEntries", found))
    return _Formulas(cast("ByEntries", found))


def _balanced(value: Expr) -> Relation:
    """That the value is zero, with no minus sign."""
    terms = value.expand().as_ordered_terms()
    negative = [-term for term in terms if term.could_extract_minus_sign()]
    positive = [term for term in terms if not term.could_extract_minus_sign()]
    return Relation(as_tree(sum(positive or negative)), as_tree(sum(negative if positive else ())))


def _sum(row: Mapping[Expr, Expr]) -> Node:
    terms = []
    for z, coefficient in row.items():
        sign = -1 if coefficient.could_extract_minus_sign() else 1
        factors = [symbolic_tree(own) for own in (sign * coefficient, z) if own != 1]
        terms.append((sign, tree.times(*factors)))
    return tree.plus(terms)


def sized_document(
    record: Record, found: ByEntries | ProgramEntries, comparison: Comparison, dual_aim: Aim | None
) -> Document:
    title = [*(record.problem.title or ["A derivation"]), ": entry by entry"]
    return Document(title, list(_blocks(_formulas(record, found), comparison, dual_aim)))


def _blocks(formulas: _Formulas, comparison: Comparison, dual_aim: Aim | None) -> Iterator[Block]:
    sizes = sizes_listed(comparison.sizes)
    yield Heading("Lagrangian and KKT conditions")
    yield say(["With ", *sizes, ", and numbers for subscripts, the"] if sizes else "The", " Lagrangian is")
    yield Equations([Row(formulas.lagrangian, "lagrangian")])
    yield say("Its derivatives vanish where")
    yield Equations(
        [Row(own, f"kkt:{z.name}", Relation(Lagrangian(z), ZERO)) for z, own in formulas.conditions.items()]
    )
    if formulas.slackness:
        yield from (say("The inequalities add"), Equations(list(map(Row, formulas.slackness))))
    if formulas.values:
        yield Heading("Elimination")
        if formulas.definitions:
            yield from (
                say("To make the weights combinations of the features, define"),
                Equations(list(map(Row, formulas.definitions))),
            )
        where = [", where ", *listed(formulas.divisors), ","] if formulas.divisors else []
        yield from (
            say("Solving for the primal variables", where, " gives"),
            Equations(list(map(Row, formulas.values))),
        )
    yield Heading("Stationary value" if formulas.objective and dual_aim is None else "Dual problem")
    if formulas.objective:
        yield say(_OPENINGS[dual_aim])
        yield from (Equations([Row(formulas.objective, "dual:objective")]), say("subject to"))
    else:
        yield say(["With ", *listed(formulas.eigenvalues), ", what"] if formulas.eigenvalues else "What", " is left is")
    yield Equations(
        [*(Row(own, f"dual:{name}") for name, own in formulas.dual.items()), *map(Row, formulas.side_conditions)]
    )
    yield Heading("Comparison")
    yield comparison_paragraph(comparison)


def sized_summary(
    record: Record, found: ByEntries | ProgramEntries, comparison: Comparison, dual_aim: Aim | None
) -> dict[str, Any]:
    formulas, printer = _formulas(record, found), TexPrinter()

    def both(node: Node) -> dict[str, str]:
        return {"text": text(node), "latex": printer.print(node)}

    sense = str(dual_aim) if dual_aim else None
    return {
        "format": JSON_FORMAT,
        "sizes": {size.written: number for size, number in found.sizes.items()},
        "definitions": [text(own) for own in (*formulas.definitions, *formulas.eigenvalues)],
        "lagrangian": both(formulas.lagrangian.right),
        "kkt": [{"wrt": z.name, **both(own)} for z, own in formulas.conditions.items()],
        "slackness": list(map(both, formulas.slackness)),
        "dual": {
            **({"objective": both(formulas.objective), "sense": sense} if formulas.objective else {}),
            "unknowns": list(formulas.dual),
            "conditions": list(map(text, formulas.divisors)),
            "equations": [both(own) for own in (*formulas.dual.values(), *formulas.side_conditions)],
            "way_back": list(map(both, formulas.values)),
        },
        "comparison": comparison_summary(comparison),
    }

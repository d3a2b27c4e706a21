"""From the KKT conditions to the dual, with the way back and a check in both directions."""

from __future__ import annotations

from dataclasses import replace

from symsvd import _polynomials as polys
from symsvd._checker.algebra import Letter, Poly, product, scalars
from symsvd._checker.certificate import Fact, Theorem
from symsvd._derive import arrange, classify
from symsvd._derive.centre import Sides, centred
from symsvd._derive.coefficients import named_coefficients
from symsvd._derive.eigenvalue import choose_eigenvalue, parameter_solved_for, tie_multipliers
from symsvd._derive.eliminate import Elimination
from symsvd._derive.kkt import norm_multipliers
from symsvd._derive.naming import Naming
from symsvd._derive.workbench import Unproved, Workbench
from symsvd._record import Derived, Dual, Step


class Dualisation:
    """After `run`, `substitutions` and `facts` together are equivalent to the KKT conditions."""

    def __init__(self, bench: Workbench, naming: Naming, kkt: dict[Letter, Fact]) -> None:
        self._bench, self._naming, self._kkt = bench, naming, kkt
        self._norms = norm_multipliers(bench.problem)
        self.steps: list[Step] = []
        self.coefficients: dict[Letter, Fact] = {}
        self.substitutions: list[Fact] = []
        self.facts: list[Fact] = list(kkt.values())

    def run(self) -> Dual:
        try:
            return self._dual()
        except Unproved as step:
            self.steps = []
            self.substitutions = []
            self.facts = list(self._kkt.values())
            self.coefficients = {}
            reason = f"no certificate was found for {step}, so the conditions are left as they are"
            return Dual("none", reason, (), (), (), {}, self._naming.spectral, {})

    def _dual(self) -> Dual:
        bench, naming = self._bench, self._naming
        parameter = parameter_solved_for(bench, self._kkt)
        eigenvalues = {*self._norms, parameter} if parameter else set(self._norms)
        elimination = Elimination(bench, self._with_coefficients(eigenvalues), eigenvalues)
        tie = tie_multipliers(bench, self._kkt, self._norms)
        bench.as_parameters = frozenset(self._norms)
        elimination.run(tie.facts)
        rows, solved = elimination.rows, elimination.solved
        raw = {x: row.poly for x, row in rows.items()}
        naming.name_centrings(list(raw.values()))
        naming.name_kernels(list(raw.values()))
        system = {x: naming.with_kernels(raw[x]) for x in self._in_order(raw) if x not in self._norms}
        for x, z in arrange.crossed_pairs(system):
            system[x], system[z], rows[x], rows[z] = system[z], system[x], rows[z], rows[x]
        choose_eigenvalue(bench, naming, system, self._norms[0] if self._norms and not tie.obstacle else None)
        if naming.spectral:
            # The first unknown sets a solution's scale, so it is not one that merely keeps a side condition.
            system = dict(sorted(system.items(), key=lambda item: item[0] not in item[1].letters()))
        self._record(elimination, bool(tie.facts))
        sides = {x: self._sides(row, x, list(system)) for x, row in system.items()}
        sides |= {m: self._norm_sides(naming.with_kernels(raw[m]), list(system)) for m in self._norms}
        bordered = {x: self._restated(x, sides[x], rows[x], tuple(system)) for x in sides}
        self.substitutions = list(solved.values())
        self.facts = [equation.fact for equation in bordered.values()]
        reason = tie.obstacle or classify.obstacle(bench, naming, system)
        dual = Dual(
            "none" if reason else "linear",
            reason,
            tuple(system),
            tuple(bordered.values()),
            (),
            self._way_back(solved, bordered),
            naming.spectral,
            {} if tie.obstacle else {x: sides[x][0] - sides[x][1] for x in system},
            normalisations=tuple(bordered[m] for m in self._norms),
        )
        self.steps = self._without_repeats(self.steps, bordered)
        if naming.spectral:
            pencil = {x: sides[x] for x in system}
            steps = list(self.steps)
            count = len(naming.definitions)
            try:
                return self._checked(self._as_eigenproblem(dual, pencil, bordered), bordered)
            except Unproved:
                # The biases could not be shown to go, so they stay in a bordered eigenproblem.
                self.steps = steps
                naming.forget_after(count)
                dual = replace(dual, kind=dual.kind if reason else classify.eigen_kind(bench, naming, pencil))
        return self._checked(dual, bordered)

    def _with_coefficients(self, eigenvalues: set[Letter]) -> dict[Letter, Fact]:
        """The conditions to eliminate from."""
        self.coefficients, rewritten = named_coefficients(self._bench, self._naming, self._kkt, eigenvalues)
        for action, facts in (("define", self.coefficients), ("rewrite", rewritten)):
            if facts:
                equations = (Derived(f"{action}:{x.name}", own, own.left, own.right) for x, own in facts.items())
                self.steps.append(Step(action, tuple(facts), tuple(equations)))
        return self._kkt | rewritten | self.coefficients

    def _checked(self, dual: Dual, bordered: dict[Letter, Derived]) -> Dual:
        bench, converse = self._bench, self._converse(dual, bordered)
        forward = [bench.theorems[e.fact] for e in (*dual.equations, *dual.way_back.values())]
        return replace(dual, converse=converse, conditions=bench.conditions([*forward, *converse]))

    def _in_order(self, rows: dict[Letter, Poly]) -> list[Letter]:
        """Multipliers, then what is counted by points, then the rest."""
        symbols = self._bench.scope.by_letter
        return sorted(rows, key=lambda x: (symbols[x].role == "variable", not symbols[x].indices))

    def _sides(self, row: Poly, owner: Letter, unknowns: list[Letter]) -> Sides:
        if self._naming.spectral:
            return arrange.eigen_sides(self._bench, self._naming, row, owner)
        if self.coefficients:
            row = arrange.with_plain_lead(self._bench, row, unknowns)
        return arrange.linear_sides(row, owner, unknowns)

    def _norm_sides(self, row: Poly, unknowns: list[Letter]) -> Sides:
        below = tuple(item for item in polys.denominators(row) if item[0][0] in self._norms)
        left, right = arrange.linear_sides(scalars(below) * row, unknowns[0], unknowns)
        scale = 1 / next(iter(left.terms.values())) if left else 1
        return left.scaled(scale), right.scaled(scale)

    def shown(self, key: str, fact: Fact) -> Derived:
        left, right = (self._naming.with_kernels(side) for side in (fact.left, fact.right))
        return Derived(key, fact, left, right)

    def _record(self, elimination: Elimination, starts_with_ties: bool) -> None:
        for n, (solved, divisors, changed) in enumerate(elimination.rounds, 1):
            equations = tuple(self.shown(f"value:{x.name}", fact) for x, fact in solved.items())
            action = "tie" if starts_with_ties and n == 1 else "solve"
            self.steps.append(Step(action, tuple(solved), equations, tuple(map(self._bench.nonzero, divisors))))
            equations = tuple(self.shown(f"round{n}:{x.name}", fact) for x, fact in changed.items())
            if changed:
                self.steps.append(Step("substitute", tuple(solved), equations))

    @staticmethod
    def _without_repeats(steps: list[Step], bordered: dict[Letter, Derived]) -> list[Step]:
        """An equation that goes into the dual unchanged is shown there alone."""
        final = {equation.fact for equation in bordered.values()}
        return [replace(s, equations=tuple(e for e in s.equations if e.fact not in final)) for s in steps]

    def _restated(self, x: Letter, sides: Sides, row: Fact, unknowns: tuple[Letter, ...]) -> Derived:
        left, right = map(self._naming.written_out, sides)
        if (left, right) != (row.left, row.right) or row.terms is None:
            [row] = self._bench.prove([(f"the dual equation for {x.name}", left, right)], facts=[row])
        return Derived(f"dual:{x.name}", row, *sides, unknowns)

    def _way_back(self, solved: dict[Letter, Fact], bordered: dict[Letter, Derived]) -> dict[Letter, Derived]:
        """Each eliminated variable in the unknowns of the dual."""
        bench, closed = self._bench, dict[Letter, Fact]()
        for x, fact in reversed(solved.items()):
            later = {y: closed[y] for y in sorted(fact.right.letters()) if y in closed}
            value = bench.tidy(polys.substitute(fact.right, {y: own.right for y, own in later.items()}))
            closed[x] = fact
            if value != fact.right:
                [closed[x]] = bench.prove([(fact.name, fact.left, value)], list(later.values()), [fact])
            closed[x] = self._without_inverses(closed[x], bordered)
        self._naming.name_kernels([fact.right for fact in closed.values()])
        shown = {
            x: self.shown(f"back:{x.name}", closed[x])
            for x in sorted(closed, key=lambda x: bench.scope.position(x.name))
        }
        return {x: replace(e, right=self._naming.with_eigenvalue(e.right)) for x, e in shown.items()}

    def _without_inverses(self, fact: Fact, bordered: dict[Letter, Derived]) -> Fact:
        """A value with a pseudoinverse in it loses digits. On the dual it may equal one of the unknowns."""
        bench = self._bench
        if not any(
            bench.functions.fresh[x].function == "pinv" for x in fact.right.letters() & bench.functions.fresh.keys()
        ):
            return fact
        (atoms, _), coefficient = next(iter(fact.right.terms.items()))
        scale = scalars(atoms, coefficient)
        for x in (x for x in bordered if (x.rows, x.cols) == fact.right.shape):
            try:
                goal = fact.name, fact.left, scale * product(x)
                [simpler] = bench.prove([goal], [fact], [e.fact for e in bordered.values()], thoroughly=False)
            except Unproved:
                continue
            if not bench.is_conditional(simpler):
                return simpler
        return fact

    def _as_eigenproblem(self, dual: Dual, system: dict[Letter, Sides], bordered: dict[Letter, Derived]) -> Dual:
        bench, naming = self._bench, self._naming
        centring = centred(bench, naming, system) if not dual.reason else None
        shown = centring.equations if centring else system
        kind = dual.kind if dual.reason else classify.eigen_kind(bench, naming, shown)
        if centring or kind in ("eigen", "svd"):
            shown = {x: arrange.unweighted(bench, naming, sides, x) for x, sides in shown.items()}
        if shown == system:
            return replace(dual, kind=kind)
        facts = [bordered[x].fact for x in system]
        out = naming.written_out
        proved = bench.prove(
            [(f"the dual equation for {x.name}", out(a), out(b)) for x, (a, b) in shown.items()], facts=facts
        )
        equations = [
            Derived(f"dual:{x.name}", fact, *shown[x], tuple(shown)) for x, fact in zip(shown, proved, strict=True)
        ]
        before = tuple(replace(bordered[x], key=f"bordered:{x.name}") for x in system)
        self.steps.append(Step("arrange", tuple(system), before))
        dual = replace(dual, kind=kind, unknowns=tuple(shown), equations=(*equations, *dual.normalisations))
        if not centring:
            return dual
        biases = centring.biases
        values = bench.prove(
            [(f"the value of {b.name}", product(b), naming.written_out(v)) for b, v in biases.items()], facts=facts
        )
        back = {
            b: Derived(f"bias:{b.name}", fact, product(b), biases[b]) for b, fact in zip(biases, values, strict=True)
        }
        divisors = [
            d
            for d in dict.fromkeys(map(naming.written_out, centring.divisors))
            if len(d.terms) > 1 or not bench.functions.is_invertible(d)
        ]
        self.steps.append(Step("centre", tuple(biases), (), tuple(map(bench.nonzero, divisors))))
        return replace(dual, way_back=back | dual.way_back, rows=centring.rows, borders=centring.borders)

    def _converse(self, dual: Dual, bordered: dict[Letter, Derived]) -> tuple[Theorem, ...]:
        """The KKT conditions again, from nothing but the dual and the way back."""
        bench = self._bench
        back = {x: Fact(e.fact.name, e.fact.left, e.fact.right) for x, e in dual.way_back.items()}
        facts = [Fact(e.fact.name, e.fact.left, e.fact.right) for e in dual.equations]
        biases = [fact for x, fact in back.items() if x in bordered and x not in self._norms]
        if biases:
            # First the conditions E'z = 0, and then the rows with their biases.
            goals = {x: (e.fact.name, e.fact.left, e.fact.right) for x, e in bordered.items()}
            borders = [goal for x, goal in goals.items() if x in dual.way_back and x not in self._norms]
            conditions = bench.prove(borders, biases, facts)
            rows = [goal for goal in goals.values() if goal not in borders]
            facts = bench.prove(rows, biases, conditions + facts) + conditions
        primal = self._kkt | self.coefficients
        wanted = [(f"{fact.name}, from the dual", fact.left, fact.right) for fact in primal.values()]
        others = [fact for fact in back.values() if fact not in biases]
        return tuple(bench.theorems[fact] for fact in bench.prove(wanted, others, facts))

"""The first lines of a plain `solve`: its inputs as arrays, the kernel matrices, the sizes and the defaults."""

from __future__ import annotations

from collections.abc import Iterable

from symsvd._checker.spaces import ONE, Key, members_of_key, name_in
from symsvd._codegen.export.plain_printer import PlainPrinter, identifier, refusal, subscripted
from symsvd._codegen.recipe.recipe import Recipe
from symsvd._model.abbreviations import Use
from symsvd._numeric.runtime.plan import Form, Plan

_COLUMNS = (Form.VECTOR, Form.DIAGONAL)


class PlainInputs:
    """Ask it for what the equations read. What only some results read is optional."""

    def __init__(self, recipe: Recipe, plan: Plan, printer: PlainPrinter) -> None:
        self._plan, self._printer = plan, printer
        self._known = {name_in(key): (key, own) for key, own in plan.known.items() if not own.is_new}
        self._fallbacks = {own.letter.name: own.value for own in recipe.scope.folding.used_as(Use.KERNEL)}
        self._fallbacks |= {
            own.letter.name: recipe.with_kernel_names(own.stack) for own in recipe.record.problem.defaults
        }
        # By name, whether the equations cannot do without it.
        self.parameters: dict[str, bool] = {}
        self._counts: dict[str, str] = {}
        self._lines: dict[str, list[str]] = {}

    def is_at_hand(self, name: str) -> bool:
        return name in self._lines or name in self._counts or self.parameters.get(name, False)

    def take(self, keys: Iterable[Key], is_needed: bool = True) -> None:
        names = [name for name in dict.fromkeys(map(name_in, keys)) if name in self._known]
        for name in sorted(names, key=lambda name: self._known[name][1].form is Form.SIZE):
            if self._known[name][1].form is Form.SIZE:
                self._take_size(name)
            elif name in self._fallbacks and is_needed:
                self._take_with_fallback(name)
            elif not self.is_at_hand(name):
                self.parameters[name] = is_needed

    def _take_with_fallback(self, name: str) -> None:
        if name in self._lines:
            return
        key, printer, own = self._known[name][0], self._printer, identifier(name)
        self.parameters[name], printer.used = False, []
        code, parts = (
            printer.for_each(members_of_key(key), printer.value(self._fallbacks[name])),
            list(printer.used),
        )
        self.take((part for part in parts if self._known[name_in(part)][1].form is not Form.SIZE), is_needed=False)
        self.take(part for part in parts if name_in(part) in self._fallbacks)
        use = self._plan.kernels.get(key)
        if use and not any(map(members_of_key, (key, *use.points))):
            x, z = map(identifier, map(name_in, use.points))
            self.parameters |= {
                point: False for point in (*map(name_in, use.points), "kernel") if point not in self.parameters
            }
            code += f" if kernel is None else kernel({x}, {z}).reshape(len({x}), len({z}))"
        self._lines[name] = []
        self.take(parts, is_needed=False)
        self._lines[name] = [*self._lines.pop(name), f"if {own} is None:", f"    {own} = {code}"]

    def _take_size(self, name: str) -> None:
        if self.is_at_hand(name):
            return
        counted = [own for own in self.parameters if own in self._known and self._known[own][1].form is not Form.SCALAR]
        members = {own: members_of_key(self._known[own][0]) for own in counted}
        symbols = {own: members[own][0].last.symbol for own in counted if members[own]}
        firsts = {own: (symbol.name, symbol.less) for own, symbol in symbols.items() if symbol}
        if listed := [own for own, (whole, _) in firsts.items() if whole == name]:
            first, *others = sorted(listed, key=lambda own: not self.parameters[own])
            which = f"{others[0]} if {first} is None else {first}" if others and not self.parameters[first] else first
            self._counts[name] = f"{identifier(name)} = len({which})" + f" + {firsts[first][1]}" * bool(
                firsts[first][1]
            )
            return
        if lines := self._from_a_shape(name, filter(self.is_at_hand, counted)):
            self._lines[name] = lines
        else:
            self.parameters[name] = True

    def size_beside(self, name: str, optional: Iterable[str]) -> list[str]:
        """The lines that find a size where these optional inputs are given. Failing that, it is always found."""
        lines = self._from_a_shape(name, optional)
        if not lines:
            self._take_size(name)
        return lines

    def _from_a_shape(self, name: str, arrays: Iterable[str]) -> list[str]:
        for other in arrays:
            whole, known = self._known[other]
            for axis, size in enumerate((known.rows, known.cols)):
                if not (size and size.symbol and size.symbol.name == name and not size.symbol.less):
                    continue
                members = members_of_key(size.symbol.key)
                at = "".join(f"[{identifier(own.name) if own in members else 0}]" for own in members_of_key(whole))
                code = self._printer.for_each(members, f"{identifier(other)}{at}.shape[{axis}]")
                self.take(symbol.key for own in members for symbol in own.last.factors if not symbol.less)
                return [f"{identifier(name)} = {code}"]
        return []

    def lines(self) -> list[str]:
        arrays = [name for name in self.parameters if name in self._known and self._converted(name)]
        groups = (arrays[at : at + 4] for at in range(0, len(arrays), 4))
        found = [f"{', '.join(map(identifier, own))} = {', '.join(map(self._converted, own))}" for own in groups]
        numbers = (name for name in self.parameters if name in self._plan.families and name not in arrays)
        shared = [
            f"{own} = np.full({self._shape(name)}, {own}, float)" for name in numbers if (own := identifier(name))
        ]
        return [*found, *self._counts.values(), *shared, *(line for own in self._lines.values() for line in own)]

    def checks(self) -> list[str]:
        """Of what NumPy would take without a word."""
        found = []
        for name in (own for own in self.parameters if own in self._known):
            (key, known), own = self._known[name], subscripted(self._known[name][0])
            tests = {
                Form.SYMMETRIC: (f"abs({own} - {own}.T).max() <= 1e-5 * abs({own}).max()", "is symmetric"),
                Form.DIAGONAL: (f"{own}.shape[1] == 1", "is passed as a vector"),
            }
            if test := tests.get(known.form):
                holds = self._printer.for_each(members_of_key(key), test[0])
                holds = holds if self.is_at_hand(name) else f"{identifier(name)} is None or {holds}"
                found.append(f'_require({holds}, "that {identifier(name)} {test[1]}")')
        return found

    def _shape(self, name: str) -> str:
        return "[" + ", ".join(self._printer.size(own.last) for own in members_of_key(self._known[name][0])) + "]"

    def _converted(self, name: str) -> str:
        (key, known), own = self._known[name], identifier(name)
        if known.form is Form.SIZE or (known.form is Form.SCALAR and name in self._plan.families):
            return ""
        if known.form is Form.SCALAR:
            return f"float({own})" if self.parameters[name] else f"{own} and float({own})"
        family = self._plan.families.get(name)
        if family and family.member_axes:
            own = f"np.moveaxis({own}, {family.member_axes}, {tuple(range(len(family.member_axes)))})"
        if known.form in _COLUMNS and known.rows == ONE:
            raise refusal(f"{name} is a row")
        return f"_array({own}{f', {len(members_of_key(key))}' if family else ''})"

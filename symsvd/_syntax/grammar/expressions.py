"""The grammar of relations and expressions.

A relation compares expressions. An expression is a sum of products, a product is a row of operands, and an operand is
an atom with postfixes such as a transpose or a power. The rules for atoms are in `atoms.py`.
"""

from __future__ import annotations

from dataclasses import replace

from symsvd._errors import ProblemError
from symsvd._syntax import alphabet
from symsvd._syntax.grammar.atoms import AtomGrammar
from symsvd._syntax.grammar.names import atom_of_token
from symsvd._syntax.raw import (
    Atom,
    Enclosed,
    Enclosure,
    Expression,
    Filled,
    Joint,
    Letters,
    Mark,
    Operand,
    Postfix,
    RawRelation,
    SumSign,
    Term,
)
from symsvd._syntax.tokens import Lexeme
from symsvd._syntax.tree import Sense

_JOINTS = tuple(Joint)
_STARTS_OF_OPERANDS = ("∑", "√", r"\sqrt", r"\frac", *alphabet.CLOSING)
# What double bars become with each subscript. F, for Frobenius, is the norm that they have without one.
_BARS_BY_ORDER = {"1": Enclosure.BARS_OF_ONE, "2": Enclosure.BARS_OF_TWO, "F": Enclosure.BARS}
# The orders that an inner product may name. They do not change its meaning.
_ORDERS_OF_INNER_PRODUCTS = ("2", "F")


class ExpressionGrammar(AtomGrammar):
    """The rules for relations, expressions, products and operands."""

    # Relations

    def relation(self) -> RawRelation:
        """Parse a chain of comparisons, or a property of one expression.

        Rule: expression (relation-sign expression)+ | expression property
        """
        start = self.position
        sides = [self.expression()]
        if self._starts_property():
            return RawRelation(tuple(sides), (self._property(),), span=self.span_since(start))
        operators = []
        while operator := self.accept(*alphabet.RELATIONS):
            operators.append(Sense(operator.text))
            sides.append(self.expression())
        if not operators:
            self.fail("=")
        return RawRelation(tuple(sides), tuple(operators), span=self.span_since(start))

    def _starts_property(self) -> bool:
        if not self.token.is_word("is"):
            return False
        if self.ahead().is_word("positive"):
            return self.ahead(2).is_word("semi", "semidefinite", "definite")
        return self.ahead().is_word("invertible")

    def _property(self) -> Sense:
        """Parse what is said of a matrix.

        Rule: "is" ("invertible" | "positive" ("semidefinite" | ["semi" ["-"]] "definite"))
        """
        self.skip()
        if self.take().is_word("invertible"):
            return Sense.INVERTIBLE
        if self.accept_word("semidefinite"):
            return Sense.SEMIDEFINITE
        has_semi = self.accept_word("semi")
        self.accept("-")
        if not self.accept_word("definite"):
            self.fail("definite")
        return Sense.SEMIDEFINITE if has_semi else Sense.DEFINITE

    # Sums and products

    def expression(self) -> Expression:
        """Parse a sum of products.

        Rule: [sign] product (sign product)*
        """
        start = self.position
        terms: list[Term] = []
        while not terms or self.token.is_sign("+", "-"):
            sign = self._sign()
            terms.append(Term(sign, self._product()))
        return Expression(tuple(terms), span=self.span_since(start))

    def _product(self) -> tuple[Operand, ...]:
        """Parse operands that stand side by side, or have a joint such as `*` or `/` between them.

        Rule: operand ([joint [sign]] operand)*, where a minus may also follow a sum sign
        """
        operands = [self._operand()]
        while True:
            follows_sum_sign = isinstance(operands[-1].atom, SumSign)
            joint_token = self.accept(*_JOINTS)
            if joint_token or (follows_sum_sign and self.token.is_sign("-")):
                joint = Joint(joint_token.text) if joint_token else Joint.SIDE_BY_SIDE
                is_negated = self._sign() < 0
                operands.append(replace(self._operand(), joint=joint, is_negated=is_negated))
            elif self._starts_operand(follows_sum_sign):
                operands.append(self._operand())
            else:
                return tuple(operands)

    def _starts_operand(self, follows_sum_sign: bool) -> bool:
        token = self.token
        if token.is_sign("||", "|"):
            # Bars close the open bars of their kind, unless a sum still lacks what it sums.
            return follows_sum_sign or token.text != self._open_bars
        if token.lexeme is Lexeme.SIGN:
            return token.text in _STARTS_OF_OPERANDS
        return token.is_value and not self.is_keyword(*alphabet.STOP_WORDS) and not self._starts_property()

    # Operands

    def _operand(self) -> Operand:
        """Parse an atom with all that is attached to it. A subscript after a postfix still belongs to the atom.

        Rule: sum-sign | atom (subscript | labels | postfix)*
        """
        start = self.position
        atom = self.atom()
        postfixes: list[Postfix] = []
        while not isinstance(atom, SumSign):
            if slice_mark := self._slice_ahead():
                postfixes.append(self._slice(slice_mark))
            elif subscripted := self._subscripted(atom, postfixes, start):
                atom = subscripted
            elif isinstance(atom, Letters) and not postfixes and (script := self._labelled_script()):
                atom = replace(atom, labels=atom.labels + script.labels, span=self.span_since(start))
                postfixes += script.postfixes
            elif next_postfixes := self._postfix():
                postfixes += next_postfixes
            else:
                break
        return Operand(atom, tuple(postfixes), span=self.span_since(start))

    def _slice(self, mark: Mark) -> Postfix:
        """Consume a subscript that is known to pick a row or a column: `_{i,:}` or `_{:,j}`."""
        start = self.position
        self.expect("_")
        self.expect("{")
        row = self.take()
        self.expect(",")
        column = self.take()
        self.expect("}")
        picked = atom_of_token(row if mark is Mark.ROW else column)
        return Postfix(mark, Expression.of(picked), span=self.span_since(start))

    def _subscripted(self, atom: Atom, postfixes: list[Postfix], start_of_atom: int) -> Atom | None:
        """Return what the atom becomes before a subscript. Return None if none follows, or the atom takes none."""
        if not self.token.is_sign("_"):
            return None
        if isinstance(atom, Letters):
            return self._with_late_subscripts(atom, postfixes)
        if isinstance(atom, Filled):
            if atom.sizes:
                self.fail()
            return replace(atom, sizes=self._sizes_below(takes_whole_word=False))
        if not isinstance(atom, Enclosed):
            return None
        if self.accept_sequence("_", "+") or self.accept_sequence("_", "{", "+", "}"):
            return Enclosed(Enclosure.POSITIVE_PART, (Expression.of(atom),), span=self.span_since(start_of_atom))
        if atom.enclosure in (Enclosure.BARS, Enclosure.ANGLES):
            return self._with_order(atom)
        inner = atom.items[0].only_atom
        if atom.enclosure is Enclosure.BRACES and isinstance(inner, Letters):
            # As in {w^*}_i, this only drops the braces. The name takes the subscript on the next call.
            return inner
        return None

    def _with_late_subscripts(self, letters: Letters, postfixes: list[Postfix]) -> Letters:
        """Add subscripts that follow a superscript, as in `r^2_j`.

        After a postfix, accept only one index: `A^2_ij` could be an entry of the square, or the square of an entry.
        """
        start = self.position
        extended = self._with_subscripts(letters)
        added = extended.written.removeprefix(letters.written + "_")
        is_one_index = len(added) == 1 or added.isdigit() or added in alphabet.GREEK.values()
        if postfixes and not is_one_index:
            span = postfixes[0].span._replace(end=self.span_since(start).end)
            cause = "could apply to the matrix or to its entry: put the subscript first, or name the matrix with let"
            raise ProblemError(f"{span.text} {cause}", span)
        return extended

    def _with_order(self, enclosed: Enclosed) -> Enclosed:
        """Parse the subscript of a norm or of an inner product, which says which one is meant.

        Rule: "_" ("1" | "2" | "F"), also in braces
        """
        start = self.position
        self.expect("_")
        order = "".join(self._subscript()) if self.token.is_sign("{") else self.take_first_character().text
        if enclosed.enclosure is Enclosure.BARS and order in _BARS_BY_ORDER:
            return replace(enclosed, enclosure=_BARS_BY_ORDER[order])
        if order in _ORDERS_OF_INNER_PRODUCTS:
            return enclosed
        cause = "the only norms are the 1-norm and the Euclidean one of a vector, and the Frobenius one of a matrix"
        raise ProblemError(cause, self.span_since(start))

    def _postfix(self) -> list[Postfix]:
        """Parse one postfix, if one follows. The list has two for `^{-T}`, which inverts and transposes.

        Rule: "'" | "†" | "^" superscript | component
        """
        start = self.position
        if self.accept("'"):
            return [Postfix(Mark.PRIME, span=self.span_since(start))]
        if self.accept("†"):
            return [Postfix(Mark.DAGGER, span=self.span_since(start))]
        if self.accept("^"):
            return self._superscript(start)
        if component := self._component():
            return [Postfix(Mark.POSITION, position=component, span=self.span_since(start))]
        return []

    def _component(self) -> tuple[int, ...]:
        """Parse the numbers that pick one entry, if they follow. After a space, two numbers are a vector instead.

        Rule: "[" number "]" | "[" number "," number "]"
        """
        if not self.token.is_sign("[") or not self.ahead().text.isdigit():
            return ()
        row, after_row, column, after_column = map(self.ahead, range(1, 5))
        if after_row.is_sign("]"):
            self.skip(3)
            return (int(row.text),)
        is_pair = after_row.is_sign(",") and column.text.isdigit() and after_column.is_sign("]")
        if is_pair and not self.token.is_spaced:
            self.skip(5)
            return int(row.text), int(column.text)
        return ()

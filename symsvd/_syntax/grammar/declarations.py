"""The grammar of the statements that introduce names: indices, values, feature maps and definitions."""

from __future__ import annotations

from symsvd._syntax import alphabet
from symsvd._syntax.grammar.names import atom_of_token
from symsvd._syntax.grammar.quantifiers import QuantifierGrammar
from symsvd._syntax.raw import (
    ClusterLine,
    Declaration,
    DefinitionKeyword,
    DefinitionLine,
    Expression,
    FeatureLine,
    Head,
    IndexLine,
    Letters,
    RawRelation,
    RawSize,
    ValuesLine,
)
from symsvd._syntax.tokens import Lexeme
from symsvd._syntax.tree import Sense


class DeclarationGrammar(QuantifierGrammar):
    """The rules for declarations and definitions. The rule of a statement starts at its keyword."""

    def _index(self) -> IndexLine:
        """Parse the declaration of indices.

        Rule: "index" names ("in" | "=") range
        """
        start = self.position
        self.skip()
        names = self._names()
        if not (self._accept_in() or self.accept("=")):
            self.fail("in")
        last = self._range()
        return IndexLine(names, last, span=self.span_since(start))

    def _values(self) -> ValuesLine:
        """Parse the declaration of values.

        Rule: ("parameter" | "data" | "variable") declared ("," declared)*
        """
        start = self.position
        keyword = self.take().text.lower().removesuffix("s")
        declarations = [self._declared()]
        while not self._range_follows_comma() and self.accept(","):
            declarations.append(self._declared())
        return ValuesLine(keyword, tuple(declarations), span=self.span_since(start))

    def _range_follows_comma(self) -> bool:
        """Tell whether the next comma starts a quantifier. In `data x_i, y_i, i = 1..N` only the last one does."""
        return self._quantifier_follows() and not self.ahead(2).is_sign("_", ",")

    def _declared(self) -> Declaration:
        """Parse one name with what is declared of it.

        Rule: name ["in" shape] ("symmetric" | "diagonal" | bound)*
        """
        start = self.position
        name = self.name()
        shape = self._shape() if self._accept_in() else None
        structure = []
        bounds = []
        while True:
            if word := self.accept_word("symmetric", "diagonal"):
                structure.append(word.text.lower())
            elif self.token.is_sign(*alphabet.BOUND_SIGNS):
                bounds.append(self._bound_on(name))
            else:
                return Declaration(name, shape, tuple(structure), tuple(bounds), span=self.span_since(start))

    def _bound_on(self, name: Letters) -> RawRelation:
        """Parse a bound such as `> 0`, and return the relation that it states of the name."""
        start = self.position
        operator = Sense(self.take().text)
        if self.token.lexeme is not Lexeme.NUMBER:
            self.fail("a number")
        number = atom_of_token(self.take())
        return RawRelation((Expression.of(name), Expression.of(number)), (operator,), span=self.span_since(start))

    def _shape(self) -> tuple[RawSize, ...]:
        """Parse a space such as R^d, and return its sizes.

        Rule: "R" ["^" sizes]
        """
        if self.token.text != "R":
            self.fail("R, as in R^d")
        self.skip()
        return self.sizes() if self.accept("^") else ()

    def _feature(self) -> FeatureLine:
        """Parse the declaration of abstract feature maps, or of one map with its formula.

        Rule: "feature" (head ("," head)* "in" shape | head "=" expression ["in" shape]) ["as" name]
        """
        start = self.position
        self.skip()
        heads = [self._head()]
        while self.accept(","):
            heads.append(self._head())
        body = self.expression() if len(heads) == 1 and self.accept("=") else None
        shape = self._shape() if self._accept_in() else None
        if body is None and shape is None:
            self.fail("in or =")
        stack = self.name() if self.accept_word("as") else None
        return FeatureLine(tuple(heads), body, shape, stack, span=self.span_since(start))

    def _definition(self) -> DefinitionLine:
        """Parse a statement that gives a name a formula.

        Rule: ("let" | "kernel" | "eigenvalue" | "model" | "lagrangian" | "default") head "=" expression
        """
        start = self.position
        keyword = DefinitionKeyword(self.take().text.lower())
        head = self.followed_by(self._head, "=")
        body = self.expression()
        return DefinitionLine(keyword, head, body, span=self.span_since(start))

    def _head(self) -> Head:
        """Parse the left side of a definition.

        Rule: name ["(" names ")"]
        """
        start = self.position
        name = self.name()
        arguments = self.followed_by(self._names, ")") if self.accept("(") else ()
        return Head(name, arguments, span=self.span_since(start))

    def _cluster(self) -> ClusterLine:
        """Parse the statement that names the model to cluster by.

        Rule: "cluster" "by" name
        """
        start = self.position
        self.skip()
        if not self.accept_word("by"):
            self.fail("by")
        model = self.name()
        return ClusterLine(model, span=self.span_since(start))

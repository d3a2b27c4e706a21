"""The grammar of the problem language: the text of one statement goes in, and its raw tree comes out.

It is a recursive descent parser, with one method to a rule. Each file has one class, which extends the class of the
file before it: `names.py`, `sizes.py`, `atoms.py`, `expressions.py`, `quantifiers.py`, `declarations.py`,
`optimisation.py`, `statements.py`. Read `expressions.py` first.

A method's docstring gives its rule after "Rule:". There "x" is a token, `a | b` is a choice, `[a]` is optional, `a*`
is any number of `a`, and `a+` is at least one.
"""

from symsvd._syntax.grammar.statements import parse_claim, parse_formula, parse_statement

__all__ = ["parse_claim", "parse_formula", "parse_statement"]

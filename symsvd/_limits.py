"""How large a problem may be. Each limit is far above what a paper needs, and keeps a refusal quick."""

# The characters in a problem file, and the bytes in a file of certificates.
FILE_CHARACTERS = 100_000
CERTIFICATE_BYTES = 20_000_000

# The characters in one statement.
STATEMENT = 20_000
# Brackets inside each other.
NESTING = 50
# Operations inside each other, once definitions are put in.
DEPTH = 150
# The largest exponent, and the digits in one number.
EXPONENT = 64
DIGITS = 100
# Indices that are free or summed over at one place in an expression.
INDICES = 6

# Monomials in one expanded expression.
EXPANSION = 5_000
# Letters in one product of an expanded expression.
WORD = 128
# Symbols in the argument of a function, with the definitions in it written out.
WRITTEN_OUT = 20_000
# Products of monomials that reading one file may take.
WORK = 150_000

# The variables and multipliers of one problem.
UNKNOWNS = 400
# A size that is written as a whole number.
SIZE = 999_999_999
# The largest size whose components can be named one by one.
COMPONENTS = 64
# The entries of unknowns up to which `derive` still compares its two routes.
COMPARED_UNKNOWNS = 36
# The entries of unknown and of known values that `--sizes` writes out.
WRITTEN_UNKNOWNS = 60
WRITTEN_KNOWNS = 300

# The bytes in a paper with all that it inputs.
PAPER_BYTES = 2_000_000
# The tokens that a paper's macros may expand to.
PAPER_TOKENS = 1_000_000
# How deep a paper's macros, and its inputs, may nest.
MACRO_DEPTH = 50
INPUT_DEPTH = 20

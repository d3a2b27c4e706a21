"""Tables of what each character and each LaTeX command stands for.

`scanner.py` looks symbols up here. It has patterns for the spellings that are more than one symbol, and for wide
spaces, and it refuses everything else.
"""

# In the order of Unicode, where the final sigma comes before the usual one.
_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho "
    "sigma sigma tau upsilon phi chi psi omega"
)
_SMALL_GREEK = {chr(code): name for code, name in enumerate(_GREEK_NAMES.split(), start=ord("α"))}
# The name of each Greek letter, small or capital.
GREEK = _SMALL_GREEK | {letter.upper(): name.capitalize() for letter, name in _SMALL_GREEK.items()}


def _by_spelling(spellings_by_meaning: dict[str, str]) -> dict[str, str]:
    """Invert a table that lists the spellings of each meaning, with spaces between them."""
    meanings: dict[str, str] = {}
    for meaning, spellings in spellings_by_meaning.items():
        meanings |= dict.fromkeys(spellings.split(), meaning)
    return meanings


# On the left is each sign as the grammar knows it, and on the right are the ways to type it.
SIGNS = _by_spelling(
    {
        "'": "' ′ ’ ‘ ´ ʹ .T",
        "+": "+",
        "-": "- − – — ‐ ‑ ‒",
        "*": r"* ∗ \ast \star ⋆",
        "·": r"· ⋅ ∙ • \cdot",
        "×": r"× \times",
        "@": "@",
        "∘": r"∘ ⊙ .* \odot \circ",
        "/": "/ ⁄ ∕",
        "⊗": r"⊗ \otimes",
        "^": "^ **",
        "_": r"_ \_",
        "†": r"† \dagger \dag",
        "=": r"= == := ≔ ≜ ≝ \triangleq \coloneqq",
        "!=": r"!= ≠ \ne \neq \not=",
        "<=": r"<= ≤ ⩽ \le \leq \leqslant",
        ">=": r">= ≥ ⩾ \ge \geq \geqslant",
        "<": r"< \lt",
        ">": r"> \gt",
        "||": r"|| ‖ ∥ \| \Vert",
        "|": r"| ∣ \vert",
        "|(": r"\lvert",
        "|)": r"\rvert",
        "‖(": r"\lVert",
        "‖)": r"\rVert",
        "⟨": r"⟨ 〈 \langle \left<",
        "⟩": r"⟩ 〉 \rangle \right>",
        "(": r"( \{ \lbrace",
        ")": r") \} \rbrace",
        "[": r"[ \lbrack",
        "]": r"] \rbrack",
        "{": "{",
        "}": "}",
        ",": ",",
        ";": ";",
        ":": r": \colon",
        ".": ".",
        "..": r"… ⋯ \dots \ldots \cdots \dotsc",
        "∈": r"∈ \in",
        "∀": r"∀ \forall",
        "∑": r"∑ \sum",
        "√": "√",
        r"\sqrt": r"\sqrt",
        r"\frac": r"\frac \tfrac \dfrac",
        r"\underset": r"\underset",
        r"\substack": r"\substack",
    }
)
# The closing bracket of each opening bracket. Bars that look alike on both sides are left for the grammar to pair.
CLOSING = {"(": ")", "[": "]", "{": "}", "⟨": "⟩", "‖(": "‖)", "|(": "|)", r"\begin": r"\end"}
BOUND_SIGNS = ("!=", "<", ">", "<=", ">=")
RELATIONS = ("=", *BOUND_SIGNS)

_COMMAND_WORDS = ("exp", "sin", "cos", "tanh", "min", "max", "arg", "argmin", "argmax", "ell")
# The word that a command or a single character stands for.
WORDS = {
    **{"\\" + prefix + name: name for name in GREEK.values() for prefix in ("", "var")},
    **{"\\" + name: name for name in _COMMAND_WORDS},
    **_by_spelling({"T": r"⊤ \top \intercal \prime", "tr": r"\tr \Tr", "R": "ℝ"}),
    **GREEK,
}

# An accent makes another name: `\hat w` is `w_hat`. `\vec` is not listed, since it is only a font.
ACCENTS = _by_spelling({"hat": r"\hat \widehat", "bar": r"\bar \overline", "tilde": r"\tilde \widetilde"})
COMBINING_ACCENTS = {"\u0302": "hat", "\u0304": "bar", "\u0305": "bar", "\u0303": "tilde"}
# A label above a name makes another name too: `w^*` is `w_star`, and `w^{(1)}` is `w_sup1`.
STAR = "star"
LABEL = "sup"

# In a bold font, 1 is a vector of ones.
BOLD_FONTS = (r"\mathbf", r"\boldsymbol", r"\bm", r"\pmb", r"\mathbb", r"\mathds", r"\mathbbm", r"\textbf", r"\vec")
FONTS = (*BOLD_FONTS, r"\mathit", r"\mathsf", r"\mathcal", r"\mathscr")
# In an upright font, a word is one name and never a product.
UPRIGHT_FONTS = (r"\mathrm", r"\textrm", r"\text", r"\mbox", r"\operatorname", r"\mathop")
BOLD_ONES = "𝟏𝟙𝟭"

# These commands change only how a formula looks.
IGNORED = frozenset(
    [
        *(r"\,", r"\!", r"\left", r"\right", r"\displaystyle", r"\textstyle", r"\limits", r"\nolimits"),
        *(r"\nonumber", r"\notag", r"\allowbreak", r"\bf", r"\rm", r"\hline", r"\hdashline"),
        *(f"\\{size}{side}" for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r")),
    ]
)
# Characters of no width, which come with pasted text.
INVISIBLE = "\u200b\u200c\u200d\u2060\u2061\u2062\ufeff\u00ad"

# LaTeX environments that only arrange formulas on the page, and those that make a matrix.
LAYOUTS = ("equation", "align", "aligned", "gather", "gathered", "split", "multline", "eqnarray", "displaymath")
MATRICES = tuple(f"{side}{size}matrix" for side in ("", "p", "b", "B") for size in ("", "small"))

# These words end an expression, unless the file has declared them as names.
STOP_WORDS = ("given", "assuming", "and", "for", "forall", "is", "in", "as")
# These words start an objective.
AIM_WORDS = ("min", "max", "minimize", "maximize", "minimise", "maximise", "argmin", "argmax", "stationary")

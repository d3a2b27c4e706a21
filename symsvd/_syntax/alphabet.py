"""What each character and each LaTeX command stands for. Whatever is not listed here is refused."""

_LOWER = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho"
_NAMES = [*_LOWER.split(), "sigma", "sigma", "tau", "upsilon", "phi", "chi", "psi", "omega"]
GREEK = {chr(0x3B1 + n): name for n, name in enumerate(_NAMES)}
GREEK |= {sign.upper(): name.capitalize() for sign, name in GREEK.items()}


def _table(spellings: dict[str, str]) -> dict[str, str]:
    return {spelling: meaning for meaning, own in spellings.items() for spelling in own.split()}


# Each sign in the one spelling that the grammar knows, with its other spellings.
SIGNS = _table(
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
# The sign that closes each one that opens.
CLOSING = {"(": ")", "[": "]", "{": "}", "⟨": "⟩", "‖(": "‖)", "|(": "|)", r"\begin": r"\end"}
RELATIONS = ("=", "!=", "<", ">", "<=", ">=")

WORDS = {
    **{"\\" + prefix + name: name for name in GREEK.values() for prefix in ("", "var")},
    **{"\\" + name: name for name in ("exp", "sin", "cos", "tanh", "min", "max", "arg", "argmin", "argmax", "ell")},
    **_table({"T": r"⊤ \top \intercal \prime", "tr": r"\tr \Tr", "R": "ℝ"}),
    **GREEK,
}
# An accent makes another name. `\vec` is only a font.
ACCENTS = _table({"hat": r"\hat \widehat", "bar": r"\bar \overline", "tilde": r"\tilde \widetilde"})
COMBINING_ACCENTS = {"\u0302": "hat", "\u0304": "bar", "\u0305": "bar", "\u0303": "tilde"}
STAR, LABEL = "star", "sup"

BOLD_FONTS = (r"\mathbf", r"\boldsymbol", r"\bm", r"\pmb", r"\mathbb", r"\mathds", r"\mathbbm", r"\textbf", r"\vec")
FONTS = (*BOLD_FONTS, r"\mathit", r"\mathsf", r"\mathcal", r"\mathscr")
# In these, a word is one name and never a product.
UPRIGHT_FONTS = (r"\mathrm", r"\textrm", r"\text", r"\mbox", r"\operatorname", r"\mathop")
BOLD_ONES = "𝟏𝟙𝟭"

# These change only how a formula looks.
IGNORED = frozenset(
    [
        *(r"\,", r"\!", r"\left", r"\right", r"\displaystyle", r"\textstyle", r"\limits", r"\nolimits"),
        *(r"\nonumber", r"\notag", r"\allowbreak", r"\bf", r"\rm", r"\hline", r"\hdashline"),
        *(f"\\{size}{side}" for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r")),
    ]
)
INVISIBLE = "\u200b\u200c\u200d\u2060\u2061\u2062\ufeff\u00ad"
LAYOUTS = ("equation", "align", "aligned", "gather", "gathered", "split", "multline", "eqnarray", "displaymath")
MATRICES = tuple(f"{side}{size}matrix" for side in ("", "p", "b", "B") for size in ("", "small"))
# These end an expression.
STOP_WORDS = ("given", "assuming", "and", "for", "forall", "is", "in", "as")

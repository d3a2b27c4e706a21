"""Names that the engine makes up. No author can type one, so none can clash with a name of the problem."""

from __future__ import annotations


class Variant(str):
    """A name that is made from a typed one, such as that of the new points of `x`.

    It serves wherever a name does. Its text only tells it from other names, and is never taken apart.
    """

    # The name that the author typed, and how many times a variant was taken of it.
    typed: str
    depth: int
    # All that was added to the typed name.
    mark: str


def variant(name: str, mark: str) -> Variant:
    """Make the name that belongs to this name and this mark."""
    made = Variant(f"{name}#{mark}")
    made.typed = typed(name)
    made.depth = depth_of_variant(name) + 1
    made.mark = f"{name.mark}#{mark}" if isinstance(name, Variant) else mark
    return made


def typed(name: str) -> str:
    """Return the name that the author typed, which is the name itself unless it is a variant."""
    return name.typed if isinstance(name, Variant) else name


def depth_of_variant(name: str) -> int:
    return name.depth if isinstance(name, Variant) else 0

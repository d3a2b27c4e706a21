"""A review as text and as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from symsvd._documents.summary import JSON_FORMAT, Summary
from symsvd._documents.verdict_lines import INDENT, detail_lines
from symsvd._errors import printable
from symsvd._judge.findings import Outcome
from symsvd._paper.finding.passages import Token
from symsvd._paper.later.deciding import Ruling
from symsvd._paper.later.lines import NOTHING
from symsvd._paper.review import Review, Reviewer
from symsvd._paper.sheet import Entry
from symsvd._paper.survey import Unread
from symsvd._syntax.printer import text


def _place(at: Token | None) -> dict[str, Any]:
    if at is None:
        return {"file": None, "line": None, "equation": None}
    return {"file": at.span.source.name, "line": at.span.line, "equation": at.equation or None}


def _said(entry: Entry) -> str:
    return entry.statement or entry.evidence


def _claim(review: Review, name: str, ruling: Ruling) -> dict[str, Any]:
    more = {
        "meaning": ruling.draft.meaning or None,
        "nearest": ruling.nearest,
        "depends_on": list(map(_said, ruling.choices)),
    }
    return Summary(review.record).claim(ruling.judgement) | {
        "name": name,
        "problem": review.number,
        **_place(ruling.at),
        **more,
    }


def first_wrong(reviews: Sequence[Review]) -> tuple[str, Ruling] | None:
    rulings = (item for review in reviews for item in review.rulings.items())
    return next((item for item in rulings if item[1].judgement.outcome is Outcome.REFUTED), None)


def summary(reviewer: Reviewer, reviews: Sequence[Review]) -> dict[str, Any]:
    wrong = first_wrong(reviews)
    unread = [
        *((None, own) for own in reviewer.survey.unread),
        *((review.number, own) for review in reviews for own in review.unread),
    ]
    return {
        "format": JSON_FORMAT,
        "problems": [
            {"problem": review.number, **_place(review.at), "dual": Summary(review.record).dual(review.dual_aim)}
            for review in reviews
        ],
        "declarations": [
            {
                "problem": review.number,
                "text": own.statement,
                "origin": str(own.origin),
                "evidence": own.evidence,
                **_place(own.at),
            }
            for review in reviews
            for own in review.declarations
        ],
        "claims": [_claim(review, *item) for review in reviews for item in review.rulings.items()],
        "unread": [{"problem": number, **_place(own.at), "reason": own.reason} for number, own in unread],
        "first_wrong": wrong[0] if wrong else None,
    }


def heading_lines(reviewer: Reviewer, review: Review) -> Iterator[str]:
    """What was inferred, and from where."""
    yield f"Problem {review.number} of {len(reviewer)}, {reviewer.paper.place(review.at)}"
    width = min(44, max(len(own.statement) for own in review.declarations))
    for entry in review.declarations:
        yield "  " + f"{entry.statement:<{width}}  # {review.sheet.source_of(entry)}".lstrip()


def unread_line(reviewer: Reviewer, unread: Unread) -> str:
    return f"{'unread':<12} {reviewer.paper.place(unread.at)}: {printable(unread.reason)}"


def _ruling_lines(reviewer: Reviewer, review: Review, name: str, ruling: Ruling) -> Iterator[str]:
    own = _claim(review, name, ruling)
    claim = ruling.draft.text.removesuffix(f" given {NOTHING}")
    yield f"{own['verdict']:<12} {reviewer.paper.place(ruling.at)}: {claim}"
    if ruling.draft.meaning:
        yield INDENT + ruling.draft.meaning
    # The problem's assumptions stand above its lines.
    declared = set(map(text, review.record.problem.assumptions))
    own |= {
        "assumptions": [one for one in own["assumptions"] if one not in declared],
        "near_miss": None if ruling.nearest else own["near_miss"],
    }
    yield from detail_lines(own, ruling.judgement)
    if ruling.nearest:
        yield f"{INDENT}the nearest true statement: {ruling.nearest}"
    for entry in ruling.choices:
        yield f"{INDENT}this depends on what symsvd chose: {_said(entry)}"


def review_lines(reviewer: Reviewer, reviews: Sequence[Review]) -> Iterator[str]:
    yield from (unread_line(reviewer, own) for own in reviewer.survey.unread)
    for review in reviews:
        yield from (*heading_lines(reviewer, review), "")
        blocks = [(own.at, list(_ruling_lines(reviewer, review, name, own))) for name, own in review.rulings.items()]
        blocks += [(own.at, [unread_line(reviewer, own)]) for own in review.unread]
        yield from (line for _, lines in sorted(blocks, key=lambda own: reviewer.in_order(own[0])) for line in lines)
        yield from [""] * bool(blocks)
    counts = Counter(str(own.judgement.outcome) for review in reviews for own in review.rulings.values())
    counts["unread"] = len(reviewer.survey.unread) + sum(len(own.unread) for own in reviews)
    yield (
        ", ".join(f"{count} {word}" for word, count in counts.items() if count) + "."
        if counts.total()
        else "No formula follows."
    )
    if wrong := first_wrong(reviews):
        yield f"The first wrong line is {reviewer.paper.place(wrong[1].at)}."

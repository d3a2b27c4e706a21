"""The few words of prose that are interpreted. Each pattern is searched in the sentence before a formula."""

from __future__ import annotations

import re

# Stands for a formula in a sentence.
FORMULA = "□"


def _cue(words: str, within: int | None = None) -> re.Pattern[str]:
    """With `within`, at most that many words follow it."""
    rest = "" if within is None else rf"(?:\W+\w+){{0,{within}}}\W*$"
    return re.compile(rf"(?<![a-z])(?:{words})(?![a-z]){rest}", re.IGNORECASE)


AIM = _cue(r"(?P<word>minimi[sz]|maximi[sz]|stationary points? of)(?:e[sr]?|ing|ation)?(?!.*imi[sz])", within=9)
SUBJECT_TO_WORDS = _cue(
    r"subject(?:ed)? to|s\. ?t\.?|such that|constrained (?:to|by)"
    r"|(?:under|with|impose|to|and) (?:\w+ ){0,3}(?:constraints?|conditions?)"
    r"|contraintes?|nebenbedingung(?:en)?|sujeto a",
    within=11,
)
# Nothing but such words may stand between two constraints.
CONNECTIVE = re.compile(r"(?i)(?:[\W\d_]|\b(?:and|for|all|every|each|any|with|also|item|et|und)\b)*")
VARIABLES = re.compile(
    rf"(?i)(?:(?:variable|unknown)s? (?:are|is)|with variables?|over)\W*(?:{FORMULA}|\W|and|\(\w+\))*$"
)
DEFINING = _cue(r"where|with|here|let|define[sd]?|defining|denot\w+|write|writing|in which|set")
ASSUMING = _cue(r"assum\w+|throughout")
# Before an assumption that is not made, and directly after one.
NOT_ASSUMING = re.compile(
    r"(?i)(?:\b(?:not(?! restrictive)|cannot|never|neither|no(?! loss)|without(?! loss)|instead of|rather than"
    r"|(?:drop|relax|remov|avoid)\w*)|n['’]t)\b(?: \w+){0,3}? assum|\bunlike\b(?:(?!\bwe\b).)*assum(?!.*assum)"
)
DENIAL = re.compile(
    r"^\W*(?:\w+ ){0,2}(?:fails|(?:does|need) not (?:\w+ )?(?:hold|apply)"
    r"|is (?:false|wrong|dropped|unnecessary|not (?:true|valid|made|met|needed|required|necessary|satisfied)))\b"
)
CASE = _cue(r"if|when|whenever|unless|cases?|not|whether|si|wenn|falls")
CONDITION = _cue(
    r"if|when|whenever|unless|suppos\w+|assum\w+|provided|cases?|not|no|never|cannot|instead|otherwise|wrong\w*|false"
    r"|examples?|e\.g\.|instance|take|choos\w+|impos\w+|requir\w+|normali[sz]\w+|initiali[sz]\w+|updat\w+|until|whether"
    r"|approximat\w+|(?:one|a|particular) solution|must meet|would|si|wenn|falls"
)
# Directly after a formula.
RESTRICTION = re.compile(
    r"^\W*(?:\w+ ){0,2}(?:if|when|whenever|unless|provided|only|assuming|is (?:false|wrong|not)|does not|fails)\b"
)
CONSEQUENCE = _cue(r"so|hence|thus|therefore|gives?|yields?|get|obtain|implies|follows|leads to", within=1)
OBJECTIVE = _cue(r"objective|cost function|energy", within=5)
# In a sentence after a problem, before what is one more constraint; and what shows that it is none.
REQUIRING = re.compile(r"(?i)^\W*(?:where|with|and)\b|\b(?:must|requir\w+|constrain\w+|restrict\w+|impos\w+)\b")
# After a list of constraints, what adds one in words.
ONE_MORE = re.compile(r"(?i)^\W*(?:and|plus|as well as|(?:together|along) with)\b.*\b(?:constraints?|conditions?)\b")
OPTIMALITY = re.compile(r"(?i)solution|optim|gradient|derivative|KKT")
ONES = re.compile(
    r"(?i)vectors? of (?:all )?(?:ones|1'?s)|(?:all[- ])?ones vectors?|vectors? (?:with|whose) .{0,20}(?:ones?|1)\b"
)
SIMPLIFYING = _cue(r"assum\w+|generality|simplicity")
CENTRED = re.compile(r"(?i)cent(?:er|re)(?:e?d|ing)|zero[- ]mean|mean (?:of )?zero|standardi[sz]ed")
LAGRANGIAN = re.compile(r"(?i)lagrang|拉格朗日|ラグランジュ")
DUAL = re.compile(r"(?i)dual|对偶|双対")
_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bs\.t)(?<!\b[eE]q)(?<!\bw\.r\.t)[.!?。](?:\s|$)(?=\s*[^\sa-z]|\s*$)"
)


def last_sentence(prose: str) -> str:
    return " ".join(_SENTENCE_END.split(prose[-1000:])[-1].split())


def first_sentence(prose: str) -> str:
    return " ".join(_SENTENCE_END.split(prose[:1000].lstrip().partition("\n\n")[0])[0].split())

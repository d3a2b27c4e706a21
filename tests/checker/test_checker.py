"""The checker accepts proofs and nothing else."""

import copy
import json
import subprocess
import sys

import pytest

from symsvd import _catalogue
from symsvd._api.derivation import engine_of
from symsvd._checker import json_reader
from symsvd._checker.algebra import Poly, number, product
from symsvd._checker.certificate import Rejected, Theorem, check
from symsvd._checker.facts import Fact, Factor, Term
from symsvd._checker.letters import letter
from symsvd._checker.signs import Signs
from symsvd._checker.spaces import ONE, Space
from symsvd._model.lowering import Lowering
from symsvd._search.proofs.prover import Prover
from tests.helpers.derivations import catalogue_derivation, derive

N = Space.named("n")
s, t, a = product(letter("s")), product(letter("t")), product(letter("a", N))


def saved(name):
    return json.loads(catalogue_derivation(name).certificates())["certificates"]


@pytest.mark.slow
@pytest.mark.parametrize("name", _catalogue.entries())
def test_saved_certificates_prove_the_same_claims(name):
    theorems = [j.theorem for j in engine_of(catalogue_derivation(name)).findings.judgements if j.theorem]
    for theorem, certificate in zip(theorems, saved(name), strict=True):
        again = json_reader.check_saved(certificate)
        assert (again.claim.left, again.claim.right, again.is_conditional) == (
            theorem.claim.left,
            theorem.claim.right,
            False,
        )


def dropped(terms, n):
    del terms[n]


def negated(terms, n):
    for monomial in (terms[n]["outer"] or terms[n]["left"])["monomials"]:
        monomial[0] = monomial[0][1:] if monomial[0][0] == "-" else "-" + monomial[0]


def misshapen(terms, n):
    terms[n]["right"] = {"shape": ["q", "q"], "monomials": [["1", [], []]]}


@pytest.mark.parametrize("name", ["svd", "matrix_svd"])
@pytest.mark.parametrize("spoil", [dropped, negated, misshapen])
def test_any_one_spoilt_term_is_rejected(name, spoil):
    count = 0
    for certificate in saved(name):
        for f, fact in enumerate(certificate["facts"]):
            for n in range(len(fact.get("terms", ()))):
                spoilt = copy.deepcopy(certificate)
                spoil(spoilt["facts"][f]["terms"], n)
                with pytest.raises(Rejected):
                    json_reader.check_saved(spoilt)
                count += 1
    assert count > 30


def test_a_wrong_gradient_is_rejected():
    certificate = saved("svd")[0]
    certificate["lagrangian"]["monomials"][0][0] = "2"
    with pytest.raises(Rejected, match="not the gradient"):
        json_reader.check_saved(certificate)


@pytest.mark.parametrize(
    ("factor", "signs", "is_granted"),
    [
        (s, Signs(), False),
        (s, Signs(frozenset(s.letters())), True),
        (s + t, Signs(frozenset(s.letters())), False),
        (s + t * t, Signs(frozenset(s.letters())), True),
        (s - t, Signs(frozenset((s + t).letters())), False),
        ((s - t).scaled(3), Signs(nonzero=(t - s,)), True),
        (s * s + t * t, Signs(), False),
        (a.T * a, Signs(), False),
        (a.T * a + number(1), Signs(), True),
    ],
)
def test_cancelling_needs_a_reason(factor, signs, is_granted):
    hypothesis = Fact("h", factor * a, Poly(N, ONE))
    claim = Fact("c", a, Poly(N, ONE), (Term(number(1), hypothesis, False, number(1)),), (Factor(factor, number(1)),))
    assert check(claim, signs).conditions == (() if is_granted else (factor,))


def test_zero_cannot_be_cancelled_and_only_the_checker_makes_theorems():
    with pytest.raises(Rejected):
        check(Fact("c", s, t, (), (Factor(number(0), number(1)),)), Signs())
    with pytest.raises(TypeError):
        Theorem(Fact("c", s, t), Signs(), (), (), None)


def test_verify_runs_without_sympy_and_shows_the_hypotheses(tmp_path):
    path = tmp_path / "proofs.json"
    path.write_text(
        derive("data a, b in R^n; parameter s; prove a = b given s a = s b; prove exp(s)^2 = exp(2 s)").certificates()
    )
    program = (
        "import sys; from symsvd._cli.main import main; s = main(sys.argv[1:]); "
        "assert not {'sympy', 'numpy'} & sys.modules.keys(); sys.exit(s)"
    )
    done = subprocess.run([sys.executable, "-c", program, "verify", path], capture_output=True, text=True, check=True)
    for part in (
        "conditional  a = b",
        "s a = s b",
        "if         s != 0",
        "products of exponentials",
        "exp(s)^2 = exp(2 s)",
        "2 of 2",
    ):
        assert part in done.stdout


@pytest.mark.parametrize(
    ("content", "status"),
    [
        ("", 2),
        ("[" * 100_000, 2),
        ('{"format": 4, "certificates": []}', 2),
        ('{"format": 1, "certificates": [7, {}]}', 1),
    ],
    ids=["empty", "deep", "newer", "malformed"],
)
def test_verify_refuses_what_is_no_certificate(run, tmp_path, content, status):
    (tmp_path / "c.json").write_text(content)
    found, out, _ = run("verify", "c.json")
    assert found == status
    assert "proved" not in out


def test_a_hypothesis_is_no_proof_and_names_cannot_forge_output(run, tmp_path):
    certificate = saved("svd")[0]
    with pytest.raises(Rejected, match="no proof"):
        json_reader.check_saved({**certificate, "facts": certificate["facts"][:1]})
    with pytest.raises(Rejected, match="not allowed"):
        json_reader.check_saved({**certificate, "letters": {"x = 0 + y": ["1", "1", "general"]}})
    certificate["facts"][-1]["name"] = "x\nproved       1 = 0\x1b[2J"
    (tmp_path / "c.json").write_text(json.dumps({"format": 1, "certificates": [certificate]}))
    out = run("verify", "c.json")[1]
    assert "\x1b" not in out
    assert sum(line.startswith("proved") for line in out.splitlines()) == 1


def test_the_search_cannot_assume_what_it_was_asked_to_prove(monkeypatch):
    monkeypatch.setattr(Prover, "prove", lambda self, name, left, right, thoroughly=False: Fact(name, left, right))
    with pytest.raises(Rejected, match="other hypotheses"):
        derive("data A, B in R^(n x n)").check("A B = B A")


def test_a_fault_in_the_lowering_is_caught_by_exact_evaluation(monkeypatch):
    product_of = Lowering._product
    monkeypatch.setattr(Lowering, "_product", lambda self, factors: product_of(self, tuple(sorted(factors, key=repr))))
    with pytest.raises(AssertionError, match="disagree"):
        derive("data A, B in R^(n x n)").check("A B = B A")


@pytest.mark.parametrize(
    "monomials",
    [
        [["1", [[["X", "Y'"] * 100 + ["X"] * 200, 1]], []]],
        [["1", [[["c"], 1]] * 8000, []]],
        [[f"1/{10**399 + n}", [], []] for n in range(14)],
    ],
    ids=["long trace", "many factors", "like terms"],
)
def test_a_small_certificate_cannot_ask_for_unbounded_work(monomials):
    poly, zero = {"shape": ["1", "1"], "monomials": monomials}, {"shape": ["n", "n"], "monomials": []}
    letters = {"X": ["n", "n", "general"], "Y": ["n", "n", "general"], "c": ["1", "1", "general"]}
    gradient = {"name": "", "left": zero, "right": zero, "gradient": "X", "extra": False}
    claim = {"name": "", "left": zero, "right": zero, "factors": [], "terms": [], "squared": False}
    with pytest.raises(Rejected, match=r"limit|like terms"):
        json_reader.check_saved(
            {"letters": letters, "lagrangian": poly, "positive": [], "nonzero": [], "facts": [gradient, claim]}
        )

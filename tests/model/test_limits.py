"""A problem that passes a limit is refused quickly, with the name of that limit."""

import subprocess
import sys

import pytest

import symsvd
from tests.helpers.derivations import derive

SQUARES = "data A, B, C in R^(n x n)\nparameter s\n"
TOO_MUCH = {
    "nesting": SQUARES + "prove " + "(" * 20_000 + "A" + ")" * 20_000 + " = A",
    "expansion": SQUARES + "prove (A + B + C)^60 = A",
    "exponent": SQUARES + "prove s^1000000 = 1",
    "digits": SQUARES + "prove ((((9^64)^64)^64)^64)^64 = 1",
    "length": SQUARES + "prove " + "s+" * 40_000 + "s = s",
    "products": SQUARES + "prove pinv((A + B + C)^6) = A",
    "file size": "# padding\n" * 100_000,
    "variables": "variable " + ", ".join(f"v{n}" for n in range(1000)),
    "nesting, 50": SQUARES + "prove A" + "'" * 10_000 + " = A",
    "products a file": SQUARES + "let X = (A + B + C)^7\n" + "prove X A = A\n" * 200,
    "operations deep": "parameter a0\n" + "".join(f"let a{n + 1} = a{n} + 1\n" for n in range(3000)),
    "limit on expansion": "index i in 1..N\ndata x_i in R^p\nfeature f0(x_i) = x_i\n"
    + "".join(f"feature f{n + 1}(x_i) = f{n}(f{n}(x_i + x_i))\n" for n in range(30)),
    "factors": SQUARES + "let X0 = A A\n" + "".join(f"let X{n + 1} = X{n} X{n}\n" for n in range(60)),
}


@pytest.mark.parametrize(
    ("statement", "ends_the_reading"),
    [
        ("prove s^1000000 = 1", True),
        ("prove " + "(" * 100 + "A" + ")" * 100 + " = A", True),
        ("let t = ((((9^64)^64)^64)^64)^64", True),
        ("index i in 1..N; data x_i in R^p; feature f(x_i) = ((((9^64)^64)^64)^64)^64 x_i; let u_i = f(x_i)", True),
        ("prove A = undeclared", False),
    ],
)
def test_a_limit_ends_the_reading_and_another_fault_does_not(statement, ends_the_reading):
    with pytest.raises(symsvd.ProblemError) as caught:
        derive(f"{SQUARES}{statement}\nlet X = later")
    assert ("later" not in str(caught.value)) == ends_the_reading


@pytest.mark.parametrize("limit", TOO_MUCH)
@pytest.mark.slow
def test_past_a_limit_it_is_named_under_a_cap_on_memory(tmp_path, limit):
    pytest.importorskip("resource")
    path = tmp_path / "large.kkt"
    path.write_text(TOO_MUCH[limit])
    capped = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_AS, (1 << 29, 1 << 29)); "
        "from symsvd._cli.main import main; sys.exit(main())"
    )
    program = capped if sys.platform == "linux" else "import symsvd.__main__"
    process = subprocess.run([sys.executable, "-c", program, "check", path], capture_output=True, text=True, timeout=60)
    assert process.returncode == 2
    assert "limit" in process.stderr
    assert limit in process.stderr or limit == "file size"
    assert len(process.stderr) < 2000

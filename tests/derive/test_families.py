"""Families: against the same problem with its members written out, and against the primal problem solved directly."""

import json
import pickle
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import symsvd
from symsvd import ProblemError, SolverError
from symsvd._checker import json_reader
from symsvd._checker.certificate import Rejected
from symsvd.kernels import RBF, Linear
from tests.helpers.derivations import SCALE, catalogue_derivation, derive
from tests.helpers.random_families import RandomFamily, written_out

VIEWS = "index v, u in 1..V;index i in 1..N;feature phi_v(x_i) in R^(d_v);variable w_v in R^(d_v);"
CLASSES = "index v, u in 1..V;index i in 1..N;feature phi(x_i) in R^d;variable w_v in R^d;data y_iv;"
TASKS = "index v, u in 1..V;index i in 1..N_v;feature phi(x_vi) in R^d as Phi;variable w_v in R^d;data y_vi;"
PROBLEMS = {
    "views": VIEWS + "data y_i;parameter gamma > 0;parameter eta_v > 0;variable b, e_i;"
    "minimize J = sum_v [eta_v w_v'w_v] + gamma e'e;subject to;alpha_i: sum_v [w_v' phi_v(x_i)] + b + e_i = y_i",
    "coupled errors": VIEWS + "data y_i;parameter gamma, rho > 0;variable b_v, e_vi;"
    "stationary J = sum_v [w_v'w_v + (gamma - rho) e_v'e_v + rho sum_u [e_u'e_v]];subject to;"
    "alpha_vi: w_v' phi_v(x_i) + b_v + e_vi = y_i",
    "components": VIEWS + "parameter gamma > 0;parameter eta_v > 0;variable b, e_i;"
    "stationary J = gamma e'e - sum_v [eta_v w_v'w_v];subject to;alpha_i: e_i = sum_v [w_v' phi_v(x_i)] + b;"
    "eigenvalue lambda = 1/gamma",
    "correlations": VIEWS + "parameter gamma > 0;variable e_vi;"
    "stationary J = sum_v [gamma sum_u [e_u'e_v] - e_v'e_v - w_v'w_v];subject to;alpha_vi: e_vi = w_v' phi_v(x_i);"
    "eigenvalue lambda = 1/gamma",
    "margins of views": VIEWS + "data y_i;parameter gamma > 0;parameter eta_v > 0;variable b, xi_i;"
    "minimize J = sum_v [eta_v w_v'w_v] + gamma sum_i xi_i;subject to;"
    "alpha_i: y_i (sum_v [w_v' phi_v(x_i)] + b) >= 1 - xi_i;mu_i: xi_i >= 0",
    "classes": CLASSES + "assume y_iv^2 = 1;parameter gamma > 0;variable b_v, e_iv;"
    "minimize J = sum_v [w_v'w_v + gamma e_v'e_v];subject to;alpha_iv: y_iv (w_v' phi(x_i) + b_v) + e_iv = 1",
    "margins of classes": CLASSES + "parameter gamma > 0;variable b_v, xi_iv;"
    "minimize J = sum_v [w_v'w_v + gamma sum_i xi_iv];subject to;"
    "alpha_iv: y_iv (w_v' phi(x_i) + b_v) >= 1 - xi_iv;mu_iv: xi_iv >= 0",
    "tasks": TASKS + "parameter gamma > 0;variable c in R^d;variable b_v, e_vi;"
    "minimize J = c'c + sum_v [w_v'w_v + gamma e_v'e_v];subject to;alpha_vi: (c + w_v)' phi(x_vi) + b_v + e_vi = y_vi",
    "margins of tasks": TASKS + "parameter gamma > 0;variable xi_vi;"
    "minimize J = sum_v [w_v'w_v + ||w_v - sum_u [w_u]/V||^2 + gamma sum_i xi_vi];subject to;"
    "alpha_vi: y_vi w_v' phi(x_vi) >= 1 - xi_vi;mu_vi: xi_vi >= 0",
}


def inputs_for(text, count):
    """Make the inputs for the family, and the same inputs for its members written out."""
    numbers = np.random.default_rng(count)
    points = [7 + n if "N_v" in text else 7 for n in range(count)]
    widths = [2 + n if "d_v" in text else 2 for n in range(count)]
    features = [numbers.normal(size=shape) for shape in zip(points, widths, strict=True)]
    labels = [np.resize([1.0, -1.0, n % 2 * 2 - 1], size) for n, size in enumerate(points)]
    families = {"Phi": features} if "phi(x_i)" not in text else {}
    families |= {"y": labels} if re.search("y_(vi|iv)", text) else {}
    families |= {"eta": list(numbers.uniform(0.5, 2, count))} if "eta_v" in text else {}
    shared = {"Phi": features[0], "y": labels[0], "gamma": 1.5, "rho": 0.4}
    wanted = {"Phi": True, "y": "data y" in text, "gamma": "eigenvalue" not in text, "rho": "rho" in text}
    shared = {name: value for name, value in shared.items() if wanted[name] and name not in families}
    apart = {f"{name}{n}": value for name, values in families.items() for n, value in enumerate(values, 1)}
    return shared | families, shared | apart


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_family_is_its_members_written_out(name):
    text = PROBLEMS[name]
    solve = derive(text.replace("[", "(").replace("]", ")")).solver()
    for count in (1, 2, 3):
        together, apart = inputs_for(text, count)
        spelled = written_out(text.replace(" as Phi", " as Phi_v"), count)
        solution = solve(**together)
        expected = derive(spelled).solver()(**apart)
        if "lambda" in expected:
            assert solution["lambda"][:2] == pytest.approx(expected["lambda"][:2])
        weights = np.concatenate([solution["w"][n] for n in range(count)])
        expected_weights = np.concatenate([expected[f"w{n + 1}"] for n in range(count)])
        if "lambda" in expected:
            weights = weights[:, 0] / weights[0, 0]
            expected_weights = expected_weights[:, 0] / expected_weights[0, 0]
        assert weights == pytest.approx(expected_weights, abs=1e-6)


@pytest.mark.parametrize("seed", range(16 * SCALE))
def test_random_families_agree_with_the_primal_problem(seed):
    problem = RandomFamily(seed)
    derivation = derive(problem.text)
    weights, outputs = problem.solved()
    solution = derivation.solver()(**problem.inputs)
    assert derivation.dual.kind == "linear"
    assert np.concatenate(solution["w"]) == pytest.approx(np.concatenate(weights), abs=1e-7)
    if problem.kind == "tasks":
        values = [solution.evaluate("f", Phi=features)[n] for n, features in enumerate(problem.features)]
    else:
        values = np.atleast_2d(solution.evaluate("f", Phi=problem.inputs["Phi"]))
    assert np.concatenate(values) == pytest.approx(np.concatenate(outputs), abs=1e-7)
    equation = derivation.json()["dual"]["equations"][0]["text"]
    assert derivation.check(equation).verdict in ("proved", "conditional")


ALGEBRA = "index v, u in 1..V;data a_v, b_v in R^n;data A_v in R^(n x d_v);"
ALGEBRA += "parameter c_v > 0;parameter r_uv;let s_v = sum_u r_uv a_u"


@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("(sum_v a_v)' sum_v b_v = sum_v sum_u a_u' b_v", "(sum_v a_v)' sum_v b_v = sum_v a_v' b_v"),
        ("sum_v c_v/(sum_u c_u) = 1", "1/(sum_v c_v) = sum_v 1/c_v"),
        ("sum_v sum_{u != v} a_u' a_v = 2 sum_{u < v} a_u' a_v", "sum_v sum_{u != v} a_u' a_v = sum_{u < v} a_u' a_v"),
        ("sum_v sum_{u < v} c_u c_v = sum_{u < v} c_u c_v", "sum_{u < v} c_u c_v = (sum_v c_v)^2/2"),
        ("sum_u s_u = sum_v sum_u r_vu a_v", "sum_u s_u = sum_v sum_u r_vu a_u"),
        ("sum_{u != v} 1 = V - 1", "sum_{u != v} c_u = (V - 1) c_v"),
        ("tr(sum_v A_v A_v') = sum_v ||A_v||^2", "sum_v tr(A_v' A_v) = V ||A_v||^2"),
        ("sum_v a_v = sum_u b_u given a_v = b_v", "a_v = b_v given sum_v a_v = sum_v b_v"),
        ("||sum_v a_v||^2 <= V sum_v ||a_v||^2", "||sum_v a_v||^2 <= sum_v ||a_v||^2"),
        ("sum_v c_v a_v' a_v >= 0", "sum_v c_v a_v' b_v >= 0"),
        ("grad(||sum_u c_u a_u||^2, a_v) = 2 c_v sum_u c_u a_u", "grad(||sum_u c_u a_u||^2, a_v) = 2 c_v^2 a_v"),
        ("grad(logdet(sum_u c_u), c_v) = 1/(sum_u c_u)", "grad(logdet(sum_u c_u), c_v) = 1/c_v"),
    ],
)
def test_sums_over_members(true, false):
    derivation = derive(ALGEBRA)
    assert (derivation.check(true).verdict, derivation.check(false).verdict) == ("proved", "refuted")


def test_a_table_gives_its_columns_without_being_a_family():
    derivation = derive("index i in 1..N;index l in 1..m;data y_il")
    assert (derivation.check("sum_l y_l y_l' = y y'").verdict, derivation.check("y_l' y_l = tr(y'y)").verdict) == (
        "proved",
        "refuted",
    )


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("prove sum_v A_v = 0", "differ in size"),
        ("prove A = 0", "each use names a member, as A_v"),
        ("prove sum_{u < v} a_u' b_v = 0", "symmetric in u and v"),
        ("prove sum_v c_v sum_{u < v} c_u c_v = 0", "leave out sum_v"),
        ("prove grad(a_u' a_u, a_v) = 0", "not the same formula for all"),
        ("index i in 1..N_v;data y_i", "needs v too"),
        ("data B in R^(d_v)", "needs that index"),
    ],
)
def test_what_has_no_meaning_is_refused(statement, message):
    with pytest.raises(ProblemError, match=message):
        derive(f"{ALGEBRA};{statement}")


SCORES = """index l in 1..k-1;index i in 1..N;feature phi(x_i) in R^d;data D in R^(N x N) diagonal > 0
parameter gamma_l > 0;variable w_l in R^d;variable e_l in R^N;variable b_l
minimize J = 1/2 sum_l w_l'w_l - 1/2 sum_l gamma_l e_l' inv(D) e_l;subject to alpha_l: e_l = Phi w_l + b_l ones(N)
let Omega = Phi Phi';let M = eye(N) - ones(N) ones(N)' inv(D)/(ones(N)' inv(D) ones(N))"""


def test_a_set_of_scores_is_centred_like_one():
    derivation = derive(SCORES)
    x = np.random.default_rng(0).normal(size=(9, 2))
    assert [equation["text"] for equation in derivation.json()["dual"]["equations"]] == [
        "inv(D) M Omega alpha_l = lambda_l alpha_l"
    ]
    gram = RBF()(x, x)
    degrees = gram.sum(axis=1)
    centring = np.eye(9) - np.outer(np.ones(9), 1 / degrees) / np.sum(1 / degrees)
    expected = np.sort(np.linalg.eigvals(centring @ gram / degrees[:, None]).real)[::-1]
    for inputs in ({"Omega": gram, "k": 4}, {"K": gram, "rank": 3}):
        solution = derivation.solver()(D=degrees, **inputs)
        assert (solution["lambda"], solution["alpha"].shape) == (pytest.approx(expected[:3]), (3, 9))
    assert derivation.check("sum_l 1 = k - 1")
    assert derivation.check("alpha ones(N) = 0")


@pytest.fixture
def views():
    numbers = np.random.default_rng(0)
    return {"Phi": [numbers.normal(size=(6, 2)), numbers.normal(size=(6, 3))], "y": numbers.normal(size=6), "gamma": 2}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"eta": [1, 2, 3]}, "eta has 3 members, where there should be V = 2, as Phi has it: eta_3 is too many"),
        ({"eta": [1]}, "eta_2 is missing"),
        ({"eta": [1, -1]}, "eta_v > 0 for v = 2"),
        ({"Phi": [np.ones((6, 2)), np.ones((5, 2))]}, "Phi_2 has the wrong shape: 5 where there should be N = 6"),
        ({"Phi": None, "x": np.ones((6, 2)), "kernel": RBF()}, "no input shows how many members"),
    ],
)
def test_an_error_names_the_member(views, change, message):
    with pytest.raises(SolverError, match=message):
        catalogue_derivation("multi_view").solver()(**views | {"eta": 1} | change)


def test_a_table_may_come_either_way_round(views):
    solve = catalogue_derivation("multi_output").solver()
    y = np.arange(12.0).reshape(6, 2) ** 2
    first, *others = (solve(Phi=views["Phi"][0], gamma=1, y=table) for table in (y, y.T, list(y.T), y.tolist()))
    assert (first["alpha"].shape, first["w"].shape, first["b"].shape) == ((6, 2), (2, 2), (2,))
    assert all(solution["alpha"] == pytest.approx(first["alpha"]) for solution in others)


def test_members_that_share_a_matrix_share_its_factorisation(views):
    y = np.resize([1.0, -1, -1, 1, 1, 1, -1], (6, 4))
    assert (
        catalogue_derivation("multiclass")
        .solver()(x=views["Phi"][0], y=y, gamma=2, kernel=RBF())
        .method.endswith("once for 4 members")
    )


def test_a_sum_of_kernels_takes_the_memory_of_one():
    x = np.random.default_rng(0).normal(size=(1200, 3))
    solve = catalogue_derivation("multi_view").solver()
    peaks = []
    for count in (1, 8):
        tracemalloc.start()
        solve(x=x, y=x[:, 0], gamma=1, eta=1, kernel=[RBF(gamma=n + 1) for n in range(count)])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.4 * peaks[0]


def test_the_solver_needs_no_condition_of_the_symmetric_form(views):
    derivation = derive(
        PROBLEMS["coupled errors"].replace("b_v, ", "").replace("+ b_v", "").replace("[", "(").replace("]", ")")
    )
    solution = derivation.solver()(**views, rho=views["gamma"])
    assert "gamma != rho" in derivation.dual.conditions
    assert solution["alpha"][0] == pytest.approx(4 * solution["e"].sum(axis=0))


def test_tasks_survive_saving_pickling_and_export(tmp_path):
    numbers = np.random.default_rng(0)
    module = {}
    x = [numbers.normal(size=(n, 2)) for n in (4, 6)]
    inputs = {"x": x, "y": [points[:, 0] for points in x], "gamma": 3, "nu": 2}
    solution = catalogue_derivation("multi_task").solver()(**inputs, kernel=Linear())
    expected = catalogue_derivation("multi_task").solver()(**inputs | {"x": None, "Phi": x}).evaluate("f", Phi=x[0])
    solution.save(tmp_path / "tasks.npz")
    exec(catalogue_derivation("multi_task").export(), module)
    exported = module["solve"](**inputs, kernel=lambda a, b: a @ b.T)
    for restored in (
        solution,
        symsvd.Solution.load(tmp_path / "tasks.npz"),
        pickle.loads(pickle.dumps(solution)),
        exported,
    ):
        assert [len(alpha) for alpha in restored["alpha"]] == [4, 6]
        assert restored.evaluate("f", x=x[0]) == pytest.approx(expected)


def test_members_on_the_command_line(run, views):
    for name, value in zip("aby", (*views["Phi"], views["y"]), strict=True):
        np.savetxt(f"{name}.csv", value, delimiter=",")
    arguments = "solve multi_view --data x_1=a.csv x_2=b.csv y=y.csv --set gamma=2 eta=[1,2]"
    arguments += " --kernel K_1=linear --kernel K_2=linear --json"
    status, out, _ = run(*arguments.split())
    assert (status, json.loads(out)["alpha"]) == (
        0,
        pytest.approx(catalogue_derivation("multi_view").solver()(**views, eta=[1, 2])["alpha"]),
    )
    assert "x_1 is missing" in run(*arguments.replace("x_1", "x_3").split())[2]
    with_features = "solve multi_view --data Phi_1=a.csv Phi_2=b.csv y=y.csv --set gamma=2 eta=1 -o s.csv"
    assert run(*with_features.split())[0] == 0
    assert "w_2,3,1," in Path("s.csv").read_text()


def test_families_in_pytorch(views):
    torch = pytest.importorskip("torch")
    solution = catalogue_derivation("multi_view").solver()(**views, eta=[1, 2])
    weights = [torch.tensor(weight, requires_grad=True) for weight in solution["w"]]
    value = pytest.importorskip("symsvd.torch").objective("multi_view")(**views, eta=[1, 2], w=weights, b=solution["b"])
    value.backward()
    assert value.item() == pytest.approx(views["y"] @ solution["alpha"] / 2)
    assert max(weight.grad.abs().max() for weight in weights) < 1e-10


def test_a_table_of_targets_in_scikit_learn():
    sklearn = pytest.importorskip("symsvd.sklearn")
    x = np.random.default_rng(0).normal(size=(30, 2))
    labels = (x[:, 0] > 0).astype(int) + (x[:, 1] > 0)
    together, apart = (
        sklearn.estimator(name).fit(x, labels).decision_function(x) for name in ("multiclass", "classifier")
    )
    assert together == pytest.approx(apart)
    assert sklearn.estimator("multi_output").fit(x, x).predict(x)[:, 1] == pytest.approx(
        sklearn.estimator("regression").fit(x, x[:, 1]).predict(x)
    )
    with pytest.raises(SolverError, match="call the solver"):
        sklearn.estimator("multi_view")


def test_a_certificate_fails_without_its_sums_or_at_other_members():
    spoiled = 0
    for saved in json_reader.certificates(
        derive(f"{ALGEBRA};prove sum_v c_v a_v = sum_v c_v b_v given a_u = b_u").certificates()
    ):
        json_reader.check_saved(saved)
        terms = [term for fact in saved["facts"] for term in fact.get("terms", ())]
        for term in (term for term in terms if term.get("over")):
            for key, wrong in (("over", []), ("renaming", {}), ("renaming", {"u:V": "u:n"})):
                right = term[key]
                term[key] = wrong
                with pytest.raises(Rejected):
                    json_reader.check_saved(saved)
                term[key] = right
                spoiled += 1
    assert spoiled


def test_a_member_may_stand_behind_two_axes():
    derivation = derive(
        "index v in 1..V;index l in 1..m;index i in 1..N;feature phi_v(x_i) in R^(d_v);variable w_vl in R^(d_v);"
        "data y_ilv;variable e_ilv;minimize J = sum_v sum_l w_vl'w_vl + sum_v sum_l sum_i e_ilv^2;"
        "subject to a_ilv: w_vl'phi_v(x_i) + e_ilv = y_ilv"
    )
    numbers = np.random.default_rng(0)
    maps = [numbers.normal(size=(4, 2)), numbers.normal(size=(4, 3))]
    y = numbers.normal(size=(4, 2, 2))
    errors = [np.linalg.solve(np.eye(4) + features @ features.T, y[:, :, v]) for v, features in enumerate(maps)]
    assert derivation.solver()(Phi=maps, y=y)["e"] == pytest.approx(np.stack(errors, axis=2))


def test_a_square_list_is_not_guessed_at():
    y = np.arange(9.0).reshape(3, 3)
    for listed in (list(y), y.tolist()):
        with pytest.raises(SolverError, match="rows or its members"):
            catalogue_derivation("multi_output").solver()(Phi=np.eye(3), y=listed, gamma=1)


@pytest.mark.parametrize("line", ["let P_v = sum_{u < v} a_u a_v", "prove a_v sum_{u < v} a_u a_v = 0"])
def test_a_sum_over_pairs_is_not_taken_for_a_partial_sum(line):
    with pytest.raises(ProblemError, match="v stands outside it"):
        derive("index v, u in 1..V;data a_v;" + line)


def test_a_weight_that_sums_over_classes_is_printed_with_enough_indices():
    derivation = derive(
        "index i in 1..N;index r, q in 1..k;feature phi(x_i) in R^d;data c_ir;variable w_r in R^d;variable xi_i;"
        "minimize J = sum_r w_r'w_r + sum_i xi_i;"
        "subject to eta_ir: sum_q c_iq w_q'phi(x_i) + c_ir - w_r'phi(x_i) >= 1 - xi_i"
    )
    assert derivation.dual.kind == "qp" and "@" not in derivation.text()


def test_a_member_picks_no_row():
    derivation = derive("index v in 1..50; data X_v in R^(p x q); data A in R^(50 x p)")
    with pytest.raises(symsvd.ProblemError, match="picks a member"):
        derivation.check("sum_v row(A, v) = 50 row(A, v)")


def test_a_certificate_keeps_the_sign_of_a_member_that_stands_only_in_a_sum(run):
    Path("p.kkt").write_text("index v in 1..V\nparameter g_v > 0\ndata X_v in R^(p x q)\nprove sum_v g_v > 0")
    assert run("check", "p.kkt", "--certificates", "c.json")[0] == 0
    assert run("verify", "c.json")[0] == 0


def test_a_list_that_could_be_points_or_views_is_refused():
    views = list(np.random.default_rng(0).normal(size=(2, 30)))
    with pytest.raises(symsvd.SolverError, match="2 points, or the points of 2 members"):
        symsvd.solvers.multi_view_kpca(x=views, eta=[1, 1], kernel="rbf")


def test_uncoupled_parts_may_share_only_their_first_block():
    solve = derive("""index l in 1..L; index i in 1..N; feature phi_l(x_i) in R^(d_l); data y_li, z_li
        variable w_l, u_l in R^(d_l); variable b_l, e_li, r_li
        minimize J = sum_l (w_l'w_l + u_l'u_l) + sum_l sum_i (e_li^2 + r_li^2); subject to
        alpha_li: w_l' phi_l(x_i) + e_li = y_li; beta_li: u_l' phi_l(x_i) + b_l + r_li = z_li""").solver()
    x = np.random.default_rng(0).normal(size=(9, 2))
    y = np.arange(9.0)
    solution = solve(x=x, y=[y, -y], z=[y, y**2], kernel="rbf")
    assert np.allclose(solution["e"][0], np.linalg.solve(symsvd.kernels.RBF()(x, x) + np.eye(9), y))

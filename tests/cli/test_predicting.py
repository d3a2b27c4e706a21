"""From one table to predictions, on the command line and with DataFrames."""

import csv
import inspect
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge, RidgeClassifier

from symsvd import ProblemError, Solution, SolverError, _catalogue, solvers
from symsvd.kernels import RBF
from tests.helpers.derivations import derive
from tests.helpers.paths import STORED

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(RANDOM.normal(size=(40, 3)), columns=["a", "b", "c"])
TABLE["price"] = TABLE.a - 2 * TABLE.c + RANDOM.normal(size=40) / 3
TABLE["kind"] = np.select([TABLE.price < -1, TABLE.price > 1], ["=low", "high"], "mid")
TABLE["is_high"] = (TABLE.price > 0).astype(int)
TABLE["remark"] = ["seen, once", None] * 20
TABLE["side"] = np.where(TABLE.price > 0, "up", "down")
FIT, NEW = TABLE[:30], TABLE[30:]
POINTS = ["a", "b", "c"]
LINEAR = ["--set", "gamma=2", "--kernel", "linear"]


@pytest.fixture
def tables(run):
    FIT.to_csv("t.csv", index=False)
    NEW[TABLE.columns[::-1]].to_csv("new.csv", index=False)


def test_a_regression_and_its_error(run, tables):
    peer = Ridge(0.5).fit(FIT[POINTS], FIT.price)
    out = run("solve", "regression", "--data", "x=t.csv:a,b,c", "y=t.csv:price", *LINEAR, "-o", "s.npz", "--json")[1]
    assert json.loads(out)["rmse"] == pytest.approx(np.sqrt(np.mean((peer.predict(FIT[POINTS]) - FIT.price) ** 2)))
    expected = peer.predict(NEW[POINTS])
    for points in ("new.csv", "new.csv:c,a,b", "new.csv:6-8"):
        assert json.loads(run("predict", "s.npz", "--data", f"x={points}", "--json")[1]) == {
            "f": pytest.approx(expected)
        }
    status, _, messages = run("predict", "s.npz", "--data", "x=new.csv", "y=new.csv", "-o", "out.csv")
    assert status == 0 and f"error is {np.sqrt(np.mean((expected - NEW.price) ** 2)):.6g}" in messages
    assert pd.read_csv("out.csv").f.to_numpy() == pytest.approx(expected)
    assert "lacks the column c" in run("predict", "s.npz", "--data", "x=new.csv:a,b,price")[2]
    assert "would be lost" in run("predict", "s.npz", "--data", "x=new.csv:a,b,c", "-o", "new.csv")[2]


@pytest.mark.parametrize(
    ("name", "column"), [("classifier", "side"), ("classifier", "is_high"), ("multiclass", "kind")]
)
def test_labels_come_back_as_they_were_written(run, tables, name, column):
    peer = RidgeClassifier(0.5).fit(FIT[POINTS], FIT[column])
    out = run("solve", name, "--data", "x=t.csv:1-3", f"y=t.csv:{column}", *LINEAR, "-o", "s.npz", "--plot", "p.svg")[1]
    assert f"accuracy is {peer.score(FIT[POINTS], FIT[column]):.6g}" in out
    predictions = json.loads(run("predict", "s.npz", "--data", "x=new.csv", f"y=new.csv:{column}", "--json")[1])
    assert predictions["label"] == peer.predict(NEW[POINTS]).tolist() == Solution.load("s.npz").predict(x=NEW).tolist()
    assert predictions["accuracy"] == peer.score(NEW[POINTS], NEW[column])
    written = [row["label"] for row in csv.DictReader(run("predict", "s.npz", "--data", "x=new.csv")[1].splitlines())]
    assert written == [str(label).replace("=", "'=") for label in predictions["label"]]


def test_three_classes_are_not_taken_for_two(run, tables):
    assert "has 3 (=low, high, mid)" in run("solve", "classifier", "--data", "x=t.csv:a", "y=t.csv:kind", *LINEAR)[2]


def test_rows_are_matched_by_their_names(run):
    Path("x.csv").write_text("name,x\nr,1\ns,2\nt,3\nu,4\n")
    Path("y.csv").write_text("name,y\nu,8\nr,2\nt,6\ns,4\n")
    command = [
        "solve",
        "regression",
        "--data",
        "x=x.csv",
        "y=y.csv",
        "--set",
        "gamma=1e9",
        "--kernel",
        "linear",
        "--json",
    ]
    assert json.loads(run(*command)[1])["b"] == pytest.approx(0, abs=1e-6)
    Path("y.csv").write_text("name,y\nv,8\nr,2\nt,6\ns,4\n")
    assert 'only x has the row "u"' in run(*command)[2]


def test_each_model_that_the_data_are_enough_for(run, tables):
    arguments = ["--kernel", "rbf:gamma=scale", "--rank", 2, "-o", "s.npz"]
    run(
        "solve",
        "pls",
        "--data",
        "x=t.csv:a,b",
        "z=t.csv:c,price",
        *arguments,
        "--plot",
        "p.png",
        "--labels",
        "t.csv:kind",
    )
    assert list(json.loads(run("predict", "s.npz", "--data", "z=new.csv", "--json")[1])) == ["second_score"]
    predictions = json.loads(run("predict", "s.npz", "--data", "x=t.csv", "z=t.csv", "--json")[1])
    assert np.array(predictions["score"]) == pytest.approx(Solution.load("s.npz")["e"])
    assert "takes no q" in run("predict", "s.npz", "--data", "q=t.csv:a")[2]
    run("solve", "spectral_clustering", "--data", "x=t.csv:a,b", *arguments)
    assert run("predict", "s.npz", "--data", "x=new.csv")[1].startswith("score_1,score_2,cluster\n")


def test_data_frames_are_matched_by_their_columns():
    solution = pickle.loads(pickle.dumps(solvers.regression(x=FIT[POINTS], y=FIT.price, gamma=1, kernel=RBF(0.3))))
    assert (
        solution.evaluate("f", x=NEW[TABLE.columns[::-1]]) == solution.evaluate("f", x=NEW[POINTS].to_numpy())
    ).all()
    with pytest.raises(SolverError, match="lacks the column b"):
        solution.evaluate("f", x=NEW[["a", "c", "price"]])


def test_a_stored_solution_with_names():
    solution = Solution.load(STORED / "solution-3-names.npz")
    assert solution.predict(x=pd.DataFrame({"b": [0, 0], "a": [-5, 5]})).tolist() == ["left", "right"]


X, Z = FIT[POINTS].to_numpy(), FIT[["price", "a", "b"]].to_numpy()
SIGNS = np.sign(Z[:, 0])


@pytest.mark.parametrize(
    ("name", "inputs", "model", "new", "scores"),
    [
        ("cca", {"z": Z, "nu1": 1, "nu2": 2}, "second_score", {"z": Z}, lambda solution: solution["r"]),
        ("pls", {"z": Z}, "score", {"x": X}, lambda solution: solution["e"]),
        ("primal_attention", {}, "key_score", {"x": X}, lambda solution: solution["r"]),
        (
            "asymmetric_classifier",
            {"y": SIGNS, "gamma": 2},
            "source",
            {"x": X},
            lambda solution: SIGNS * (1 - solution["e"]),
        ),
        (
            "asymmetric_classifier",
            {"y": SIGNS, "gamma": 2},
            "target",
            {"x": X},
            lambda solution: SIGNS * (1 - solution["h"]),
        ),
        (
            "restricted_kernel_machine",
            {"z": Z, "eta1": 1, "eta2": 2},
            "score",
            {"x": X, "z": Z},
            lambda solution: solution["h"],
        ),
    ],
)
def test_models_at_the_training_points(name, inputs, model, new, scores):
    solve = getattr(solvers, name)
    kernel = "rbf" if "z" in inputs else "sne"
    rank = {"rank": 3} if "rank" in inspect.signature(solve).parameters else {}
    solution = solve(x=X, kernel=kernel, **inputs, **rank)
    assert solution.evaluate(model, **new) == pytest.approx(scores(solution))


def test_plots_and_the_notebooks_table():
    solution = solvers.regression(x=X, y=Z[:, 0], gamma=5, kernel=RBF(0.3))
    drawn = solution.plot().axes[0].lines[0].get_xydata()
    assert drawn == pytest.approx(np.c_[Z[:, 0], Z[:, 0] - solution["alpha"] / 5])
    assert f"<th>b</th><td></td><td>{solution['b']:.6g}</td>" in solution._repr_html_()
    solution = solvers.kpca(x=X, kernel=RBF(0.3), rank=2)
    figure = solution.plot(labels=FIT.side)
    assert np.array(figure.axes[1].collections[1].get_offsets()) == pytest.approx(solution["e"][SIGNS > 0])
    assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("default w = 1", "data or a parameter"),
        ("default c_i = e_i", "known values"),
        ("default c_i = 2 c_i", "values that have none"),
        ("default gamma = y_i", "indices and the shape"),
        ("cluster by g", "declared above"),
        ("cluster by f", "names the scores"),
    ],
)
def test_faulty_defaults_and_clusters(line, message):
    with pytest.raises(ProblemError, match=message):
        derive(_catalogue.load("weighted_regression")[1] + line)


def test_a_default_is_for_what_is_not_passed_and_gives_way_to_a_declared_name():
    solve = derive(_catalogue.load("regression")[1] + "default gamma = 3/tr(K)").solver()
    for given, gamma in ({}, 3 / (X**2).sum()), ({"gamma": 4}, 4):
        assert solve(Phi=X, y=SIGNS, **given)["w"] == pytest.approx(Ridge(1 / gamma).fit(X, SIGNS).coef_)
    text = "data default, cluster; variable u, v; min J = u^2 + v^2 subject to; default u = 1; cluster v = 1"
    assert derive(text).solver()(default=2, cluster=4)["u"] == pytest.approx(0.5)


def test_labels_under_other_names_or_with_gaps_are_refused(run, tables):
    run("solve", "classifier", "--data", "x=t.csv:a,c", "y=t.csv:is_high", *LINEAR, "-o", "s.npz")
    (NEW.is_high + 1).to_csv("y.csv", index=False)
    assert "label 2 is not among the fit's" in run("predict", "s.npz", "--data", "x=new.csv", "y=y.csv")[2]
    np.save("y.npy", [1, np.nan] * 15)
    assert "NaN" in run("solve", "classifier", "--data", "x=t.csv:a,c", "y=y.npy", *LINEAR)[2]


def test_a_plot_at_other_points():
    solution = solvers.kpca(x=X, kernel=RBF(0.3), rank=2)
    drawn = solution.plot(x=Z, labels=["a", None] * 15).axes[1].collections[1].get_offsets()
    assert np.array(drawn) == pytest.approx(solution.evaluate("score", x=Z[::2]))
    with pytest.raises(SolverError, match="takes no label"):
        solution.plot(label=SIGNS)
    assert solvers.multi_output(x=X, y=Z, gamma=1, kernel="rbf").plot(x=X, y=Z).axes[0].get_title().startswith("Pred")


def write_clusters(labels, size=2):
    """Write a table with a tight cluster of points for each label, and return its column of labels."""
    column = [label for label in labels for _ in range(size)]
    with open("t.csv", "w", newline="", encoding="utf-8") as file:
        rows = ([10 * (row // size) + row % size / 10, label] for row, label in enumerate(column))
        csv.writer(file).writerows([["a", "kind"], *rows])
    return column


def fit_clusters(run, problem, labels="t.csv:kind"):
    arguments = ["--kernel", "rbf:gamma=0.1", "--set", "gamma=100", "-o", "s.npz"]
    return run("solve", problem, "--data", "x=t.csv:a", f"y={labels}", *arguments)


@pytest.mark.parametrize(
    "labels",
    [
        ["5_6", "7_8"],
        ["007", "7"],
        ["1.0", "1"],
        ["1.0", "2.0"],
        ["1.0", "-1.0"],
        ["1e3", "2e3"],
        ["+1", "-1"],
        ["−1", "1"],
        ["1", "2.5"],
        ["0,5", "1,5"],
        ["NA", "EU", "AS"],
        ["nan", "inf"],
        ["True", "False"],
        ["١", "٢"],
        ["9007199254740992", "9007199254740993"],
        ["+ve", "-ve", "+/-"],
        ["a", "A", "1 – 5"],
    ],
)
@pytest.mark.parametrize("is_alone", [False, True])
def test_labels_come_back_as_they_were_typed(run, labels, is_alone):
    column = write_clusters(labels)
    Path("y.csv").write_text("\n".join(["kind", *(f'"{label}"' for label in column)]), encoding="utf-8")
    source = "y.csv" if is_alone else "t.csv:kind"
    assert "accuracy is 1." in fit_clusters(run, "classifier" if len(labels) == 2 else "multiclass", source)[1]
    rows = csv.DictReader(run("predict", "s.npz", "--data", "x=t.csv")[1].splitlines())
    assert [row["label"] for row in rows] == column
    predictions = json.loads(run("predict", "s.npz", "--data", "x=t.csv", f"y={source}", "--json")[1])
    assert (list(map(str, predictions["label"])), predictions["accuracy"]) == (column, 1)
    assert sorted(map(str, Solution.load("s.npz").labels)) == sorted(labels)


@pytest.mark.parametrize(("low", "high"), [("-1", "+1"), ("9", "010"), ("-1.0", "1.0")])
def test_the_larger_number_is_the_positive_class(run, low, high):
    write_clusters([high, low])
    fit_clusters(run, "classifier")
    assert np.sign(Solution.load("s.npz").evaluate("f", x=[[0], [10]])).tolist() == [1, -1]


def test_labels_that_numpy_saved_are_numbers_and_match_any_spelling(run):
    write_clusters(["+1", "-1"])
    np.savetxt("y.txt", [1, 1, -1, -1])
    fit_clusters(run, "classifier", "y.txt")
    predictions = json.loads(run("predict", "s.npz", "--data", "x=t.csv", "y=t.csv:kind", "--json")[1])
    assert (predictions["label"], predictions["accuracy"]) == ([1, 1, -1, -1], 1)


def test_a_formula_is_marked_as_text_in_csv_only(run):
    column = write_clusters(["@SUM(1)", "-1+1", "=A1"])
    fit_clusters(run, "multiclass")
    run("predict", "s.npz", "--data", "x=t.csv", "-o", "out.csv")
    assert pd.read_csv("out.csv").label.tolist() == ["'" + label for label in column]
    predictions = json.loads(run("predict", "s.npz", "--data", "x=t.csv", "y=out.csv:label", "--json")[1])
    assert (predictions["label"], predictions["accuracy"]) == (column, 1)


@pytest.mark.parametrize(
    ("labels", "last", "message"),
    [
        (["tern", "gull"], "Tern", 'row 12, column 2: the label "Tern" looks like a slip for "tern"'),
        (["1", "2"], "2.0", 'the label "2.0" looks like a slip for "2"'),
        (["tern", "gull"], "NA", "row 12, column 2: the label is missing"),
        (["1", "1"], "nan", "the label is missing"),
    ],
)
def test_a_slip_or_a_gap_is_no_class(run, labels, last, message):
    write_clusters(labels, size=5)
    with open("t.csv", "a") as file:
        file.write(f"30,{last}\r\n")
    assert message in fit_clusters(run, "multiclass")[2]


def test_a_label_that_is_taken_for_a_heading(run):
    Path("y.csv").write_text("\n".join(["owl", *write_clusters(["tern", "gull"])[1:]]))
    assert (
        "y has 3 labels, and x has 4 rows. In y, owl was read as a heading"
        in fit_clusters(run, "multiclass", "y.csv")[2]
    )


def test_headings_in_another_case(run, tables):
    run("solve", "regression", "--data", "x=t.csv:a,b,c", "y=t.csv:price", *LINEAR, "-o", "s.npz")
    expected = {"f": pytest.approx(Ridge(0.5).fit(FIT[POINTS], FIT.price).predict(NEW[POINTS]))}
    NEW[["c", "b", "a"]].rename(columns=str.upper).to_csv("upper.csv", index=False)
    NEW[POINTS].assign(A=0.5).iloc[:, ::-1].to_csv("exact.csv", index=False)
    for points in ("upper.csv", "upper.csv:1-3", "upper.csv:B,A,C", "exact.csv"):
        assert json.loads(run("predict", "s.npz", "--data", f"x={points}", "--json")[1]) == expected


@pytest.mark.parametrize(
    ("fitted", "new", "picks", "message"),
    [
        ("wing,mass", "Wing,WING,mass", "", "each could be the fit's wing"),
        ("m,M", "m,other", "", "lacks the column M"),
        ("wing", "mass", "", "lacks the column wing"),
        ("wing,mass", "tail,tail", "", "lacks the columns wing, mass"),
        ("wing,mass", "grams,cm,age", ":-age", "lacks the columns wing, mass"),
        ("wing,mass", "grams,cm,age", ":cm,grams", "taken in place of wing, mass"),
    ],
)
def test_other_columns_are_taken_only_if_they_are_listed(run, fitted, new, picks, message):
    for name, header in (("t.csv", fitted), ("new.csv", new)):
        headings = header.split(",")
        pd.DataFrame(X[:, : len(headings)], columns=headings).to_csv(name, index=False)
    np.save("y.npy", SIGNS)
    run("solve", "regression", "--data", "x=t.csv", "y=y.npy", *LINEAR, "-o", "s.npz")
    status, _, messages = run("predict", "s.npz", "--data", f"x=new.csv{picks}")
    assert (status, message in messages) == (0 if "taken" in message else 2, True)


def test_tuning_reports_a_value_without_a_solution(run):
    # No nu above twice the smaller class's share, 0.5, is feasible.
    write_clusters(["gull", "gull", "gull", "tern"], size=5)
    arguments = ["--kernel", "rbf:gamma=0.1", "--tune", "nu=0.2,0.9", "--json"]
    status, out, messages = run("solve", "nu_svm", "--data", "x=t.csv:a", "y=t.csv:kind", *arguments)
    summary = json.loads(out)
    assert (status, summary["nu"], "Passed over: at nu = 0.9" in messages) == (0, 0.2, True)
    assert [failure["parameters"] for failure in summary["passed_over"]] == [{"nu": 0.9}]

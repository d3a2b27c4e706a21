"""DataFrames and Series give what arrays in one order give, or are refused."""

import pickle

import numpy as np
import pandas as pd
import pytest

from symsvd import Solution, SolverError, solvers
from symsvd._api.columns import column_positions
from symsvd.kernels import RBF

RANDOM = np.random.default_rng(0)
NAMES = [f"p{n}" for n in range(12)]
X = pd.DataFrame(RANDOM.normal(size=(12, 3)), index=NAMES, columns=list("abc"))
Z = pd.DataFrame(RANDOM.normal(size=(12, 3)), index=NAMES, columns=list("abc"))
NEW = pd.DataFrame(RANDOM.normal(size=(4, 3)), index=list("stuv"), columns=list("abc"))
Y, KERNEL = np.sin(X["a"]) + X["b"], RBF(0.3)
SETTINGS = {"gamma": 5, "kernel": KERNEL}


def gram(x, z):
    return pd.DataFrame(KERNEL(x, z), index=x.index, columns=z.index)


def shuffled(table, axis=0):
    return table.take(np.roll(np.arange(table.shape[axis])[::-1], 1), axis=axis)


def scrambled(table):
    return shuffled(shuffled(table), axis=1)


def bare(value):
    if isinstance(value, list):
        return list(map(bare, value))
    return value.to_numpy() if hasattr(value, "to_numpy") else value


def restored(solution, way, folder):
    solution.save(folder / "fit.npz")
    return Solution.load(folder / "fit.npz") if way == "saved" else pickle.loads(pickle.dumps(solution))


@pytest.mark.parametrize(
    ("name", "inputs", "changes"),
    [
        ("regression", {"x": X, "y": Y, **SETTINGS}, {"y": shuffled(Y)}),
        ("regression", {"y": Y, "Phi": X, "gamma": 5}, {"y": shuffled(Y).to_frame()}),
        ("regression", {"K": gram(X, X), "y": Y, "gamma": 5}, {"K": shuffled(gram(X, X), 1), "y": Y[::-1]}),
        ("weighted_regression", {"x": X, "y": Y, "c": Y**2, **SETTINGS}, {"c": shuffled(Y**2)}),
        ("multi_output", {"x": X, "y": Z, **SETTINGS}, {"y": shuffled(Z)}),
        ("multi_output", {"x": X, "y": Z, **SETTINGS}, {"y": shuffled(Z).T}),
        ("multi_output", {"x": X, "y": Z, **SETTINGS}, {"y": [Z["a"][::-1], Z["b"], shuffled(Z["c"])]}),
        ("multi_view", {"x": [X, Z[["b"]]], "y": Y, "eta": 1, **SETTINGS}, {"x": [X, shuffled(Z[["b"]])]}),
        (
            "multi_task",
            {"x": [X, Z[:5]], "y": [Y, Y[:5]], "nu": 1, **SETTINGS},
            {"x": [X, shuffled(Z[:5], 1)], "y": [Y[::-1], shuffled(Y[:5])]},
        ),
        (
            "multi_task",
            {"x": [X, Z[::-1]], "y": [Y, Z["a"][::-1]], "nu": 1, **SETTINGS},
            {"y": pd.DataFrame([Y, Z["a"]])},
        ),
        ("svd", {"x": X, "z": NEW, "kernel": KERNEL, "rank": 2}, {"z": shuffled(NEW, 1)}),
        ("svd", {"Phi": X, "Psi": NEW, "rank": 2}, {"Psi": shuffled(NEW, 1)}),
        ("cca", {"x": X, "z": Z, "nu1": 1, "nu2": 1, "kernel": KERNEL, "rank": 2}, {"z": shuffled(Z)}),
    ],
)
def test_inputs_follow_the_order_of_the_points(name, inputs, changes):
    solve = getattr(solvers, name)
    arrays = {key: bare(value) for key, value in inputs.items()}
    for alpha, expected in zip(solve(**inputs | changes)["alpha"], solve(**arrays)["alpha"], strict=True):
        assert np.allclose(alpha, expected)
    if name not in ("svd", "cca", "multi_task"):
        assert np.allclose(solve.leave_one_out(**inputs | changes), solve.leave_one_out(**arrays))


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (X, Y.reset_index(drop=True), "the rows of x have the label 'p0', and the rows of y do not"),
        (X[1:], Y, "the rows of y have the label 'p0', and the rows of x do not"),
        (X.reset_index(drop=True), shuffled(Y.reset_index(drop=True)), "the rows of x are numbered 0, 1, 2"),
        (shuffled(X.reset_index(drop=True)), Y.reset_index(drop=True), "the rows of y are numbered 0, 1, 2"),
        (X.set_axis(list("ab") * 6), Y.set_axis(list("ba") * 6), "a label that repeats"),
    ],
)
def test_rows_that_cannot_be_paired_are_refused(x, y, message):
    with pytest.raises(SolverError, match=message):
        solvers.regression(x=x, y=y, **SETTINGS)


def test_an_array_beside_two_orders_is_refused():
    with pytest.raises(SolverError, match="the rows of c have no labels to say which they follow"):
        solvers.weighted_regression(x=X, y=shuffled(Y), c=bare(Y**2), **SETTINGS)


def test_equal_indices_may_repeat():
    solution = solvers.regression(x=X.set_axis(list("ab") * 6), y=Y.set_axis(list("ab") * 6), **SETTINGS)
    assert np.allclose(solution["alpha"], solvers.regression(x=bare(X), y=bare(Y), **SETTINGS)["alpha"])


@pytest.mark.parametrize("way", ["saved", "pickled"])
@pytest.mark.parametrize(
    "labels",
    [
        range(3),
        ["a", 2020, 0.5],
        [np.nan, "a", True],
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)]),
        pd.date_range("2020", periods=3),
    ],
)
def test_columns_are_matched_by_any_labels(labels, way, tmp_path):
    fit = restored(solvers.regression(x=X.set_axis(labels, axis=1), y=Y, **SETTINGS), way, tmp_path)
    new, expected = NEW.set_axis(labels, axis=1), fit.predict(x=bare(NEW))
    assert np.allclose(fit.predict(x=shuffled(new, 1)), expected)
    assert np.allclose(fit.predict(x=[row for _, row in shuffled(new, 1).iterrows()]), expected)
    with pytest.raises(SolverError, match="lacks the column"):
        fit.predict(x=NEW.set_axis(list("xyz"), axis=1))


@pytest.mark.parametrize("way", ["saved", "pickled"])
def test_a_kernel_matrix_of_new_points_follows_the_training_points(way, tmp_path):
    fit = restored(solvers.svd(K=gram(X, NEW), rank=2), way, tmp_path)
    assert np.allclose(fit.evaluate("score", K=shuffled(gram(Z, NEW), 1)), KERNEL(Z, NEW) @ fit["beta"])
    assert np.allclose(fit.evaluate("column_score", K=shuffled(gram(X, Z))), KERNEL(Z, X) @ fit["alpha"])
    with pytest.raises(SolverError, match="the fit's points have the label 's'"):
        fit.evaluate("score", K=gram(Z, X[:4]))


def test_the_arguments_of_a_model_are_aligned():
    pairs = solvers.tensor(x=X, z=Z, y=Y, **SETTINGS)
    assert np.allclose(pairs.predict(x=Z, z=scrambled(X)), pairs.predict(x=bare(Z), z=bare(X)))
    views = solvers.multi_view(x=X, y=Y, eta=[1, 2], **SETTINGS)
    assert np.allclose(views.predict(x=[Z, scrambled(X)]), views.predict(x=bare([Z, X])))
    tasks = solvers.multi_task(x=[X, Z], y=[Y, Y], nu=1, **SETTINGS)
    assert np.allclose(tasks.predict(x=shuffled(NEW, 1)), tasks.predict(x=bare(NEW)))
    clusters = solvers.spectral_clustering(K=gram(X, X), rank=2)
    assert (clusters.clusters(K=shuffled(gram(X, X), 1)) == clusters.clusters(K=KERNEL(X, X))).all()


def test_a_plot_pairs_true_values_and_colours_by_label():
    def drawn(figure):
        return [points.get_offsets().tolist() for axes in figure.axes for points in axes.collections]

    fit, colours = solvers.regression(Phi=X, y=Y, gamma=5), Y > 0
    expected = drawn(fit.plot(labels=bare(colours), Phi=bare(X), y=bare(Y)))
    assert drawn(fit.plot(labels=shuffled(colours), Phi=X, y=Y[::-1])) == expected
    assert drawn(fit.plot(labels=shuffled(colours), Phi=X[::-1])) == expected
    scores = solvers.kpca(x=X, kernel=KERNEL, rank=2)
    assert drawn(scores.plot(labels=shuffled(colours))) == drawn(scores.plot(labels=bare(colours)))


@pytest.mark.parametrize(
    ("given", "wanted", "expected"),
    [
        (("B", "x", "a"), ("A", "b"), [2, 0]),
        (("A", "a"), ("a",), [1]),
        (("a", "a"), ("a", "a"), [0, 1]),
        (("Ab", "aB"), ("ab",), "each could be the fit's ab"),
        (("a", "b", "a"), ("a", "a", "b"), "each could be the fit's a"),
        (("a",), ("a", "A"), "lacks the column A"),
        (("AB",), ("ab", "Ab"), "one column AB for the fit's ab and Ab"),
    ],
)
def test_a_heading_in_another_letter_case(given, wanted, expected):
    if isinstance(expected, list):
        assert column_positions("x", given, wanted) == expected
    else:
        with pytest.raises(SolverError, match=expected):
            column_positions("x", given, wanted)

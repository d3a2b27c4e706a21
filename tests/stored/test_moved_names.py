"""Each class and function that a pickle of an earlier version can name is still found under that name."""

import pickle

import pytest

import symsvd

ANSWERS = ["Dual", "Equations", "InducedKernel", "Problem", "Verdict"]
PICKLED_NAMES = {
    "symsvd._adapters.parameters": ["PairwiseKernel"],
    "symsvd._api": ANSWERS,
    "symsvd._api.derivation": [*ANSWERS, "derive", "parse"],
    "symsvd._api.papers": ["read"],
    "symsvd._api.plotting": ["Picture"],
    "symsvd._maps.embedding": ["Embedding", "nonlinear_svd"],
    "symsvd._maps.report": ["MapReport", "check_maps"],
    "symsvd._solving": ["_restored", "_solver_for"],
}


@pytest.mark.parametrize("module", PICKLED_NAMES)
def test_pickle_finds_each_name(module):
    for name in PICKLED_NAMES[module]:
        # This is the whole pickle of a class or a function, in protocol 0.
        assert callable(pickle.loads(f"c{module}\n{name}\n.".encode()))


def test_a_pickle_of_a_later_version_is_refused():
    restore, (version, fields) = symsvd.solvers.svd(K=[[2.0]]).__reduce__()
    with pytest.raises(pickle.UnpicklingError, match="the solution has format 2, and this version reads 1"):
        restore(version + 1, fields)

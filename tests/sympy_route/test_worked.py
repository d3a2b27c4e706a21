"""The inputs of an example that is worked in exact numbers."""

import pytest

import symsvd
from tests.helpers.derivations import catalogue_derivation


@pytest.mark.parametrize("empty", [[], [[]]])
def test_an_empty_input_is_refused(empty):
    with pytest.raises(symsvd.SymsvdError, match="A is empty"):
        catalogue_derivation("matrix_svd").worked(A=empty)

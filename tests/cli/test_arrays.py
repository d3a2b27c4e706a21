"""Arrays in NumPy's and MATLAB's files, and files that cannot be read."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal

from symsvd._cli.arrays import read_array
from symsvd._errors import SymsvdError

MATRIX = np.array([[1.5, -2.0, 3.25], [4.0, 5.5, 6.0]])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_npy_is_memory_mapped(folder):
    np.save("a.npy", MATRIX)
    values, summary, *_ = read_array("a.npy", "X")
    assert isinstance(values, np.memmap)
    assert_array_equal(values, MATRIX)
    assert summary == "a.npy: 2 x 3"


@pytest.mark.parametrize(
    ("path", "save"), [("a.npz", lambda path, arrays: np.savez(path, **arrays)), ("a.mat", scipy.io.savemat)]
)
def test_choosing_from_an_archive(folder, path, save):
    save(path, {"X": MATRIX, "Z": 2 * MATRIX})
    assert_array_equal(read_array(path, "X").values, MATRIX)
    assert_array_equal(read_array(f"{path}:Z", "X").values, 2 * MATRIX)
    with pytest.raises(SymsvdError, match="no array called K; it holds X, Z"):
        read_array(path, "K")
    save(path, {"Z": MATRIX})
    assert read_array(path, "X").summary == f"{path}:Z: 2 x 3"
    with pytest.raises(SymsvdError, match="no array called X"):
        read_array(f"{path}:X", "Z")


def test_sparse_stays_sparse(folder):
    scipy.sparse.save_npz("a.npz", scipy.sparse.csr_matrix(MATRIX))
    scipy.io.savemat("a.mat", {"K": scipy.sparse.csc_matrix(MATRIX)})
    for path in ("a.npz", "a.mat"):
        assert_array_equal(read_array(path, "K").values.toarray(), MATRIX)


@pytest.mark.parametrize(
    ("array", "message"),
    [([1j], "complex"), (["a"], "text"), (np.array([1, None]), "objects"), (np.empty((0, 2)), "empty")],
)
def test_only_real_numbers_are_read(folder, array, message):
    np.save("a.npy", array)
    np.savez("a.npz", X=array)
    for path in ("a.npy", "a.npz"):
        with pytest.raises(SymsvdError, match=message):
            read_array(path, "X")


@pytest.mark.parametrize(
    ("path", "content", "message"),
    [
        ("a.mat", b"MATLAB 7.3 MAT-file", "-v7"),
        ("a.mat", b"", "damaged"),
        ("a.npy", b"1,2\n", "damaged"),
        ("a.npz", b"PK\x03\x04", "damaged"),
        ("a.ods", b"PK\x03\x04", "as CSV"),
        *((f"a.{ending}", b"1,2\n", "damaged") for ending in ("xlsx", "parquet", "gz", "bz2", "xz", "zip")),
    ],
)
def test_unreadable_files(folder, path, content, message):
    (folder / path).write_bytes(content)
    with pytest.raises(SymsvdError, match=message):
        read_array(path, "X")


def test_a_missing_archive(folder):
    with pytest.raises(SymsvdError, match=r"a\.npz: no such file"):
        read_array("a.npz:X", "X")


def test_a_matlab_file_with_other_objects(folder):
    def element(kind, content):
        return np.uint32([kind, len(content)]).tobytes() + content + bytes(-len(content) % 8)

    scipy.io.savemat("a.mat", {"M": MATRIX, "remark": "text", "settings": {"a": 1}})
    handle = element(6, np.uint32([13, 0]).tobytes()) + element(5, np.int32([1, 1]).tobytes()) + element(1, b"")
    string = element(6, np.uint32([17, 0]).tobytes()) + element(1, b"s") + element(1, b"MCOS") + element(1, b"string")
    with open("a.mat", "ab") as file:
        file.write(element(14, string + element(14, handle + element(6, bytes(4)))))
    for argument in ("a.mat", "a.mat:M"):
        assert_array_equal(read_array(argument, "X").values, MATRIX)

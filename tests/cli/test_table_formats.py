"""Workbooks, Parquet and compressed files give what the same table gives as text."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from symsvd._cli.arrays import read_array
from symsvd._cli.tables import containers, parquet
from symsvd._errors import SymsvdError

BIRDS = pd.DataFrame(
    {
        "ring": ["A1", "A2", "A3", "A4"],
        "wing": [26.1, 27.0, 1e-7, 30.123456789012],
        "mass": [118, 125, 270, 295],
        "kind": ["007", "007", "1_2", "1_2"],
        "remark": ['seen "twice", in May', None, "Größe", None],
    }
)
NUMBERS = BIRDS[["wing", "mass"]].to_numpy()
ENDINGS = ["xlsx", "parquet", "csv.gz", "csv.bz2", "csv.xz", "csv.zip"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(frame, ending, index=False):
    name = f"t.{ending}"
    writer = {"xlsx": frame.to_excel, "parquet": frame.to_parquet}.get(ending, frame.to_csv)
    writer(name, index=index)
    return name


@pytest.mark.parametrize("ending", ENDINGS)
def test_picks_row_names_and_labels(ending):
    name = saved(BIRDS, ending)
    for picks in ("wing,mass", "2-3", "-kind,-remark", "WING,3"):
        table = read_array(f"{name}:{picks}", "x")
        assert_array_equal(table.values, NUMBERS, strict=True)
        assert (table.columns, table.row_names) == (("wing", "mass"), tuple(BIRDS.ring))
    assert_array_equal(read_array(name, "x", expected=("Mass", "wing")).values, NUMBERS[:, ::-1])
    assert read_array(f"{name}:kind", "y", may_be_labels=True).values.ravel().tolist() == BIRDS.kind.tolist()


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_index_names_the_rows(ending):
    table = read_array(saved(BIRDS[["wing", "mass"]].set_axis([7, 3, 5, 1]), ending, index=True), "x")
    assert_array_equal(table.values, NUMBERS)
    assert table.row_names == ("7", "3", "5", "1")


@pytest.mark.parametrize("ending", ENDINGS)
def test_faults_are_located(ending):
    name = saved(BIRDS.assign(wing=[1.5, 2.5, np.nan, 4.5]), ending)
    # Parquet's header is no row.
    row = 3 if ending == "parquet" else 4
    with pytest.raises(SymsvdError, match=f"{name}: row {row}, column 2: the cell is empty"):
        read_array(f"{name}:wing,mass", "x")
    with pytest.raises(SymsvdError, match='column 4: "1_2" is not a number'):
        read_array(f"{name}:kind", "x")
    with pytest.raises(SymsvdError, match="column 5: the label is missing"):
        read_array(f"{name}:remark", "y", may_be_labels=True)
    with pytest.raises(SymsvdError, match="did you mean mass"):
        read_array(f"{name}:mas", "x")


def test_a_table_lower_down_a_sheet():
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame([["Birds, 2024"]]).to_excel(book, sheet_name="wing", index=False, header=False)
        BIRDS[["wing", "mass"]].to_excel(book, sheet_name="wing", index=False, startrow=2, startcol=1)
        pd.DataFrame().to_excel(book, sheet_name="empty")
    assert_array_equal(read_array("t.xlsx", "x").values, NUMBERS)
    assert_array_equal(read_array("t.xlsx:wing", "x").values, NUMBERS[:, :1])


def test_several_sheets_or_members_need_a_choice():
    with pd.ExcelWriter("t.xlsx") as book, zipfile.ZipFile("t.zip", "w") as archive:
        archive.writestr("__MACOSX/._fit", b"\0")
        for name, factor in (("fit", 1), ("new birds", 2)):
            frame = factor * BIRDS[["wing", "mass"]]
            frame.to_excel(book, sheet_name=name, index=False)
            archive.writestr(name, frame.to_csv(index=False))
    for name in ("t.xlsx", "t.zip"):
        for unchosen in (name, f"{name}:wing", f"{name}:old:wing"):
            with pytest.raises(SymsvdError, match=f"fit, new birds; choose one as in {name}:fit"):
                read_array(unchosen, "x")
        assert_array_equal(read_array(f"{name}:fit", "x").values, NUMBERS)
        assert_array_equal(read_array(f"{name}:new birds:mass", "x").values, 2 * NUMBERS[:, 1:])


def test_an_error_in_a_sheet_is_no_class():
    name = saved(BIRDS.assign(kind=["tern", "tern", "#DIV/0!", "tern"]), "xlsx")
    with pytest.raises(SymsvdError, match="row 4, column 4: the label is missing"):
        read_array(f"{name}:kind", "y", may_be_labels=True)


def test_parquet_has_types():
    frame = pd.DataFrame({"on": [True, False, True], "text": ["1.5", "2", "3"], "kind": ["NA", "tern", "gull"]})
    name = saved(frame, "parquet")
    assert read_array(f"{name}:on,text", "x").values.tolist() == [[1, 1.5], [0, 2], [1, 3]]
    assert read_array(f"{name}:kind", "y", may_be_labels=True).values.ravel().tolist() == ["NA", "tern", "gull"]


def test_parquet_without_pyarrow(monkeypatch):
    monkeypatch.setattr(parquet, "find_spec", lambda _: None)
    with pytest.raises(SymsvdError, match="pip install pyarrow"):
        read_array(saved(BIRDS, "parquet"), "x")


def test_a_file_that_unpacks_past_memory(monkeypatch):
    monkeypatch.setattr(containers, "_MEMORY_FOR_EACH_BYTE", 2**60)
    with pytest.raises(SymsvdError, match="too large"):
        read_array(saved(BIRDS, "csv.gz"), "x")


@pytest.mark.parametrize("ending", ["xlsx", "parquet", "csv.bz2"])
def test_commands_take_them(run, ending):
    name = saved(pd.DataFrame({"a": [3, 0], "b": [0, 4], "c": [7, 7]}), ending)
    assert json.loads(run("solve", "matrix_svd", "--data", f"A={name}:-c", "--json")[1])["lambda"] == pytest.approx(
        [4, 3]
    )
    assert run("derive", "matrix_svd", "--exact", f"A={name}:1-2", "-o", "a.txt")[0] == 0
    assert "has 4, 3, -3 and -4" in Path("a.txt").read_text()

"""Text tables as people save them: what is read, what is set aside, and where a fault is reported."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from symsvd._cli.arrays import read_array
from symsvd._cli.tables import reading
from symsvd._errors import SymsvdError

MATRIX = np.array([[1.5, -2.0, 3.25], [4.0, 5.5, 6.0]])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def read_table(text, name, picks=None, **options):
    Path(name).write_bytes(text.encode())
    return reading.read_table(Path(name), picks, **options)


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2,3.25\n4,5.5,6",
        "1.5\t-2\t3.25\n4\t5.5\t6\n",
        "  1.5  -2\t3.25\n 4   5.5  6e0 \n",
        "a, b, c\n1.5, -2, 3.25\n4, 5.5, 6\n",
        "Run 5, final\n\na,b,c\n1.5,-2,3.25\n\n,,\n4,5.5,6\n",
        "Results,,\nYear,2024,\na,b,c\n1.5,-2,3.25\n4,5.5,6\n",
        "Results of run 5\n1.5 -2 3.25\n4 5.5 6\n",
        "Results, final\n1.5,-2,3.25\n4,5.5,6\n",
        "# a b c\n1.5 -2 3.25 # first\n#7 8 9\n4 5.5 6\n",
        ",a,b,c\n0,1.5,-2,3.25\n1,4,5.5,6\n",
        ",0,1,2\n0,1.5,-2.0,3.25\n1,4.0,5.5,6.0\n",
        ",0,1,2\n7,1.5,-2.0,3.25\n3,4.0,5.5,6.0\n",
        "0,1,2\n1.5,-2.0,3.25\n4.0,5.5,6.0\n",
        "     0    1     2\n0  1.5 -2.0  3.25\n1  4.0  5.5  6.00\n",
        "     a    b     c\n0  1.5 -2.0  3.25\n1  4.0  5.5  6.00\n",
        '"","V1","V2","V3"\n"1",1.5,-2,3.25\n"2",4,5.5,6\n',
        '"V1" "V2" "V3"\n"1" 1.5 -2 3.25\n"2" 4 5.5 6\n',
        "V1\tV2\tV3\n1\t1.5\t-2\t3.25\n2\t4\t5.5\t6\n",
        '"";"a";"b";"c"\n"1";1,5;-2;3,25\n"2";4;5,5;6\n',
        "#,a,b,c\n1,1.5,-2,3.25\n2,4,5.5,6\n",
        "Sample 1\t1.5\t-2\t3.25\nSample 2\t4\t5.5\t6\n",
        'name,a,b,c\n"Doe, J",1.5,-2,3.25\nNA,4,5.5,6\n',
        "day,a,b,c\n2024-01-01,1.5,-2,3.25\n02.01.2024,4,5.5,6\n",
        "land,2020,2021,2022\nFR,1.5,-2.0,3.25\nDE,4.0,5.5,6.0\n",
        "sep=;\n1,5;-2;3,25;\n4;5,5;6;\n",
        "1,5 -2 3,25\n4 5,5 6\n",
        '"1,5","-2","3,25"\n"4","5,5","6"\n',
        '"a\n(m)",b,c\n1.5,−2,\xa03.25\n+4,.55D1,6.,\n',
        "My data set\n\n0 1 2\n1.5 -2.0 3.25\n4.0 5.5 6.0\n",
        'name,a,b,c\n"two\nlines",1.5,-2,3.25\nother,4,5.5,6\n',
        ",,,\n,a,b,c\n,1.5,-2,3.25\n,4,5.5,6\n",
    ],
)
def test_saved_forms_give_the_same_matrix(text):
    assert_array_equal(read_table(text, "a.csv")[0], MATRIX, strict=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("7", [[7]]),
        ("1,2,3", [[1, 2, 3]]),
        ("1,2,0\n0,1,2", [[1, 2, 0], [0, 1, 2]]),
        ("0,1,2\n1,2,0", [[0, 1, 2], [1, 2, 0]]),
        ("0,1,2\n10,20,30", [[0, 1, 2], [10, 20, 30]]),
        ("1,2\n3,4", [[1, 2], [3, 4]]),
        ("Counts\n\n1,2\n3,4", [[1, 2], [3, 4]]),
        ("0,1\n1,0", [[0, 1], [1, 0]]),
        ("0\n1\n1", [[0], [1], [1]]),
        ("0\n0.5\n1", [[0], [0.5], [1]]),
        ("x1\n1.234\n2.345", [[1.234], [2.345]]),
        ("x,y\n1,05\n2,10", [[1, 5], [2, 10]]),
        ("y\n1,05\n2,5", [[1.05], [2.5]]),
        ("-0,5\n2,5", [[-0.5], [2.5]]),
        ("sep=;\n1,5\n2,5", [[1.5], [2.5]]),
        (",0\n0,1.5\n1,2.5", [[1.5], [2.5]]),
        ('"x"\n"1" 1.5\n"2" 2.5', [[1.5], [2.5]]),
        ("1.234,5;2\n3;4.000", [[1234.5, 2], [3, 4000]]),
        ("1\xa0234,5;2\n3;4 000", [[1234.5, 2], [3, 4000]]),
        ('"1,234.5",2\n3,"4,000"', [[1234.5, 2], [3, 4000]]),
        ("100,5 200,5\n101,5 201,5", [[100.5, 200.5], [101.5, 201.5]]),
    ],
)
def test_tables_that_look_like_something_else(text, expected):
    assert read_table(text, "a.csv")[0].tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no numbers"),
        ("a,b\n", "no numbers"),
        ("1,2,3\n\n4,,6", "row 3, column 2: the cell is empty"),
        ("1,2,\n4,5,6", "row 1, column 3: the cell is empty"),
        (",2,3\n4,5,6\n7,8,9", "row 1, column 1: the cell is empty"),
        ("1\t\t3\n4\t\t6", "row 1, column 2: the cell is empty"),
        ("1,2,3\n4,5\n7,8,9", "row 2, column 3: this row has 2 cells"),
        ("1,2\n4,5,6\n7,8,9", "row 1, column 3: this row has 2 cells"),
        ("a,1\nb,5,6\nc,8,9", "row 1, column 3: this row has 2 cells"),
        ("a,b,c\n1,2,\n4,5,", "row 2, column 3: the cell is empty"),
        ("a,b\n7,2,3\n4,5,6", "row 1, column 3: the header has 2 names"),
        ("NA,NA\n1.5,2", "row 1, column 1: .* missing"),
        ("1.5,2\n#N/A,3\n4,5", "row 2, column 1: .* missing"),
        ('y\n1\n""\n2', "row 3, column 1: .* missing"),
        ("1,2\n3,-inf", "row 2, column 2: .* infinite"),
        ("1,2\n3,1e999", "row 2, column 2: .* too large"),
        ("1,x,3\n4,5,6", 'row 1, column 2: "x" is not a number'),
        ("x,2,3\n4,5,6", 'row 1, column 1: "x" is not a number'),
        ("1,2,3\nx,5,6", 'row 2, column 1: "x" is not a number'),
        ("1.5x\n2\n3", "row 1, column 1: .* not a number"),
        ("y\nabout 1.5\n2", "row 2, column 1: .* not a number"),
        ("about 1.5 2\n3 4\n5 6", "row 1, column 3: this row has 3 cells"),
        ("a,1,2\nb,3,4\nTotal,4,6", "row 3, column 1: .* sum of the other rows"),
        ("O.5\n2\n3", "row 1, column 1: .* not a number"),
        ("5%,1\n6%,2", "row 1, column 1: .* not a number"),
        ("1,2\n1_0,3", "row 2, column 1: .* not a number"),
        ('"a,b\n1,2\n3,4', "row 1, column 1: a quote is not closed"),
        ("y\n1,5\n2,5", "row 2, column 1: .* decimal comma or two columns"),
        ("1,5\n2\n3,25", "row 1, column 1: .* decimal comma or two columns"),
        ("0\n1.5\n2.5", "row 1, column 1: .* header or data"),
        ("0,1,2\n51,13,99\n7,40,8", "row 1, column 1: .* header or data"),
        ("1,5;1.234\n2,5;3", "row 1, column 2: .* decimals or thousands"),
        ("1,234\t2\n3\t4", "row 1, column 1: .* decimals or thousands"),
        ("1,5;2,5\n3.5;4,5", "row 2, column 1: .* decimal mark"),
    ],
)
def test_faults_are_located(text, message):
    with pytest.raises(SymsvdError, match=rf"^a\.csv: .*{message}"):
        read_table(text, "a.csv")


@pytest.mark.parametrize(
    ("text", "summary"),
    [
        ("1.5,2\n3,4", "2 x 2"),
        ("Run\n,a,b\n0,1,2", '1 x 2; set aside a title ("Run"), a header (a, b) and row names'),
        ("1,5;2\n3;4", "2 x 2; decimal commas"),
        ("1.234;2\n3;4", "2 x 2; the point in 1.234 read as a decimal point"),
        ("0,1,2\n3,4,5", "2 x 3; the first row (0, 1, 2) is read as data, not as a header"),
        ("1,2\n3,4", '2 x 2; read as two columns of integers (for decimal commas, add a first line "sep=;")'),
    ],
)
def test_the_summary_says_how_it_was_read(text, summary):
    assert read_table(text, "a.csv")[1] == f"a.csv: {summary}"


def test_a_table_from_windows(folder):
    (folder / "a.txt").write_bytes("ä\tb\tc\r\n1,5\t-2\t3,25\r\n4\t5,5\t6\r\n".encode("utf-16"))
    assert_array_equal(read_array("a.txt", "X").values, MATRIX)


BIRDS = (
    'Birds, 2024\n\nring,kind,place,wing,mass,remark\nA1,tern,"Isle 2, north",1.5,-2,\n'
    'A2,gull,12 Cliff Road,4,5.5,"seen 3\ntimes"\nA3,tern,NA,6,7,\n'
)


@pytest.mark.parametrize("picks", ["wing,mass", "4,5", "4-5", "-kind,-place,-remark", "WING, 5"])
@pytest.mark.parametrize("dialect", [str, lambda text: text.replace(",", ";").replace(".", ",")])
def test_columns_are_picked_among_text_and_gaps(picks, dialect):
    table = read_table(dialect(BIRDS), "a.csv", picks)
    assert table.values.tolist() == [[1.5, -2], [4, 5.5], [6, 7]]
    assert (table.columns, table.row_names) == (("wing", "mass"), ("A1", "A2", "A3"))


@pytest.mark.parametrize(
    ("text", "picks"),
    [
        (BIRDS, "kind"),
        ("kind\ntern\ngull\ntern", None),
        ("kind\ntern\ngull\ntern", "kind"),
        ("tern\ngull\ntern", None),
        (",kind\n0,tern\n1,gull\n2,tern", None),
        ("1,2,tern\n3,4,gull\n5,6,tern", "3"),
    ],
)
def test_labels_may_be_text(text, picks):
    assert read_table(text, "a.csv", picks, may_be_labels=True).values.ravel().tolist() == ["tern", "gull", "tern"]


@pytest.mark.parametrize(
    ("text", "picks", "message"),
    [
        (BIRDS, "wings", "did you mean wing"),
        (BIRDS, "7", "6 columns, counted from 1"),
        (BIRDS, "-kind", 'row 4, column 3: "Isle 2, north" is not a number'),
        (BIRDS, "wing,-mass", "or those to leave out"),
        (BIRDS, "place", "row 7, column 3: the label is missing"),
        (BIRDS + "A4,gull,8,9,\n", "wing,mass", "row 8, column 5: this row has"),
        ("a,a,b\n1,2,3\n", "a", "several columns"),
    ],
)
def test_faults_in_picked_columns(text, picks, message):
    with pytest.raises(SymsvdError, match=message):
        read_table(text, "a.csv", picks, may_be_labels=True)


def test_a_long_table_is_exact_and_is_checked_to_its_end():
    values = np.random.default_rng(0).normal(size=(1500, 3)) * 1e-5
    text = "a,b,c\n" + "".join(",".join(map(repr, row)) + "\n" for row in values.tolist())
    assert_array_equal(read_table(text, "a.csv").values, values)
    assert read_table(text + ',,\n"1,234.5",1D2,−3\n', "a.csv").values[-1].tolist() == [1234.5, 100, -3]
    for last, cause in (
        ("1,2", "has 2 cells"),
        ("1,2,3,4", "has 4 cells"),
        ("1,nan,3", "missing"),
        ("1,True,3", "not a n"),
    ):
        with pytest.raises(SymsvdError, match=f"row 1502, .*{cause}"):
            read_table(text + last, "a.csv")


@pytest.mark.parametrize(
    "top", ["", "# µ\n\n", 'A 5" title\n', 'Größe\n\n"a\nb",c\n', "sep=,\n,,\n", '\ufeff"a","b"\n']
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_no_row_of_a_long_table_is_lost_below_any_top(top, end):
    text = top + "".join(f"{n}.5,{-n}\n" for n in range(500))
    assert read_table(text.replace("\n", end), "a.csv").values.tolist() == [[n + 0.5, -n] for n in range(500)]


def test_headings_that_are_numbers():
    text = "0,1,2,price\n1.5,2.5,3.5,7.5\n4.5,5.5,6.5,8.5\n"
    assert read_table(text, "a.csv", "1-2").values.tolist() == [[2.5, 3.5], [5.5, 6.5]]
    with pytest.raises(SymsvdError, match="no column called 3"):
        read_table(text, "a.csv", "3")
    text = '"","142.2","144.7"\n"9.4",0,1\n"9.5",2,3\n'
    assert read_table(text, "a.csv", "2,3").values.tolist() == [[0, 1], [2, 3]]
    with pytest.raises(SymsvdError, match="column 1 holds row names"):
        read_table(text, "a.csv", "1-2")


def test_what_decides_may_come_late():
    assert read_table("y\n" + "7\n" * 220 + "280,042\n" * 400, "a.csv").values[-1].tolist() == [280.042]
    labels = read_table("kind\n" + "a\n" * 300 + "b\nb\n", "a.csv", may_be_labels=True).values
    assert labels.ravel().tolist() == ["a"] * 300 + ["b"] * 2


@pytest.mark.parametrize("labels", [["007", "010"], ["1.1", "1.10"], ["1–5", "6–9"]])
def test_labels_keep_their_spelling(labels):
    text = "a,b–c\n" + "".join(f"−1e−2,{label}\n" for label in labels)
    assert read_table(text, "a.csv", "b–c", may_be_labels=True).values.ravel().tolist() == labels
    assert read_table(text, "a.csv", "a").values.tolist() == [[-0.01]] * 2


@pytest.mark.parametrize("heading", ["town", "Straße"])
@pytest.mark.parametrize(
    ("encoding", "last"),
    [
        ("cp1252", "-1.5,Zürich Süd"),
        ("utf-8", "-1.5,Zürich Süd"),
        ("utf-8-sig", "-1.5,Zürich Süd"),
        ("utf-8", "−1.5,Zürich Süd"),
        ("utf-8", "-1.5,Zürich\xa0Süd"),
        ("utf-8", "-1.5,Zürich\u2009Süd"),
        ("utf-8", "-1.5,\u200bZürich Süd"),
    ],
)
def test_text_outside_ascii_far_down_a_table(folder, heading, encoding, last):
    (folder / "a.csv").write_bytes((f"x,{heading}\n" + "2.5,Bern\n" * 300 + last + "\n").encode(encoding))
    assert read_array("a.csv:x", "x").values.ravel().tolist() == [2.5] * 300 + [-1.5]
    labels = read_array(f"a.csv:{heading}", "y", may_be_labels=True).values
    assert labels.ravel().tolist() == ["Bern"] * 300 + ["Zürich Süd"]


def test_labels_that_look_alike_are_one_or_are_pointed_out(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("a,kind\n1,m\u00f6we\n2,mo\u0308we\n3,tern\n4,Tern.\n", encoding="utf-8")
    labels, summary, *_ = read_array(f"{path}:kind", "y", may_be_labels=True)
    assert labels.ravel().tolist() == ["möwe", "möwe", "tern", "Tern."]
    assert "kept apart (Tern., tern)" in summary


@pytest.mark.parametrize("cell", ["1_2", "1_000_000", "١٢", "１２", "0x10", "infinity"])
@pytest.mark.parametrize("rows_above", [0, 1, 300])
def test_only_plain_digits_make_a_number(cell, rows_above):
    with pytest.raises(SymsvdError, match=f"row {rows_above + 1}, column 1"):
        read_table("1.5\n" * rows_above + f"{cell}\n2.5\n", "a.csv")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([f"{n % 3 + 4},{n % 10}" for n in range(12)], "decimal comma or two columns"),
        (["0,1,2", *(f"{n % 2},{n % 3 % 2},1" for n in range(12))], "header or data"),
        (["0,1,2", *(f"{n % 3}.5,{n % 3},{n / 2:g}" for n in range(12))], "header or data"),
        (["0,1", *(f"{50 - n},{n * 9}" for n in range(12))], "header or data"),
    ],
)
def test_a_long_table_with_two_readings_is_refused(rows, message):
    with pytest.raises(SymsvdError, match=message):
        read_table("\n".join(rows), "a.csv")


@pytest.mark.parametrize(
    "rows",
    [[[n % 2, 1 - n % 2] for n in range(12)], [[n * n, n + 1, 2] for n in range(12)], [[n % 3] for n in range(12)]],
)
def test_a_long_table_may_start_with_0_1_2(rows):
    assert read_table("\n".join(",".join(map(str, row)) for row in rows), "a.csv").values.tolist() == rows


def test_a_quoted_na_is_a_label_and_words_may_precede_numbers():
    for text, labels in (
        ('kind\n"NA"\n"tern"\n"gull"\n"NA"', ["NA", "tern", "gull", "NA"]),
        ("kind\nlow\nlow\n1\n1\n2", ["low", "low", "1", "1", "2"]),
        ("007\n007\n010", ["007", "007", "010"]),
    ):
        assert read_table(text, "a.csv", may_be_labels=True).values.ravel().tolist() == labels

"""Tables of numbers, and the CSV that we write."""

import csv
import io

import numpy as np
import pytest
from data.makers import PIXELS, npz, rows_of, saved, write
from hypothesis import given, settings
from hypothesis import strategies as st

from pixhop import PixhopError
from pixhop.data.loading import load_dataset
from pixhop.spreadsheet import csv_text, unguarded

TABLE = [[1.5, -2, 1000], [0.25, 4, 7], [3, 5.125, 0]]
PLAIN = "a,b,c,kind\n1.5,-2,1000,x\n0.25,4,7,y\n3,5.125,0,x\n"
SPELLINGS = {
    "plain": PLAIN,
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "tabs": PLAIN.replace(",", "\t"),
    "Windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "spaces and empty rows": PLAIN.replace(",", " , ").replace("\n", "\n\n,,,\n"),
    "a title": "Measurements,,,\n\n" + PLAIN,
    "empty columns": PLAIN.replace("\n", ",,\n"),
    "row numbers": "".join(f"{at or ''},{line}\n" for at, line in enumerate(PLAIN.splitlines())),
    "remarks": PLAIN.replace("\n", ",note\n"),
    "a header again": PLAIN.replace("0.25", "a,b,c,kind\n0.25"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_csv(tmp_path, spelling):
    dataset = load_dataset(write(tmp_path, {"t.csv": SPELLINGS[spelling]}) / "t.csv", label_column="Kind", tables=True)
    assert dataset.train.inputs.tolist() == TABLE
    assert (dataset.classes, dataset.train.labels.tolist()) == (("x", "y"), [0, 1, 0])


def test_a_column_goes_by_its_number_without_a_header(tmp_path):
    dataset = load_dataset(
        write(tmp_path, {"t.csv": PLAIN.partition("\n")[2]}) / "t.csv", label_column="4", tables=True
    )
    assert (dataset.train.inputs.tolist(), dataset.classes) == (TABLE, ("x", "y"))


def test_test_columns_are_matched_by_name(tmp_path):
    write(tmp_path, {"train.csv": PLAIN, "test.csv": "kind,c,a,b\ny,3,1,2\n"})
    assert load_dataset(tmp_path, label_column="kind", tables=True).test.inputs.tolist() == [[1, 2, 3]]


def test_a_tables_problems_speak_of_rows(tmp_path):
    write(tmp_path, {"train.csv": PLAIN, "test.csv": "a,b,c,kind\n0.25,4,7,x\n1,2,3,z\n"})
    assert [problem.summary for problem in load_dataset(tmp_path, label_column="kind", tables=True).problems] == [
        "left out 1 row of classes that training lacks",
        "found 1 row again under another label",
        "training also has 1 of the test split's rows",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN.replace("0.25", ""), "line 3: a is empty"),
        (PLAIN.replace("0.25", "NaN"), "line 3: a holds 'NaN'"),
        (PLAIN.replace("1000", '"1,000"'), "line 2: the comma in 1,000"),
        ("a;b;kind\n1,5;1.200;x\n2,25;3;y\n", r"line 2: .* the point in 1\.200"),
        (PLAIN.replace("kind", "sort"), "no column called kind"),
    ],
)
def test_what_is_unclear_is_refused(tmp_path, text, message):
    with pytest.raises(PixhopError, match=message):
        load_dataset(write(tmp_path, {"t.csv": text}) / "t.csv", label_column="kind", tables=True)


def test_flat_arrays_are_tables_where_tables_will_do(tmp_path):
    codes = np.random.default_rng(0).normal(size=(4, 25)).astype(np.float32)
    dataset = load_dataset(write(tmp_path, {"a.npz": npz(x_train=codes, x_test=-codes)}) / "a.npz", tables=True)
    assert np.array_equal(dataset.train.inputs, codes) and np.array_equal(dataset.test.inputs, -codes)
    assert dataset.train.labels is None


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("=+-@'\"\t\r\n ,a1", max_size=5), min_size=1, max_size=4))
def test_no_cell_is_a_formula_and_every_cell_comes_back(cells):
    (read,) = csv.reader(io.StringIO(csv_text([cells]), newline=""))
    assert not any(cell.lstrip(" ").startswith(tuple("=+-@")) or cell.startswith(("\t", "\r")) for cell in read)
    assert list(map(unguarded, read)) == cells


def test_a_manifest_with_hostile_names_reads_back(tmp_path):
    names = ["=cmd|' calc'!A0", '-1,"2"', "@<b>;"]
    files = {f"{name}.png": saved(PIXELS[row]) for row, name in enumerate(names)}
    write(tmp_path, files | {"m.csv": csv_text([("path", "label"), *zip(files, names, strict=True)])})
    dataset = load_dataset(tmp_path / "m.csv")
    assert rows_of(dataset, dataset.train) == list(enumerate(names))

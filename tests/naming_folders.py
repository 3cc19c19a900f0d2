"""What the tests of `pixhop label` do in its folder."""

import csv
from pathlib import Path

from sklearn.datasets import load_digits

from pixhop.cli.app import run
from pixhop.label.workbook import Workbook

DIGITS = load_digits()


def lines_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def truth(path):
    return str(DIGITS.target[int(Path(path).name.split(",")[0])])


def fill(path, names=None):
    paths = [line["path"] for line in lines_of(path)]
    rows = zip(paths, names or map(truth, paths), strict=False)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("path", "label"), *rows])


def apply(work):
    """The manifest's lines by their paths."""
    assert run(["label", "--apply", str(work)]) == 0
    return {line["path"]: line for line in lines_of(work / "manifest.csv")}


def names_in(work):
    book = Workbook.open(work)
    names = book.given_names()
    return {book.paths[row]: names.classes[label] for row, label in zip(names.rows, names.labels, strict=True)}

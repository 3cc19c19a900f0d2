"""The page on which a person names pictures."""

import hashlib
from collections.abc import Sequence

import numpy as np

from pixhop.arrays import Integers
from pixhop.data.pictures import Pictures
from pixhop.label.workbook import PAGE, Workbook
from pixhop.report.page import picture_uri, write_page
from pixhop.spreadsheet import csv_text

_NEIGHBOURS = 8


def write_naming_page(
    book: Workbook,
    pictures: Pictures,
    rows: Integers,
    number: int,
    guesses: Sequence[str] = (),
    classes: Sequence[str] = (),
) -> None:
    """`number` is the pass. After the first there are guesses to confirm, and names that are in use."""
    groups = np.column_stack([rows, book.atlas.neighbours(rows, _NEIGHBOURS)])
    step = 1 + (max(book.view.shape[:2]) > 80)  # neighbours are shown small
    questions = []
    for at, group in enumerate(groups):
        asked, *neighbours = pictures.take(group).prepared(book.view)
        path = book.paths[group[0]]
        questions.append(
            {
                "path": path,
                "cell": csv_text([[path]]).removesuffix("\n"),
                "guess": guesses[at] if guesses else "",
                "picture": picture_uri(asked),
                "neighbours": [picture_uri(neighbour[::step, ::step]) for neighbour in neighbours],
            }
        )
    file = book.names_file(number).name
    # The browser keeps unsaved names under this key, which no other folder or pass shares.
    key = hashlib.sha256(ascii((book.folder.resolve(), file, questions)).encode()).hexdigest()
    task = {"questions": questions, "classes": list(classes), "file": file, "key": key}
    title = "Name these pictures" if number == 1 else f"Name the doubtful pictures, pass {number}"
    write_page(book.folder / PAGE, "naming.html", title=title, task=task, folder=book.folder.resolve().name)

"""The page on which a person names pictures."""

from collections.abc import Sequence

import numpy as np

from pixhop.arrays import Integers
from pixhop.data.pictures import Pictures
from pixhop.label.names import GivenNames
from pixhop.label.workbook import PAGE, Workbook
from pixhop.report.page import picture_uri, write_page

_NEIGHBOURS = 8
_SHOWN_AGAIN = 1000  # named pictures; more would make the page slow to open


def write_naming_page(
    book: Workbook,
    pictures: Pictures,
    rows: Integers,
    number: int,
    guesses: Sequence[str] = (),
    names: GivenNames | None = None,
) -> None:
    """`number` is the pass. After the first there are guesses to confirm, and earlier names to correct."""
    step = 1 + (max(book.view.shape[:2]) > 80)  # all but the questions are shown small
    questions = []
    for at, group in enumerate(np.column_stack([rows, book.atlas.neighbours(rows, _NEIGHBOURS)])):
        asked, *neighbours = pictures.take(group).prepared(book.view)
        questions.append(
            {
                "path": book.paths[group[0]],
                "guess": guesses[at] if guesses else "",
                "picture": picture_uri(asked),
                "neighbours": [picture_uri(neighbour[::step, ::step]) for neighbour in neighbours],
            }
        )
    earlier, applied = [], []
    if names:
        shown = names.rows[np.argsort(names.labels[:_SHOWN_AGAIN], kind="stable")]
        for row, pixels in zip(shown, pictures.take(shown).prepared(book.view), strict=True):
            earlier.append({"path": book.paths[row], "picture": picture_uri(pixels[::step, ::step]), "neighbours": []})
        name_of = {row: names.classes[label] for row, label in zip(names.rows, names.labels, strict=True)}
        applied = [
            (book.paths[row], {"name": name_of.get(row, ""), "time": round(1000 * time)})
            for row, time in names.times.items()
        ]
    file = book.names_file(number).name
    task = {"questions": questions, "earlier": earlier, "applied": applied, "file": file, "key": book.key}
    later = f"Name the doubtful pictures, pass {number}" if questions else "Check the names"
    title = later if names else "Name these pictures"
    write_page(book.folder / PAGE, "naming.html", title=title, task=task, folder=book.folder.resolve().name)

"""pixhop label"""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from pixhop.cli.options import Json, Seed, Threads
from pixhop.cli.output import show, table, warn
from pixhop.cli.paths import check_output
from pixhop.errors import require
from pixhop.reduce.plan import MAX_GROUPS


def command(
    data: Annotated[
        str | None, typer.Argument(metavar="DATA", help="Pictures, in any layout that train reads.")
    ] = None,
    ask: Annotated[int, typer.Option(metavar="N", min=1, max=MAX_GROUPS, help="How many pictures to ask about.")] = 100,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="DIR", help="A new folder to work in.")
    ] = None,
    apply: Annotated[Path | None, typer.Option(metavar="DIR", help="Spread the names that are saved in DIR.")] = None,
    seed: Seed = 0,
    as_json: Json = False,
    threads: Threads = None,
) -> None:
    """Label many pictures by naming a few.

    First, pixhop label DATA -o DIR writes a page on which you name them. Then pixhop label --apply DIR spreads the
    names into a manifest to train on, and asks about the doubtful ones. The pictures are never moved or changed.
    """
    if apply and not (data or output):
        result, lines = _apply(apply, ask)
    elif data and output and not apply:
        result, lines = _start(data, output, ask, seed)
    else:
        raise typer.BadParameter("give either DATA and -o DIR, or --apply DIR")
    show(result, as_json, lines)


def _start(data: str, folder: Path, ask: int, seed: int) -> tuple[dict[str, Any], list[str]]:
    from pixhop.data.loading import load_dataset
    from pixhop.label.labelling import Atlas
    from pixhop.label.workbook import PAGE, Workbook
    from pixhop.report.naming import write_naming_page

    free = not folder.exists() or (folder.is_dir() and all(path.name.startswith(".") for path in folder.iterdir()))
    require(free, f"{folder} is not an empty folder: give a new one, or go on with --apply")
    check_output(folder / PAGE, data)
    dataset = load_dataset(data, every_row=True)
    warn(*dataset.problems)
    pictures = dataset.train.inputs
    atlas = Atlas.of(pictures, ask, seed)
    rows = atlas.worth_naming()
    book = Workbook.create(folder, pictures, atlas)
    book.ask(1, rows)
    write_naming_page(book, pictures, rows, 1)
    result = {"n_pictures": len(pictures), "asked": len(rows), "page": folder / PAGE, "names": book.names_file(1)}
    return result, [
        f"Picked {len(rows):,} of {len(pictures):,} pictures",
        f"Name them in {folder / PAGE} and save as {book.names_file(1)}, or fill in that file by hand",
        f"Then run: pixhop label --apply {shlex.quote(str(folder))}",
    ]


def _apply(folder: Path, ask: int) -> tuple[dict[str, Any], list[str]]:
    import numpy as np

    from pixhop.label.labelling import DOUBTFUL
    from pixhop.label.workbook import MANIFEST, PAGE, Workbook
    from pixhop.report.naming import write_naming_page

    book = Workbook.open(folder)
    named, labels, classes, last_pass = book.answers()
    spread = book.atlas.spread(named, labels)
    book.write_manifest(spread, classes)

    rows, doubtful = book.atlas.doubtful(spread, ask), int(np.sum(spread.confidences < DOUBTFUL))
    sizes = dict(zip(classes, np.bincount(spread.labels).tolist(), strict=True))
    tally = sorted(zip(classes, np.bincount(labels), sizes.values(), strict=True))
    lines = table([("label", "named", "pictures"), *tally])
    lines += ["", f"Spread {len(named):,} names to {len(book.paths):,} pictures, of which {doubtful:,} are doubtful"]
    if len(rows):
        guesses = [classes[label] for label in spread.labels[rows]]
        book.ask(last_pass + 1, rows, guesses)
        write_naming_page(book, book.pictures(), rows, last_pass + 1, guesses, classes)
        lines.append(
            f"To do better, name {len(rows):,} of those in {folder / PAGE}, "
            f"save as {book.names_file(last_pass + 1)} and apply again"
        )
    lines.append(f"To train: pixhop train {shlex.quote(str(folder / MANIFEST))}")
    counts = {"n_pictures": len(book.paths), "named": len(named), "doubtful": doubtful, "asked": len(rows)}
    return {**counts, "sizes": sizes, "manifest": folder / MANIFEST}, lines

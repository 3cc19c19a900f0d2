"""pixhop label"""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from pixhop.cli.options import Json, Pretrained, Seed, Threads, Weights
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
    pretrained: Pretrained = False,
    weights: Weights = None,
    seed: Seed = 0,
    as_json: Json = False,
    threads: Threads = None,
) -> None:
    """Label many pictures by naming a few.

    First, pixhop label DATA -o DIR writes a page on which you name them. Then pixhop label --apply DIR spreads the
    names into a manifest to train on, and asks about the doubtful ones. The pictures are never moved or changed.
    """
    if apply and (weights or pretrained):
        raise typer.BadParameter("--pretrained and --weights go with DATA, and --apply keeps to what that step chose")
    if apply and not (data or output):
        result, lines = _apply(apply, ask)
    elif data and output and not apply:
        result, lines = _start(data, output, ask, seed, weights or pretrained)
    else:
        raise typer.BadParameter("give either DATA and -o DIR, or --apply DIR")
    show(result, as_json, lines)


def _start(data: str, folder: Path, ask: int, seed: int, pretrained: Path | bool) -> tuple[dict[str, Any], list[str]]:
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
    atlas = Atlas.of(pictures, ask, seed, pretrained)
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

    from pixhop.label.labelling import DOUBTFUL, NO_LABEL
    from pixhop.label.workbook import MANIFEST, PAGE, Workbook
    from pixhop.report.naming import write_naming_page

    book = Workbook.open(folder)
    kept = book.keep_manifest_edits()
    names = book.given_names()
    spread = book.atlas.spread(names.rows, names.labels)
    book.write_manifest(spread, names)

    rows, labels, number = book.atlas.doubtful(spread, ask), spread.labels, names.last_pass + 1
    guesses = ["" if label == NO_LABEL else names.classes[label] for label in labels[rows]]
    if len(rows):
        book.ask(number, rows, guesses)
    write_naming_page(book, book.pictures(), rows, number, guesses, names)

    doubtful, unlabelled = int(np.sum(spread.confidences < DOUBTFUL)), int(np.sum(labels == NO_LABEL))
    sizes = dict(zip(names.classes, np.bincount(labels[labels != NO_LABEL]).tolist(), strict=True))
    tally = sorted(zip(names.classes, np.bincount(names.labels), sizes.values(), strict=True))
    lines = [*table([("label", "named", "pictures"), *tally]), "", *([kept] if kept else [])]
    lines.append(f"Spread {len(names.rows):,} names to {len(labels):,} pictures, of which {doubtful:,} are doubtful")
    if unlabelled:
        lines.append(f"{unlabelled:,} of the doubtful got no label, because no picture like them has a name yet")
    task = f"To do better, name {len(rows):,} of them" if len(rows) else "To correct a name, change it"
    lines.append(f"{task} in {folder / PAGE}, save as {book.names_file(number)} and apply again")
    lines.append(f"To train: pixhop train {shlex.quote(str(folder / MANIFEST))}")
    counts = {"n_pictures": len(labels), "named": len(names.rows), "doubtful": doubtful, "unlabelled": unlabelled}
    return {**counts, "asked": len(rows), "sizes": sizes, "manifest": folder / MANIFEST}, lines

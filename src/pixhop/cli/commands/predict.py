"""pixhop predict"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import count, tee
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from pixhop import dask_cluster, dask_connection
from pixhop.cli.options import Dask, Json, ModelFile, Threads
from pixhop.cli.output import complain, printable, show, start_csv
from pixhop.cli.paths import check_output
from pixhop.cli.tasks import task_of
from pixhop.errors import require
from pixhop.spreadsheet import csv_text

if TYPE_CHECKING:
    from pixhop.arrays import Array, Pixels
    from pixhop.cli.tasks.base import Task
    from pixhop.data.pictures import Pictures
    from pixhop.model.model import Model

Row = dict[str, Any]

_EXPLANATION = ".why.png"


class _Predictions(NamedTuple):
    outputs: "Array"
    errors: dict[int, str]  # by row: why that picture cannot be used
    pixels: "Pixels | None"


def command(
    context: typer.Context,
    model_file: ModelFile,
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH", help="Pictures, folders or archives of them, or any DATA.")
    ],
    min_confidence: Annotated[
        float, typer.Option(metavar="P", min=0, max=1, help='Answer "unsure" below this confidence.')
    ] = 0,
    explain: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a heat map of what decided each picture to this folder.")
    ] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="With --json, give a classifier's probability for every class.")
    ] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print the result as CSV.")] = False,
    as_json: Json = False,
    threads: Threads = None,
    dask: Dask = None,
) -> None:
    """Give the model's answer for each picture, one a line.

    A picture that cannot be read gets a row with its error. The rest go on, and the exit code is 1.
    """
    if as_csv and as_json:
        raise typer.BadParameter("give --csv or --json, not both")
    if probabilities and not as_json:
        raise typer.BadParameter("--probabilities needs --json")

    from pixhop.model.file import load_model

    model = load_model(model_file)
    task, failed = task_of(model, model_file), False
    if model.head.task != "classifier":
        for option, given in ("--probabilities", probabilities), ("--min-confidence", min_confidence):
            require(not given, f"{model_file}: {option} is for a classifier, and this is a {model.head.task}")
    if explain:
        check_output(explain / _EXPLANATION)
    cluster = context.with_resource(dask_connection.connected(dask))
    columns = ["path", *task.columns, "error", *(["explanation"] if explain else [])]
    if as_csv:
        start_csv()
    for number, row in enumerate(_rows(task, model, paths, min_confidence, probabilities, explain, cluster)):
        if "error" in row:
            failed = True
            complain("error", f"{row['path']}: {row['error']}")
        if as_csv:
            cells = [row.get(column) for column in columns]
            print(csv_text([cells] if number else [columns, cells]), end="")
        elif as_json:
            show(row, as_json, ())
        else:
            answer = ("error", row["error"]) if "error" in row else task.cells(row)
            print(*map(printable, (row["path"], *answer)), sep="\t")
    if failed:
        raise typer.Exit(1)


def _rows(
    task: "Task",
    model: "Model",
    paths: list[str],
    min_confidence: float,
    probabilities: bool,
    explain: Path | None,
    cluster: dask_cluster.Cluster | None,
) -> Iterator[Row]:
    from pixhop.data.streaming import chunks

    assert model.preparation
    numbers, given = count(1), set(map(Path, paths))
    inputs = {path.resolve() for path in given if explain}
    asked, named = tee(chunks(paths, model.preparation))
    answers = dask_cluster.each(partial(_answers, task, model, bool(explain)), asked, cluster)
    for pictures, (table, errors, pixels) in zip(named, answers, strict=True):
        for at, (name, outputs) in enumerate(zip(pictures.names, table, strict=True)):
            if name.endswith(_EXPLANATION) and Path(name) not in given:
                continue
            if at in errors:
                yield {"path": name, **dict.fromkeys(task.columns), "error": errors[at]}
                continue
            row: Row = {"path": name, **task.answer(model, outputs, min_confidence)}
            if probabilities:
                rounded = outputs["probabilities"].astype(float).round(7).tolist()
                row["probabilities"] = dict(zip(map(str, model.head.classes), rounded, strict=True))
            if explain and pixels is not None:
                candidates = (explain / _explanation_name(number, name) for number in numbers)
                target = next(path for path in candidates if not path.is_symlink() and path.resolve() not in inputs)
                task.explain(target, model, pictures.take([at]), pixels[at])
                row["explanation"] = str(target)
            yield row


def _answers(task: "Task", model: "Model", with_pixels: bool, pictures: "Pictures") -> _Predictions:
    assert model.preparation
    pixels, damaged = pictures.salvaged(model.preparation)
    errors = {row: error.cause for row, error in damaged.items()}
    return _Predictions(task.outputs(model, pixels), errors, pixels if with_pixels else None)


def _explanation_name(number: int, name: str) -> str:
    """Numbered, as pictures in different folders can share a name."""
    stem = re.sub(r"[^\w-]+", "_", Path(name).stem)[:48]
    return f"{number:05}-{stem}{_EXPLANATION}"

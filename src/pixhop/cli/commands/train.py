"""pixhop train"""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from pixhop import dask_connection
from pixhop.cli.options import (
    Dask,
    GroupBy,
    Json,
    LabelColumn,
    Pretrained,
    Report,
    Seed,
    SeveralData,
    Size,
    Test,
    Threads,
    Weights,
    parse_bytes,
    parse_count,
    parse_size,
    wrong_call,
)
from pixhop.cli.output import warn
from pixhop.cli.paths import check_output
from pixhop.cli.tasks import task_named
from pixhop.options import LntKind, Options, PaperSet, Preset, TaskName, paper_set_named, recall_of, roi_of, variations


def command(
    context: typer.Context,
    data: SeveralData,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="MODEL", help="Where to save the model; NAME.pixhop by default."),
    ] = None,
    task_name: Annotated[
        TaskName | None, typer.Option("--task", help="Name a class (the default), find a defect, or read a number.")
    ] = None,
    period: Annotated[
        float | None, typer.Option(metavar="P", help="For regression: the values run round, as angles do at 360.")
    ] = None,
    test: Test = None,
    preset: Annotated[Preset, typer.Option(help="What to favour: time, accuracy, size, or the LNT paper.")] = "default",
    pretrained: Pretrained = False,
    weights: Weights = None,
    size: Size = None,
    crop: Annotated[bool, typer.Option("--crop", help="Crop each picture's middle; do not stretch it.")] = False,
    roi: Annotated[
        str | None,
        typer.Option(metavar="X,Y,W,H", help="Look only at this region, in shares of a picture, such as 0.25,0,0.5,1."),
    ] = None,
    max_flash: Annotated[
        int | None, typer.Option(metavar="BYTES", parser=parse_bytes, help="Fit the C in this much flash, such as 64k.")
    ] = None,
    max_ram: Annotated[
        int | None, typer.Option(metavar="BYTES", parser=parse_bytes, help="Fit the C in this much RAM, such as 16k.")
    ] = None,
    max_instructions: Annotated[
        int | None,
        typer.Option(metavar="N", parser=parse_count, help="Instructions a picture on a Cortex-M4, such as 4M."),
    ] = None,
    vary: Annotated[
        str | None,
        typer.Option(
            metavar="LIST",
            help="Any of exposure, colour, mirror and rotation, or nothing; by default the data decides.",
        ),
    ] = None,
    unknown: Annotated[
        bool, typer.Option(help='Let the model answer "unknown" for a picture unlike any in training.')
    ] = True,
    recall: Annotated[
        str | None, typer.Option(metavar="CLASS=SHARE", help="Catch this share of one class, such as defect=0.99.")
    ] = None,
    false_alarm_rate: Annotated[
        float | None, typer.Option(metavar="P", help="For anomaly: the share of good parts to flag; 0.01 by default.")
    ] = None,
    rounds: Annotated[int | None, typer.Option(metavar="1|2", help="Rounds of the paper preset.")] = None,
    lnt: Annotated[LntKind | None, typer.Option(help="The LNT of the paper preset.")] = None,
    paper_set: Annotated[
        PaperSet | None, typer.Option(help="Whose settings the paper preset takes; by default DATA's name says.")
    ] = None,
    group_by: GroupBy = None,
    label_column: LabelColumn = None,
    report: Report = None,
    seed: Seed = 0,
    as_json: Json = False,
    threads: Threads = None,
    memory: Annotated[
        int | None,
        typer.Option(metavar="BYTES", parser=parse_bytes, help="Stay within this much memory, such as 2G."),
    ] = None,
    dask: Dask = None,
) -> None:
    """Train a model, score it and save it.

    It is scored on --test, or else on DATA's test split, its validation split, or a fifth that is held out.
    Those pictures never influence training. If the fifth leaves a class too small to score, it cross-validates.
    """
    with wrong_call():
        options = Options(
            task=task_name, period=period, preset=preset, size=parse_size(size), crop=crop, roi=roi_of(roi), seed=seed,
            max_flash=max_flash, max_ram=max_ram, max_instructions=max_instructions, vary=variations(vary),
            pretrained=weights or pretrained, rounds=rounds, lnt=lnt, paper_set=paper_set,
            unknown=unknown, recall=recall_of(recall),
            false_alarm_rate=false_alarm_rate,
        )  # fmt: skip
    check_output(output, *data, test, weights)

    from pixhop.cli.tasks.base import Training
    from pixhop.data.loading import load_dataset
    from pixhop.data.pictures import KEPT_BYTES
    from pixhop.learn.pipeline import import_libraries
    from pixhop.model.file import save
    from pixhop.sources.spilling import resident_bytes

    check_output(report, *data, test, weights, output)
    cluster = context.with_resource(dask_connection.connected(dask, memory))
    kept_bytes = min(KEPT_BYTES, memory // 16) if memory else KEPT_BYTES
    load = partial(
        load_dataset, test=test, group_by=group_by, label_column=label_column, kept_bytes=kept_bytes, cluster=cluster
    )
    task = task_named(task_name or "classify")
    dataset = task.read(load, data, test)
    if output is None:
        output = Path(f"{dataset.name}.pixhop")
        check_output(output, *data, test, weights, report)
    warn(*dataset.problems)
    roles = task.roles(dataset, data[0], options)

    import_libraries(options)
    if preset == "paper":
        options = replace(options, paper_set=paper_set or paper_set_named(dataset.name))
    options = replace(options, memory=memory and max(memory - resident_bytes(), 1))
    training = Training(dataset, roles, options, cluster)
    start = time.perf_counter()
    trained = task.fit(training, roles.train)
    seconds = time.perf_counter() - start
    save(trained.model, output)

    outcome = task.score(training, trained, seconds)
    outcome.facts.update(train_seconds=seconds, n_train=len(roles.train), model=output)
    outcome.lines.append(f"Saved {output}")
    outcome.show(report, as_json, dataset.problems)

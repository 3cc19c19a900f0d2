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
    Report,
    Seed,
    SeveralData,
    Size,
    Test,
    Threads,
    parse_bytes,
    parse_count,
    parse_size,
    wrong_call,
)
from pixhop.cli.output import show, table, warn
from pixhop.cli.paths import check_output
from pixhop.errors import require
from pixhop.options import LntKind, Options, PaperSet, Preset, paper_set_named, variations

_MOST_CLASSES_SHOWN = 20


def command(
    context: typer.Context,
    data: SeveralData,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="MODEL", help="Where to save the model; NAME.pixhop by default."),
    ] = None,
    test: Test = None,
    preset: Annotated[Preset, typer.Option(help="What to favour: time, accuracy, size, or the LNT paper.")] = "default",
    size: Size = None,
    crop: Annotated[bool, typer.Option("--crop", help="Cut each picture's middle to shape, not stretch it.")] = False,
    max_flash: Annotated[
        int | None, typer.Option(metavar="BYTES", parser=parse_bytes, help="Fit the C in this much flash, such as 64k.")
    ] = None,
    max_ram: Annotated[
        int | None, typer.Option(metavar="BYTES", parser=parse_bytes, help="Fit the C in this much RAM, such as 16k.")
    ] = None,
    max_instructions: Annotated[
        int | None,
        typer.Option(metavar="N", parser=parse_count, help="Fit a picture in this many on a Cortex-M4, such as 4M."),
    ] = None,
    vary: Annotated[
        str | None,
        typer.Option(
            metavar="LIST",
            help="Any of exposure, colour, mirror and rotation, or nothing; by default the data decides.",
        ),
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
    """Train a classifier, score it and save it.

    It is scored on --test, or else on DATA's test split, its validation split, or a fifth that is held out.
    Those pictures never influence training. If the fifth leaves a class too small to score, it cross-validates.
    """
    with wrong_call():
        options = Options(
            preset=preset, size=parse_size(size), crop=crop, seed=seed,
            max_flash=max_flash, max_ram=max_ram, max_instructions=max_instructions, vary=variations(vary),
            rounds=rounds, lnt=lnt, paper_set=paper_set,
        )  # fmt: skip
    check_output(output, *data, test)

    from pixhop.data.loading import load_dataset
    from pixhop.data.pictures import KEPT_BYTES
    from pixhop.data.splitting import further_folds, roles
    from pixhop.learn.pipeline import import_libraries, train
    from pixhop.model.file import save
    from pixhop.report.scores import Score, class_rows
    from pixhop.sources.spilling import resident_bytes

    check_output(report, *data, test, output)
    cluster = context.with_resource(dask_connection.connected(dask, memory))
    kept_bytes = min(KEPT_BYTES, memory // 16) if memory else KEPT_BYTES
    dataset = load_dataset(
        *data, test=test, group_by=group_by, label_column=label_column, kept_bytes=kept_bytes, cluster=cluster
    )
    if output is None:
        output = Path(f"{dataset.name}.pixhop")
        check_output(output, *data, test, report)
    warn(*dataset.problems)
    require(dataset.classes, f"{data[0]}: the pictures have no labels: put each class in a folder of its own")
    counts = dataset.class_counts()
    found = ", ".join(f"{name} ({count:,})" for name, count in counts.items())
    require(len(counts) > 1, f"{data[0]}: there is only one class, {found}, and training needs two or more")
    training, validation, scored, part = roles(dataset, seed)

    import_libraries(options)
    if preset == "paper":
        options = replace(options, paper_set=paper_set or paper_set_named(dataset.name))
    options = replace(options, memory=memory and max(memory - resident_bytes(), 1))
    fit = partial(train, classes=dataset.classes, options=options, validation=validation, cluster=cluster)
    start = time.perf_counter()
    trained = fit(training)
    seconds = time.perf_counter() - start
    save(trained.model, output)

    score = Score.of(trained.model, scored, part, cluster)
    if part == "held-out":
        score = score.cross_validated(further_folds(dataset.train, seed, seconds), fit, cluster)
    warn(*score.problems)
    problems, classes = dataset.problems + score.problems, score.evaluation.by_class
    result = {"train_seconds": seconds, "class_counts": counts, "n_train": len(training), "model": output}
    lines = [
        f"Classes: {found}",
        f"Trained on {len(training):,} pictures of {len(classes):,} classes in {seconds:.1f} s",
        *([f"The {_MOST_CLASSES_SHOWN} lowest recalls:"] if len(classes) > _MOST_CLASSES_SHOWN else []),
        *table(class_rows(score.evaluation.worst_first[:_MOST_CLASSES_SHOWN])),
        *score.lines(),
        *(["Only names that a person gave were scored"] if part == "held-out" and dataset.train.guessed.any() else []),
        f"Saved {output}",
    ]
    if report:
        from pixhop.report.classifier import Findings, write_report

        findings = Findings(
            name=dataset.name, score=score, train=training, problems=problems, history=trained.history, seed=seed
        )
        write_report(report, findings)
        lines.append(f"Wrote {report}")
    show({**score.summary(), **result, "problems": [vars(each) for each in problems]}, as_json, lines)

"""pixhop compare"""

from typing import Annotated, Any, get_args

import typer

from pixhop.cli.options import GroupBy, Json, LabelColumn, Report, Seed, Size, Test, Threads
from pixhop.cli.output import show, table, warn
from pixhop.cli.paths import check_output
from pixhop.cli.reduction import Dims, Epochs, Inputs, Kind, Method, Widths, parse_plan
from pixhop.reduce.plan import Kernel


def command(
    data: Inputs,
    method: Method = None,
    dims: Dims = None,
    kind: Kind = None,
    epochs: Epochs = None,
    widths: Widths = None,
    size: Size = None,
    svm: Annotated[str, typer.Option(metavar="KERNELS", help="Any of rbf, linear and poly, with commas.")] = "rbf",
    time_limit: Annotated[
        float, typer.Option(metavar="SECONDS", min=0, max=1e6, help="Stop a learner that takes longer.")
    ] = 60,
    test: Test = None,
    group_by: GroupBy = None,
    label_column: LabelColumn = None,
    report: Report = None,
    seed: Seed = 0,
    as_json: Json = False,
    threads: Threads = None,
) -> None:
    """Show what a reduction does to learners' accuracy and time.

    The reducer is fitted on the training split alone. Learners are scored on --test, or else on DATA's test split,
    its validation split, or a fifth that is held out.
    """
    plan = parse_plan(method, dims, kind, epochs, widths, size, seed)
    kernels: list[Any] = svm.replace(",", " ").split()
    if not set(kernels) <= set(get_args(Kernel)):
        raise typer.BadParameter(f"{svm!r} is not a list of rbf, linear and poly", param_hint="'--svm'")
    if not time_limit > 0:
        raise typer.BadParameter("it must be above zero", param_hint="'--time-limit'")
    check_output(report, data, test)

    from pixhop.data.loading import load_dataset
    from pixhop.reduce.comparison import compare
    from pixhop.report.comparison import headline, score_table, verdict, write_report

    dataset = load_dataset(data, test=test, group_by=group_by, label_column=label_column, tables=True)
    warn(*dataset.problems)
    comparison = compare(dataset, plan, kernels, time_limit)

    lines = [headline(comparison), "", *table(score_table(comparison)), ""]
    lines.append(verdict(comparison.pairs, comparison.seconds, len(comparison.scored)))
    if report:
        write_report(report, comparison)
        lines += ["", f"Wrote {report}"]
    rows = [
        {"learner": learner, "reduced": reduced, "stopped": score.accuracy is None, **score._asdict()}
        for learner, before, after in comparison.pairs
        for reduced, score in ((False, before), (True, after))
    ]
    reduction = {"method": plan.method, "dims": comparison.reduced.x_train.shape[1], "seconds": comparison.seconds}
    show({**reduction, "scored_on": comparison.part, "rows": rows}, as_json, lines)

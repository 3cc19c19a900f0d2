"""pixhop evaluate"""

from typing import Annotated

import typer

from pixhop.cli.options import Data, Json, LabelColumn, ModelFile, Report, Threads
from pixhop.cli.output import show, table, warn
from pixhop.cli.paths import check_output, load_classifier
from pixhop.errors import PixhopError


def command(
    model_file: ModelFile,
    data: Data,
    unseen: Annotated[
        bool, typer.Option("--unseen", help="The model learned from none of DATA; for a model that cannot tell.")
    ] = False,
    label_column: LabelColumn = None,
    report: Report = None,
    as_json: Json = False,
    threads: Threads = None,
) -> None:
    """Score a model on labelled pictures.

    It uses DATA's test split, or else its validation split, or else all of it. Pictures that the model learned
    from are left out. Classes are matched by name.
    """
    from pixhop.data.learned import is_set_aside, scorable
    from pixhop.data.loading import load_scored
    from pixhop.report.scores import Score, class_rows

    check_output(report, data, model_file)
    model = load_classifier(model_file)
    name, part, scored, train, problems = load_scored(data, model.head.classes, label_column, with_train=bool(report))
    rows, left_out = scorable(scored, model.learned, unseen or is_set_aside(data, part))
    if not rows.any():
        raise PixhopError(f"{data}: nothing is left to score on: {'; '.join(each.summary for each in left_out)}")

    score = Score.of(model, scored.take(rows), part)
    problems += left_out + score.problems
    warn(*problems)
    lines = [*table(class_rows(score.evaluation.by_class)), "", *score.lines()]
    if report:
        from pixhop.report.classifier import Findings, write_report

        write_report(report, Findings(name=name, score=score, train=train, problems=problems))
        lines.append(f"Wrote {report}")
    result = {"confusion": score.evaluation.confusion, "problems": [vars(each) for each in problems]}
    show({**score.summary(), **result}, as_json, lines)

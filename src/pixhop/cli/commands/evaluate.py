"""pixhop evaluate"""

from pixhop.cli.options import Data, Json, LabelColumn, ModelFile, Report, Threads
from pixhop.cli.output import show, table, warn
from pixhop.cli.paths import check_output, load_classifier
from pixhop.report.wording import percent


def command(
    model_file: ModelFile,
    data: Data,
    label_column: LabelColumn = None,
    report: Report = None,
    as_json: Json = False,
    threads: Threads = None,
) -> None:
    """Score a model on labelled pictures.

    It uses DATA's test split, or else its validation split, or else all of it, even pictures that the model
    was trained on. Classes are matched by name.
    """
    from pixhop.data.loading import load_scored
    from pixhop.report.evaluation import evaluate

    check_output(report, data, model_file)
    model = load_classifier(model_file)
    name, part, scored, train, problems = load_scored(data, model.head.classes, label_column, with_train=bool(report))
    warn(*problems)

    evaluation = evaluate(model, scored)
    rows = [
        (each.name, f"{each.pictures:,}", percent(each.recall), percent(each.precision)) for each in evaluation.by_class
    ]
    lines = [
        *table([("class", "pictures", "recall", "precision"), *rows]),
        "",
        evaluation.headline(part),
        f"Balanced accuracy {percent(evaluation.balanced_accuracy, 2)}",
    ]
    if part == "labelled":
        lines.append(f"That is all of {data}, so it flatters a model that was trained on some of it")
    if report:
        from pixhop.report.classifier import Findings, write_report

        findings = Findings(
            name=name, model=model, part=part, scored=scored, evaluation=evaluation,
            train=train, problems=problems,
        )  # fmt: skip
        write_report(report, findings)
        lines.append(f"Wrote {report}")
    result = {"confusion": evaluation.confusion, "scored_on": part, "problems": [vars(each) for each in problems]}
    show({**evaluation.summary(), **result}, as_json, lines)

"""pixhop evaluate"""

from typing import Annotated

import typer

from pixhop.cli.options import Data, Json, LabelColumn, ModelFile, Report, Threads
from pixhop.cli.paths import check_output
from pixhop.cli.tasks import task_of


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
    from pixhop.model.file import load_model

    check_output(report, data, model_file)
    model = load_model(model_file)
    task_of(model, model_file).evaluate(model, data, label_column, unseen, bool(report)).show(report, as_json)

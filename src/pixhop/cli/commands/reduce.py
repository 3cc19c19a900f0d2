"""pixhop reduce"""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pixhop.cli.options import Json, LabelColumn, Pretrained, Seed, Size, Threads, Weights
from pixhop.cli.output import show, warn
from pixhop.cli.paths import check_output
from pixhop.cli.reduction import Dims, Epochs, Inputs, Kind, Method, Widths, parse_plan
from pixhop.errors import require

if TYPE_CHECKING:
    from pixhop.arrays import Floats
    from pixhop.data.dataset import Dataset
    from pixhop.model.model import Model


def command(
    data: Inputs,
    output: Annotated[Path | None, typer.Option("-o", "--output", metavar="F.npz", help="Where the codes go.")] = None,
    method: Method = None,
    dims: Dims = None,
    kind: Kind = None,
    epochs: Epochs = None,
    widths: Widths = None,
    size: Size = None,
    pretrained: Pretrained = False,
    weights: Weights = None,
    save: Annotated[Path | None, typer.Option(metavar="MODEL", help="Keep the fitted reducer.")] = None,
    using: Annotated[Path | None, typer.Option(metavar="MODEL", help="Apply a saved reducer, not a new one.")] = None,
    label_column: LabelColumn = None,
    seed: Seed = 0,
    as_json: Json = False,
    threads: Threads = None,
) -> None:
    """Reduce pictures or a table to a few columns.

    The reducer is fitted on the training split and applied to every split. The .npz is DATA again.
    """
    for_fitting = method, dims, kind, epochs, widths, size, weights, save
    if using and (pretrained or any(option is not None for option in for_fitting)):
        raise typer.BadParameter(
            "--using takes no --method, --dims, --kind, --epochs, --widths, --size, --pretrained, --weights or --save"
        )
    if not (output or save):
        raise typer.BadParameter("give -o F.npz for the codes, or --save MODEL for the reducer")
    if output and output.suffix.lower() != ".npz":
        raise typer.BadParameter(f"{output} does not end in .npz", param_hint="'-o'")
    plan = parse_plan(method, dims, kind, epochs, widths, size, seed, weights or pretrained)
    check_output(output, data, using, weights)
    check_output(save, data, output, weights)

    import numpy as np

    from pixhop.data.loading import load_dataset
    from pixhop.files import replacing
    from pixhop.inference import outputs
    from pixhop.model import file
    from pixhop.reduce.inputs import code_width
    from pixhop.reduce.reducers import fit_codes, fit_reducer

    saved = file.load_model(using) if using else None
    if saved:
        require(saved.head.task == "reducer", f"{using}: this is a {saved.head.task}, not a reducer")
    takes_tables = not (saved and saved.preparation)
    dataset = load_dataset(data, label_column=label_column, tables=takes_tables, every_row=bool(saved))
    check_output(output, *dataset.files)  # an .npz inside DATA may be an earlier output, or DATA itself
    warn(*dataset.problems)

    start, train = time.perf_counter(), dataset.train
    if output:
        model, codes = (saved, outputs(saved, train.inputs)) if saved else fit_codes(train.inputs, train.labels, plan)
        arrays = _arrays(model, dataset, codes)
    else:
        model = fit_reducer(train.inputs, train.labels, plan)
    seconds = time.perf_counter() - start

    result = {"method": model.settings.get("method"), "dims": code_width(model), "seconds": seconds}
    lines = [f"Reduced to {result['dims']:,} dimensions with {result['method']} in {seconds:.1f} s"]
    if save:
        file.save(model, save)
        lines.append(f"Saved {save}")
    if output:
        with replacing(output) as stream:
            np.savez(stream, **arrays)
        lines.append(f"Wrote {output}")
    show(result, as_json, lines)


def _arrays(model: "Model", dataset: "Dataset", train_codes: "Floats") -> dict[str, Any]:
    """Every split's codes, labels and names, under the keys that the reader of .npz files knows."""
    import numpy as np

    from pixhop.data.pictures import Pictures
    from pixhop.inference import outputs

    arrays: dict[str, Any] = {}
    for name, split in ("train", dataset.train), ("val", dataset.validation), ("test", dataset.test):
        if not split:
            continue
        arrays[f"x_{name}"] = train_codes if name == "train" else outputs(model, split.inputs)
        if split.labels is not None:
            arrays[f"y_{name}"] = np.array(dataset.classes)[split.labels]
        if isinstance(split.inputs, Pictures):
            arrays[f"names_{name}"] = split.inputs.names
    return arrays

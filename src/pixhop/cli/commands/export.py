"""pixhop export"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pixhop.cli.options import Json, LabelColumn, ModelFile, Threads, wrong_call
from pixhop.cli.output import show, warn
from pixhop.cli.paths import check_output
from pixhop.errors import PixhopError, require
from pixhop.export.names import DEFAULT_NAME, Target, check_name
from pixhop.report.wording import percent, size

if TYPE_CHECKING:
    from pixhop.data.dataset import Split
    from pixhop.export.verification import Verification
    from pixhop.model.model import Model


def command(
    model_file: ModelFile,
    to: Annotated[Target, typer.Option(help="C99 sources, the same as an Arduino library, or one ONNX file.")],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="PATH", help="The folder for C or Arduino, or the file for ONNX.")
    ],
    name: Annotated[
        str, typer.Option("--name", metavar="NAME", help="Starts every C symbol, so that models can share a program.")
    ] = DEFAULT_NAME,
    data: Annotated[
        str | None,
        typer.Option("--verify", metavar="DATA", help="Run the export on this data, and fail unless it agrees."),
    ] = None,
    label_column: LabelColumn = None,
    as_json: Json = False,
    threads: Threads = None,
) -> None:
    """Write a model as plain C, an Arduino library or ONNX.

    --verify compiles the C with $CC, or runs ONNX Runtime, on DATA's test split, or else its validation split,
    or else all of it. The pictures need no labels. Those that the model learned from count for no accuracy.
    """
    from pixhop.export.kinds import can_export
    from pixhop.model.file import load_model

    with wrong_call("--name"):
        check_name(name)
    model = load_model(model_file)
    require(can_export(model), f"{model_file}: this is a {model.head.task}, which cannot be exported")
    if to == "onnx":
        check_output(output, model_file, data)
    split = _pictures(model, data, label_column) if data else None
    facts, lines = _write_onnx(model, output, name) if to == "onnx" else _write_c(model, output, name, to)
    result = {"to": to, "output": output, **facts}
    if split is None:
        return show(result, as_json, lines)

    from pixhop.export.runners import c_runner, onnx_runner
    from pixhop.export.verification import verify

    sources = output / "src" if to == "arduino" else output
    with onnx_runner(model, output) if to == "onnx" else c_runner(model, sources, name) as run:
        verification = verify(model, split.inputs, run)
    facts, findings = _findings(verification, split)
    show(result | facts, as_json, lines + findings)
    if facts["mismatches"]:
        first = split.inputs.names[verification.mismatched.argmax()]
        raise PixhopError(f"{output}: it differs from the model by more than rounding, first on {first}")


def _pictures(model: "Model", data: str, label_column: str | None) -> "Split":
    """With labels in the model's numbering. Every picture is compared, and -1 marks those that are not to be scored."""
    from dataclasses import replace

    import numpy as np

    from pixhop.data.dataset import class_numbers
    from pixhop.data.learned import is_set_aside, scorable
    from pixhop.data.loading import load_dataset

    dataset = load_dataset(data, label_column=label_column)
    warn(*dataset.problems)
    split = dataset.test or dataset.validation or dataset.train
    require(split, f"{data}: there are no pictures to verify on")
    if split.labels is None:
        return split
    rows, left_out = scorable(split, model.learned, split is not dataset.train or is_set_aside(data, "labelled"))
    labels = class_numbers(dataset.classes, model.head.classes)[split.labels]
    warn(*(each.summary for each in left_out))
    return replace(split, labels=np.where(rows, labels, -1))


def _write_c(model: "Model", folder: Path, name: str, to: Target) -> tuple[dict[str, Any], list[str]]:
    from pixhop.export.c import arduino_files, c_files
    from pixhop.export.folder import write_folder
    from pixhop.export.footprint import footprint
    from pixhop.export.kinds import head_exporter

    texts, memory = (c_files if to == "c" else arduino_files)(model, name), footprint(model)
    write_folder(folder, texts, name)
    entry = head_exporter(model).interface().entry
    lines = [
        f"Wrote {len(texts)} files to {folder}; include {name}.h and call {name}_{entry}",
        f"On a Cortex-M4 it takes {size(memory.flash_bytes)} of flash and {size(memory.ram_bytes)} of RAM",
    ]
    return {"files": list(texts), **vars(memory)}, lines


def _write_onnx(model: "Model", path: Path, name: str) -> tuple[dict[str, Any], list[str]]:
    from pixhop.export.onnx import onnx_bytes
    from pixhop.files import replacing

    content = onnx_bytes(model, name)
    with replacing(path) as file:
        file.write(content)
    return {"file_bytes": len(content)}, [f"Wrote {path}, {size(len(content))}"]


def _findings(verification: "Verification", split: "Split") -> tuple[dict[str, Any], list[str]]:
    mismatches, same = int(verification.mismatched.sum()), int((verification.labels == verification.expected).sum())
    accuracy = python_accuracy = None
    lines = [f"It gives Python's label for {same:,} of {len(split):,} pictures ({percent(verification.agreement, 2)})"]
    if verification.explained:
        lines.append(f"Rounding at a threshold or a tie explains the other label of {verification.explained:,}")
    if mismatches:
        lines.append(f"Nothing explains the answers for {mismatches:,}")
    if split.labels is not None and (known := split.labels >= 0).any():
        accuracy, python_accuracy = (
            float((labels == split.labels)[known].mean()) for labels in (verification.labels, verification.expected)
        )
        lines.append(
            f"Accuracy {percent(accuracy, 2)} on {known.sum():,} of them, and {percent(python_accuracy, 2)} in Python"
        )
    lines.append(f"A picture takes {verification.seconds * 1e6:,.0f} microseconds on one core of this machine")
    facts = {
        "n_test": len(split),
        "agreement": verification.agreement,
        "explained": verification.explained,
        "mismatches": mismatches,
        "largest_difference": verification.differences.max(),
        "n_scored": 0 if split.labels is None else (split.labels >= 0).sum(),
        "accuracy": accuracy,
        "python_accuracy": python_accuracy,
        "latency_seconds": verification.seconds,
    }
    return facts, lines

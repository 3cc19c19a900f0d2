"""pixhop export"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pixhop.cli.options import Json, LabelColumn, ModelFile, Threads, wrong_call
from pixhop.cli.output import show
from pixhop.cli.paths import check_output
from pixhop.cli.tasks import task_of
from pixhop.errors import PixhopError, require
from pixhop.export.names import DEFAULT_NAME, Target, check_name
from pixhop.report.wording import instructions, size

if TYPE_CHECKING:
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
    task = task_of(model, model_file)
    split = task.verification_split(model, data, label_column) if data else None
    facts, lines = _written(model, to, output, name)
    result = {"to": to, "output": output, **facts}
    if split is None:
        return show(result, as_json, lines)

    from pixhop.export.runners import c_runner, onnx_runner
    from pixhop.export.verification import verify

    sources = output / "src" if to == "arduino" else output
    with onnx_runner(model, output) if to == "onnx" else c_runner(model, sources, name) as run:
        verification = verify(model, split.inputs, run)
    own, findings = task.verified(verification, split)
    facts, more = _findings(verification)
    show(result | facts | own, as_json, lines + findings + more)
    if facts["mismatches"]:
        first = split.inputs.names[verification.mismatched.argmax()]
        raise PixhopError(f"{output}: it differs from the model by more than rounding, first on {first}")


def _written(model: "Model", to: Target, path: Path, name: str) -> tuple[dict[str, Any], list[str]]:
    from pixhop.export.footprint import footprint
    from pixhop.export.kinds import head_exporter
    from pixhop.export.writing import write

    files = write(model, to, path, name)
    if to == "onnx":
        return {"file_bytes": path.stat().st_size}, [f"Wrote {path}, {size(path.stat().st_size)}"]
    memory, entry = footprint(model), head_exporter(model).interface().entry
    lines = [
        f"Wrote {len(files)} files to {path}; include {name}.h and call {name}_{entry}",
        f"On a Cortex-M4 it takes {size(memory.flash_bytes)} of flash and {size(memory.ram_bytes)} of RAM",
        f"Instructions a picture: {instructions(memory.m4_instructions, memory.m0_instructions)}",
    ]
    return {"files": files, **vars(memory)}, lines


def _findings(verification: "Verification") -> tuple[dict[str, Any], list[str]]:
    mismatches = int(verification.mismatched.sum())
    lines = [f"Nothing explains the answers for {mismatches:,}"] if mismatches else []
    lines.append(f"A picture takes {verification.seconds * 1e6:,.0f} microseconds on one core of this machine")
    facts = {
        "n_test": len(verification.labels),
        "agreement": verification.agreement,
        "explained": verification.explained,
        "mismatches": mismatches,
        "largest_difference": verification.differences.max(),
        "latency_seconds": verification.seconds,
    }
    return facts, lines

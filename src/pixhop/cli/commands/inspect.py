"""pixhop inspect"""

from dataclasses import asdict
from typing import TYPE_CHECKING

from pixhop.cli.options import Json, ModelFile, Threads
from pixhop.cli.output import show, table
from pixhop.report.wording import instructions, size

if TYPE_CHECKING:
    from pixhop.model.heads.regressor import Regressor
    from pixhop.model.preparation import Preparation


def command(model_file: ModelFile, as_json: Json = False, threads: Threads = None) -> None:
    """Show a model's classes, and its size and work stage by stage.

    MACs are the multiply-accumulates that one picture can cost, feature extraction included.
    """
    from pixhop.export.footprint import footprint
    from pixhop.export.kinds import can_export
    from pixhop.model.file import load_model
    from pixhop.model.heads.regressor import Regressor

    model = load_model(model_file)
    costs, preparation, classes = model.costs(), model.preparation, getattr(model.head, "classes", ())
    memory = footprint(model) if can_export(model) else None
    result = {
        "kind": model.head.task,
        "classes": classes,
        "input": asdict(preparation) if preparation else {"columns": model.table_width},
        "settings": model.settings,
        "parameters": model.parameters,
        "macs": model.macs,
        "flash_bytes": memory and memory.flash_bytes,
        "ram_bytes": memory and memory.ram_bytes,
        "m0_instructions": memory and memory.m0_instructions,
        "m4_instructions": memory and memory.m4_instructions,
        "stages": [asdict(stage) for stage in costs],
    }
    settings = {name: value for name, value in model.settings.items() if value is not None}
    facts = {
        "Input": _described(preparation) if preparation else f"rows of {model.table_width:,} numbers",
        "Classes": ", ".join(map(str, classes)),
        "Values": "{:g} to {:g}".format(*_range(model.head)) if isinstance(model.head, Regressor) else None,
        "Ignores": settings.pop("ignores", None),
        "Made with": ", ".join(f"{name} {value}" for name, value in settings.items()),
        "As C": memory and f"{size(memory.flash_bytes)} of flash, {size(memory.ram_bytes)} of RAM",
        "Instructions": memory and instructions(memory.m4_instructions, memory.m0_instructions),
    }
    rows = [
        ("stage", "", "output", "parameters", "MACs"),
        *(
            (each.name, each.detail, "×".join(map(str, each.output)), f"{each.parameters:,}", f"{each.macs:,}")
            for each in costs
        ),
        ("total", "", "", f"{model.parameters:,}", f"{model.macs:,}"),
    ]
    show(result, as_json, [*(f"{name:<14}{fact}" for name, fact in facts.items() if fact), "", *table(rows, left=2)])


def _range(head: "Regressor") -> tuple[float, float]:
    low, high = head.span
    return low, low + head.period if head.period else high


def _described(preparation: "Preparation") -> str:
    colour = "colour" if preparation.channels == 3 else "grey"
    fitted = "cropped" if preparation.crop else "resized"
    phrases = [f"{colour} pictures", f"{fitted} to {preparation.width}×{preparation.height}"]
    if preparation.roi:
        phrases.append(f"from the region {','.join(f'{share:g}' for share in preparation.roi)}")
    if (preparation.black, preparation.white) != (0, 255):
        phrases.append(f"with black at {preparation.black:g} and white at {preparation.white:g}")
    return ", ".join(phrases)

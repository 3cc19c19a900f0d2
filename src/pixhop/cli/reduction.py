"""Options that reduce, compare and cluster share."""

from typing import Annotated

import typer

from pixhop.cli.options import Size, parse_size, wrong_call
from pixhop.options import Pretrained
from pixhop.reduce import plan

Inputs = Annotated[
    str, typer.Argument(metavar="DATA", help="Pictures in any layout that train reads, or a table as CSV or .npz.")
]
Method = Annotated[plan.Method | None, typer.Option(help="How to reduce; pca by default.", show_default=False)]
Dims = Annotated[
    float | None,
    typer.Option(metavar="N", help="Dimensions to keep (25; 10 for autoencoder), or for pca a share such as 0.95."),
]
Kind = Annotated[plan.Kind | None, typer.Option(help="The kind of auto-encoder.")]
Epochs = Annotated[int | None, typer.Option(metavar="N", help="The auto-encoder's passes; 2,000 batches by default.")]
Widths = Annotated[
    str | None, typer.Option(metavar="N,N,...", help="The auto-encoder's hidden layers; 256,128 by default.")
]


def parse_plan(
    method: Method,
    dims: Dims,
    kind: Kind,
    epochs: Epochs,
    widths: Widths,
    size: Size,
    seed: int,
    pretrained: Pretrained = False,
) -> plan.Plan:
    count = int(dims) if dims is not None and dims.is_integer() else dims
    with wrong_call():
        return plan.Plan(
            method=method or "pca",
            dims=count,
            kind=kind,
            epochs=epochs,
            widths=_parse_widths(widths),
            size=parse_size(size),
            seed=seed,
            pretrained=pretrained,
        )


def _parse_widths(text: Widths) -> tuple[int, ...] | None:
    try:
        return None if text is None else tuple(map(int, text.replace(",", " ").split()))
    except ValueError as error:
        raise typer.BadParameter(f"{text!r} is not a list such as 500,500,2000", param_hint="'--widths'") from error

"""Arguments and options that commands share. What they print goes through `pixhop.cli.output`.

`pixhop --help` imports every command, so a command imports NumPy and the rest inside its function:

    def command(data: Data, seed: Seed = 0, as_json: Json = False, threads: Threads = None) -> None:
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import typer

from pixhop import threads
from pixhop.errors import PixhopError
from pixhop.options import pattern_of

_POOL_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@contextmanager
def wrong_call(option: str | None = None) -> Iterator[None]:
    """Inside the block a fault lies in the call and not in a file, so its exit code is 2."""
    try:
        yield
    except PixhopError as error:
        raise typer.BadParameter(str(error), param_hint=option and f"'{option}'") from error


def parse_size(text: str | None) -> tuple[int, int] | None:
    """Height and width, from N or WxH."""
    if text is None:
        return None
    from pixhop.model.preparation import MAX_SIDE

    match = re.fullmatch(r"(\d{1,9})(?:[x×](\d{1,9}))?", text.strip().lower())
    if not match or not all(1 <= int(side) <= MAX_SIDE for side in match.groups("1")):
        raise typer.BadParameter(f"{text!r} is not N or WxH with sides of 1 to {MAX_SIDE}", param_hint="'--size'")
    return int(match[2] or match[1]), int(match[1])


def parse_bytes(text: str) -> int:
    """65536, 64k, 64 KiB or 1.5M. As on a chip's data sheet, k is 1,024."""
    return _with_prefix(text, "(?:([kmg])i?)?b?", 1024, "a size such as 65536, 64k or 1.5M")


def parse_count(text: str) -> int:
    return _with_prefix(text, "([kmg])?", 1000, "a number such as 4000000, 500k or 13.7M")


def _with_prefix(text: str, unit: str, kilo: int, expected: str) -> int:
    match = re.fullmatch(rf"(\d{{1,12}}(?:\.\d+)?) ?{unit}", text.strip().lower())
    count = int(Decimal(match[1]) * kilo ** " kmg".index(match[2] or " ")) if match else 0
    if not count:
        raise typer.BadParameter(f"{text!r} is not {expected}")
    return count


@contextmanager
def _all_pools_limited(count: int) -> Iterator[None]:
    """Our own pool, and those of the libraries that the command has yet to import."""
    before = {name: os.environ[name] for name in _POOL_VARIABLES if name in os.environ}
    os.environ.update(dict.fromkeys(_POOL_VARIABLES, str(count)))
    try:
        with threads.limited(count):
            yield
    finally:
        for name in _POOL_VARIABLES:
            del os.environ[name]
        os.environ.update(before)


def _use_threads(context: typer.Context, count: int | None) -> int | None:
    if count:
        context.with_resource(_all_pools_limited(count))
    return count


def _check_pattern(pattern: str | None) -> str | None:
    with wrong_call():
        pattern_of(pattern)
    return pattern


_DATA_HELP = (
    "A folder of class folders, an archive, a CSV, Parquet or .npz file, IDX or CIFAR batches, "
    "or one of digits, mnist, fashion-mnist and cifar-10."
)
Data = Annotated[str, typer.Argument(metavar="DATA", help=_DATA_HELP)]
SeveralData = Annotated[list[str], typer.Argument(metavar="DATA", help=f"{_DATA_HELP} Several are joined.")]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file that pixhop wrote.")]
Test = Annotated[str | None, typer.Option("--test", metavar="DATA", help="Score on this data.")]
Size = Annotated[
    str | None, typer.Option(metavar="N|WxH", help="The working size in pixels; by default the data decides.")
]
Pretrained = Annotated[
    bool, typer.Option("--pretrained", help="Start from a network trained on photographs; a 15 MB download, once.")
]
Weights = Annotated[
    Path | None, typer.Option("--weights", metavar="FILE", help="Like --pretrained, but read the network from FILE.")
]
GroupBy = Annotated[
    str | None,
    typer.Option(
        "--group-by",
        metavar="REGEX",
        callback=_check_pattern,
        help="Keep pictures whose names give the same match, such as one video's frames, on one side of a split.",
    ),
]
LabelColumn = Annotated[
    str | None, typer.Option("--label-column", metavar="NAME", help="The column of a table that holds the labels.")
]
Report = Annotated[Path | None, typer.Option("--report", metavar="F.html", help="Write a report as one offline page.")]
Seed = Annotated[int, typer.Option("--seed", metavar="N", min=0, max=2**32 - 1, help="Decides every random choice.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Dask = Annotated[
    str | None,
    typer.Option(
        "--dask", metavar="ADDRESS|local", help="Work on the Dask cluster of this scheduler, or on local processes."
    ),
]
Threads = Annotated[
    int | None,
    typer.Option(
        "--threads",
        metavar="N",
        min=1,
        max=1024,
        envvar="PIXHOP_THREADS",
        callback=_use_threads,
        help="Threads to use; every core by default.",
    ),
]
"""Takes effect by being declared: the command need not read it."""

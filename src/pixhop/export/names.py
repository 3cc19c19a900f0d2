"""What an export may be called. Light to import, as --help reads it."""

import re
from typing import Literal, TypeAlias

from pixhop.errors import require

Target: TypeAlias = Literal["c", "arduino", "onnx"]

DEFAULT_NAME = "model"

# NAME.c would replace the first two, and NAME.h would hide a header that the C library or a board relies on.
_TAKEN = """
    example selftest alloca arduino assert complex ctype endian errno features fenv float inttypes limits locale malloc
    math memory newlib pthread sched setjmp signal stdarg stdbool stddef stdint stdio stdlib string strings time unistd
    wchar wctype
"""


def check_name(name: str) -> None:
    """The name goes into file names and C symbols as it is."""
    require(
        re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name),
        f"{name!r} is not a name for C: use up to 40 letters, digits and underscores, starting with a letter",
    )
    require(name.lower() not in _TAKEN.split(), f"{name!r} is taken by another file of a C program: try {name}_model")

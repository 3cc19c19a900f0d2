"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and run without the GIL."""
    return cast(Function, numba.njit(function, cache=True, nogil=True, error_model="numpy"))


def inlined(function: Function) -> Function:
    """A piece of a kernel that has to melt into its caller."""
    return cast(Function, numba.njit(function, inline="always", error_model="numpy"))

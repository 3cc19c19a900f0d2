"""How every kernel is compiled."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from pixhop.kernels.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}  # a wrapper for C is only more to compile


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and run without the GIL."""
    dispatcher: Any = numba.njit(function, nogil=True, **_OPTIONS)
    if Path(function.__code__.co_filename).is_file():  # a frozen application has no source to hash
        dispatcher._cache = KernelCache(function)  # Numba has no public way to give a function another cache
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """A piece of a kernel that has to melt into its caller, and is plain Python elsewhere. It makes no arrays.

    Without Numba's runtime it counts no references to those that it is given, which would slow a hot loop.
    """
    return cast(Function, register_jitable(forceinline=True, _nrt=False, **_OPTIONS)(function))

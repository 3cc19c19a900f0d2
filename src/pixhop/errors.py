"""The errors that users can act on."""

from importlib import import_module
from numbers import Integral
from types import ModuleType
from typing import get_args


class PixhopError(ValueError):
    """A fault in the input. Its message is one line that names the cause and the file."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise PixhopError(message)


def check_choice(value: object, choices: object, name: str, optional: bool = False) -> None:
    """`choices` is a `Literal` of strings."""
    names = get_args(choices)
    require(value in names or (optional and value is None), f"{name} must be one of {', '.join(names)}, not {value!r}")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        how = f"pip install 'pixhop[{extra}]' in pixhop's environment, or pip install '.[{extra}]' in a clone"
        raise PixhopError(f"this needs {module.partition('.')[0]}: run {how}") from error


def is_count(value: object) -> bool:
    return isinstance(value, Integral) and int(value) > 0

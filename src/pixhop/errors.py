"""The errors that users can act on."""

from importlib import import_module
from numbers import Integral
from types import ModuleType


class PixhopError(ValueError):
    """A fault in the input. Its message is one line that names the cause and the file."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise PixhopError(message)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise PixhopError(f"this needs {module}: in pixhop's folder, run pip install '.[{extra}]'") from error


def is_count(value: object) -> bool:
    return isinstance(value, Integral) and int(value) > 0

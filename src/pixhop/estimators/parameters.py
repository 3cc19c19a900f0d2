"""The estimators' parameters: checking them, and keeping them in a model file."""

from dataclasses import replace
from numbers import Integral
from typing import Any

from sklearn.utils import check_random_state

from pixhop.errors import is_count, require
from pixhop.model.model import Model


def seed_of(random_state: Any) -> int:
    state = check_random_state(random_state)
    return int(random_state if isinstance(random_state, Integral) else state.randint(2**31 - 1))


def check_count(value: Any, name: str, least: int = 1, optional: bool = False) -> None:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    valid = (optional and value is None) or (whole and value >= least)
    require(valid, f"{name} must be a whole number of at least {least}, not {value!r}")


def size_of(size: Any) -> tuple[int, int] | None:
    """Height and width, from a pair or from one number for both."""
    if size is None:
        return None
    sides = size if isinstance(size, tuple | list) else (size, size)
    whole = len(sides) == 2 and all(map(is_count, sides))
    require(whole, f"size is a number of pixels a side or (height, width), not {size!r}")
    return int(sides[0]), int(sides[1])


def remembered(kind: Any, model: Model, **known: Any) -> Any:
    """An estimator of that class which holds `model`, with the parameters in its settings and the `known` ones."""
    settings: dict[str, Any] = {**model.settings, "random_state": model.settings.get("seed", 0)}
    for name in settings.keys() & {"image_shape", "size", "widths"}:
        settings[name] = tuple(map(int, str(settings[name]).split("x")))
    settings |= known
    estimator = kind(**{name: settings[name] for name in kind._get_param_names() if name in settings})
    estimator.model_ = model
    return estimator


def with_image_shape(model: Model, image_shape: tuple[int, ...] | None) -> Model:
    """Flat rows need their shape again after loading, as it may differ from the working size."""
    if image_shape is None:
        return model
    return replace(model, settings={**model.settings, "image_shape": "x".join(map(str, image_shape))})

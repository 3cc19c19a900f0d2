"""What differs between the tasks in train, evaluate, predict and export: one module a task, which defines `TASK`."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from pixhop.errors import require
from pixhop.options import TaskName

if TYPE_CHECKING:
    from pixhop.cli.tasks.base import Task
    from pixhop.model.model import Model

_TASK_OF_HEAD: dict[str, TaskName] = {"classifier": "classify", "detector": "anomaly", "regressor": "regression"}


def task_named(name: TaskName) -> "Task":
    task: Task = import_module(f"{__name__}.{name}").TASK
    return task


def task_of(model: "Model", path: Path) -> "Task":
    kind = model.head.task
    require(kind in _TASK_OF_HEAD, f"{path}: this is a {kind}, and it takes a model from pixhop train to do that")
    return task_named(_TASK_OF_HEAD[kind])

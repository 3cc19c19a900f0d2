"""An export replaces an earlier one whole or not at all."""

import errno
import os
from itertools import count
from pathlib import Path

import pytest

from pixhop.export.folder import write_folder

OLD = {"src/model.h": "old", "src/model.c": "old", "src/model_trees.c": "old"}
NEW = {"src/model.h": "new", "src/model.c": "new", "src/model_hog.c": "new", "examples/A/A.ino": "new"}


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_text() for path in folder.rglob("*")}


@pytest.mark.parametrize("earlier", [True, False])
@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
@pytest.mark.parametrize(("owner", "step"), [(os, "fsync"), (Path, "replace")])
def test_a_failure_at_any_step_changes_nothing(tmp_path, monkeypatch, owner, step, error, earlier):
    folder, real = tmp_path / "firmware", getattr(owner, step)
    if earlier:
        write_folder(folder, OLD, "model")
        (folder / "src/model_mine.c").write_text("mine")
    before = contents(tmp_path)

    def failing(*arguments):
        ages = {text[-3:] for name, text in contents(folder).items() if text and ".pixhop-" not in name}
        assert not ages >= {"old", "new"}, "a process that is killed here would leave a mixture"
        if next(calls) == failure:
            raise error
        return real(*arguments)

    monkeypatch.setattr(owner, step, failing)
    for failure in count():  # noqa: B007
        calls = count()
        try:
            write_folder(folder, NEW, "model")
            break
        except type(error) as caught:
            assert ".pixhop-" not in str(caught)
            assert contents(tmp_path) == before

    assert failure >= len(NEW)
    files = {name: text.splitlines()[-1] for name, text in contents(folder).items() if text}
    assert files == NEW | ({"src/model_mine.c": "mine"} if earlier else {})

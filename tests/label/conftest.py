import shutil

import numpy as np
import pytest
from naming_folders import DIGITS
from PIL import Image

from pixhop.cli.app import run


@pytest.fixture(scope="session")
def started(tmp_path_factory):
    root = tmp_path_factory.mktemp("labelling")
    (root / "heap").mkdir()
    for row in range(300):
        Image.fromarray((DIGITS.images[row] * 15).astype(np.uint8)).save(root / "heap" / f"{row}, <b>&.png")
    assert run(["label", str(root / "heap"), "--ask", "20", "-o", str(root / "work")]) == 0
    return root


@pytest.fixture
def work(started, tmp_path):
    """A folder that waits for names, moved along with its pictures."""
    return shutil.copytree(started, tmp_path / "moved") / "work"

"""CIFAR-10's binary batches: a record is a label, and then the red, green and blue planes."""

import re
from collections import defaultdict

import numpy as np

from pixhop.arrays import Array
from pixhop.data.readers.contents import Contents, RawSplit, Request
from pixhop.data.storage import File, Tree, reading
from pixhop.errors import require

NAME = re.compile(r"(?:^|/)(data_batch_\d+|test_batch)(\.bin)?$")
_RECORD = 1 + 3 * 32 * 32


def read_cifar(tree: Tree, request: Request) -> Contents | None:
    matches = [(match, file) for name, file in tree.items() if "_batch" in name and (match := NAME.search(name))]
    if not matches:
        return None
    copies = defaultdict(list)
    for match, file in matches:
        if match[2]:
            copies[match[1]].append(file)
    batches = {name: request.one_copy(files) for name, files in copies.items()}
    require(batches, f"{request.spec} is CIFAR's Python version, whose pickles can run code: get the binary version")
    meta = next((file for name, file in tree.items() if name.endswith("batches.meta.txt")), None)
    classes = _classes(meta) if meta else list(range(10))
    parts = {}
    for split, start in ("train", "data"), ("test", "test"):
        if records := [_records(file, len(classes)) for name, file in batches.items() if name.startswith(start)]:
            planes = [batch[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1) for batch in records]
            pixels = np.concatenate(planes, out=np.empty((sum(map(len, planes)), 32, 32, 3), np.uint8))
            labels = [classes[number] for batch in records for number in batch[:, 0].tolist()]
            parts[split] = RawSplit(request.pictures(pixels, split, request.spec), labels)
    return Contents(parts, classes, "cifar-10")


def _classes(file: File) -> list[str] | list[int]:
    with reading(file.path), file.open() as stream:
        return [name.strip() for name in stream.read().decode("utf-8-sig").splitlines() if name.strip()]


def _records(file: File, classes: int) -> Array:
    with reading(file.path), file.open() as stream:
        require(file.size() and file.size() % _RECORD == 0, f"{file.path} is not a whole number of CIFAR-10 records")
        records = np.frombuffer(stream.read(), np.uint8).reshape(-1, _RECORD)
    require(records[:, 0].max() < classes, f"{file.path} is damaged: it has labels past its {classes} classes")
    return records

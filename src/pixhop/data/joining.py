"""Making one set of several DATA, and one class of a label's several spellings."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from pixhop.data import limits, ranges
from pixhop.data.dataset import Label, Problem, counted, spelling
from pixhop.data.listed import Item, ListedPictures
from pixhop.data.pictures import Pictures
from pixhop.data.readers.contents import Contents, RawSplit
from pixhop.data.storage import File
from pixhop.errors import PixhopError, require


def joined(first: Contents, later: Contents, where: str) -> Contents:
    """The pictures of both, split by split. Where both hold the same file, the later one's label stands."""
    parts, problems = dict(first.parts), first.problems + later.problems
    for split, part in later.parts.items():
        if (earlier := parts.get(split)) is None:
            parts[split] = part
            continue
        require(isinstance(part.inputs, Pictures), f"{where} is a table, and only pictures can be joined")
        old, new = _labelled_items(earlier, where), _labelled_items(part, where)
        corrections = _corrections(old, new)
        if changed := [(*old[row], label) for row, label in corrections.items() if _differ(old[row][1], label)]:
            names = tuple(f"{getattr(file, 'path', '')} ({before}, now {after})" for file, before, after in changed)
            problems.append(Problem("corrected", f"{where} gives {counted(len(names))} a new label", names))
        rows = [row for at, row in enumerate(old) if at not in corrections] + new
        items = np.fromiter((item for item, _ in rows), object, len(rows))
        guessed = [each for at, each in enumerate(earlier.guessed or [False] * len(old)) if at not in corrections]
        guessed += part.guessed or [False] * len(new)
        parts[split] = RawSplit(ListedPictures(items), [label for _, label in rows], guessed=guessed)
    return Contents(parts, first.classes, first.name, problems, first.files + later.files)


def respelled(contents: Contents) -> Contents:
    """Each label as it is first spelled. Classes that the data itself lists stay apart."""
    spellings: dict[str, list[Label]] = defaultdict(list)
    for part in contents.parts.values():
        for label in dict.fromkeys(part.labels or ()):
            if label is not None and label not in spellings[spelling(str(label))]:
                spellings[spelling(str(label))].append(label)
    several = [names for names in spellings.values() if len(names) > 1 and not set(names) <= set(contents.classes)]
    first = {name: names[0] for names in several for name in names}
    mixed = len({isinstance(first.get(names[0], names[0]), str) for names in spellings.values()}) > 1
    if mixed:  # numbers from an array and new names from folders have to be sorted together
        first = {name: str(first.get(name, name)) for names in spellings.values() for name in names}
    if not first:
        return contents
    parts = {
        split: part._replace(labels=part.labels and [first.get(label, label) for label in part.labels])
        for split, part in contents.parts.items()
    }
    merged = tuple(" = ".join(texts) for names in several if len(texts := list(dict.fromkeys(map(str, names)))) > 1)
    problems = [Problem("spelling", "took the spellings of a label for one class", merged)] if merged else []
    return replace(contents, parts=parts, problems=contents.problems + problems)


def _differ(one: Label, other: Label) -> bool:
    return one is not None and spelling(str(one)) != spelling(str(other))


def _labelled_items(part: RawSplit, where: str) -> list[tuple[Item, Label]]:
    pictures = part.inputs
    if isinstance(pictures, ListedPictures):
        items = pictures.items
    else:
        height, width, channels = pictures.shape
        size = len(pictures) * height * width * channels
        limits.check_unpacked(where, size, size)
        own = pictures.range
        require(
            own == ranges.BYTES or own in ((0, 1), (0, 16)), f"{where}: an array that runs over {own} cannot be joined"
        )
        items = pictures.prepared(pictures.preparation(height, width))
    return list(zip(items, part.labels or [None] * len(items), strict=True))


def _corrections(old: Sequence[tuple[Item, Label]], new: Sequence[tuple[Item, Label]]) -> dict[int, Label]:
    """The rows of `old` whose files `new` labels again, with those labels. Only files of equal size are read."""
    labels: dict[int, dict[bytes, Label]] = defaultdict(dict)
    for file, label in new:
        with suppress(OSError, PixhopError):  # a damaged file is reported when it is decoded
            if isinstance(file, File) and label is not None:
                labels[file.size()][file.digest()] = label
    found = {}
    for row, (file, _) in enumerate(old):
        with suppress(OSError, PixhopError):
            if isinstance(file, File) and (same := labels.get(file.size())) and (digest := file.digest()) in same:
                found[row] = same[digest]
    return found

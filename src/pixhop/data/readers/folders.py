"""A folder a class, with or without folders for the splits or for parts such as days and cameras."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from pixhop.data.dataset import Label, class_numbers, some, spelling
from pixhop.data.readers.contents import Entry, Request, split_called, split_within
from pixhop.data.storage import File, Tree

_Files: TypeAlias = list[tuple[str, File]]  # with their paths below some folder
_Folders: TypeAlias = dict[str, _Files]

_LOOSE = ""  # stands for the folder itself among its subfolders
_NO_CLASSES = ("images", "imgs", "pictures", "photos", "unlabelled", "unlabeled")
_PART = re.compile(
    r"(.*[ _-])?(fold|split|part|batch|shard|set|lot|run|take|round|day|week|shift|session|cam|camera|line|site|video"
    r"|clip|seq|subject|user)([ _-]?\d+|[ _-]?[a-z]|[ _-].+)|\d{4}[_.-]?\d\d([_.-]?\d\d.*)?",
    re.IGNORECASE,
)


@dataclass
class Placement:
    """What the folders say of each picture."""

    entries: list[Entry] = field(default_factory=list)
    outside: dict[str, list[File]] = field(default_factory=lambda: defaultdict(list))  # by what they lie outside of
    doubt: str = ""  # why the folders cannot be trusted to be the classes


def read_folders(pictures: Tree, request: Request) -> Placement:
    placement = Placement()
    _place(list(pictures.items()), None, request, placement)
    return placement


def is_part(name: str) -> bool:
    """Whether a folder's name says that it holds a share of the data, as "fold_0" or a date does."""
    return bool(_PART.fullmatch(name))


def _place(files: _Files, split: str | None, request: Request, placement: Placement) -> None:
    folders, at_top = _subfolders(files), split is None
    # The one folder of a test split is more likely a class than a wrapper.
    while (only := _wrapper(folders, request.classes)) and (split in (None, "train") or _is_no_class(only)):
        split = split or split_called(only)
        placement.outside["the class folders"] += (
            file for name in folders if name != only for _, file in folders[name]
        )
        folders = _subfolders(folders[only])
    names = [name for name in folders if name != _LOOSE]
    shared = [] if _mostly_loose(folders) else _shared_subfolders(folders)
    if at_top and (splits := _splits(folders, bool(shared))):
        for name, inner in folders.items():
            if name in splits:
                _place(inner, splits[name], request, placement)
            else:
                placement.outside["the split folders"] += (file for _, file in inner)
        return
    if _mostly_loose(folders) or (len(folders) == 1 and _is_no_class(next(iter(folders)))):
        placement.entries += (Entry(file, None, split) for inner in folders.values() for _, file in inner)
        return
    placement.outside["the class folders"] += (file for _, file in folders.pop(_LOOSE, ()))
    if shared and _are_parts(names, shared, request.classes):
        parts = (_unwrapped(inner).items() for inner in folders.values())
        merged = [(f"{name}/{path}".lstrip("/"), file) for part in parts for name, own in part for path, file in own]
        _place(merged, split, request, placement)
        return
    splits_inside = split is None and {"train"} < set(map(split_called, shared))
    if shared and not (splits_inside or _are_parts(shared, names, request.classes)):
        placement.doubt = (
            f"{request.spec}: the folders {some(names)} each hold {some(shared)}, and either could be the classes. "
            "Give each of the first as DATA to take the second, or list the pictures and their labels in a labels.csv"
        )
    for name, inner in folders.items():
        for path, file in inner:
            placement.entries.append(Entry(file, name, split_called(path.split("/")[0]) if splits_inside else split))


def _subfolders(files: _Files) -> _Folders:
    folders: _Folders = defaultdict(list)
    for name, file in files:
        folder, slash, rest = name.partition("/")
        folders[folder if slash else _LOOSE].append((rest or name, file))
    return dict(folders)


def _wrapper(folders: _Folders, classes: Sequence[Label] = ()) -> str | None:
    """The only folder, or the only one that holds splits, if it just wraps others. Previews may lie beside it."""
    names = [name for name in folders if name != _LOOSE]
    if len(names) > 1 and not any(map(split_within, names)):
        names = [name for name in names if _holds_splits(folders[name])]
    if len(names) != 1 or not _mostly_nested(folders[names[0]]) or _mostly_loose(folders):
        return None
    return names[0] if class_numbers(names, classes)[0] < 0 else None


def _holds_splits(files: _Files) -> bool:
    """Whether it has folders for training and for another split, with class folders in them."""
    names = {path.partition("/")[0] for path, _ in files if path.count("/") > 1}
    return {"train"} < set(map(split_called, names)) - {None}


def _unwrapped(files: _Files) -> _Folders:
    folders = _subfolders(files)
    while len(folders) == 1 and (only := _wrapper(folders)):
        folders = _subfolders(folders[only])
    return folders


def _shared_subfolders(folders: _Folders) -> list[str]:
    """The folders' subfolders, if there are several and half of the pictures lie in those that recur."""
    inner = [_unwrapped(files) for name, files in folders.items() if name != _LOOSE and _mostly_nested(files)]
    sizes = [(name, len(files)) for subfolders in inner for name, files in subfolders.items() if name != _LOOSE]
    counts = Counter(spelling(name) for name, _ in sizes)
    recurring = sum(size for name, size in sizes if counts[spelling(name)] > 1)
    enough = len(counts) > 1 and 2 * recurring >= sum(map(len, folders.values()))
    return list(dict.fromkeys(name for name, _ in sizes)) if enough else []


def _splits(folders: _Folders, alike: bool) -> dict[str, str]:
    """The folders that are splits, unlike classes that are called "train" (beside "bus") or "valid" (beside "invalid").

    Folders that are `alike` hold the same class folders, so a word of their names is enough.
    """
    names = [name for name in folders if name != _LOOSE]
    called = {name: split for name in names if (split := split_called(name))}
    within = {name: split for name in names if (split := split_within(name))}
    if _mostly_loose(folders):
        return {}
    if alike and within:
        return within if "train" in within.values() else dict.fromkeys(names, "train") | within
    if len(called) == len(names) or (len(within) == len(names) and {"train"} < set(within.values())):
        return within
    nested = [name for name in names if _mostly_nested(folders[name])]
    if any(called.get(name) == "train" for name in nested) and (len(called) > 1 or len(nested) == 1):
        return called
    return {}


def _are_parts(names: list[str], others: list[str], classes: Sequence[Label]) -> bool:
    """Of two levels of folders, whether the first divides the data and the other names its classes."""
    known, others_known = ((class_numbers(level, classes) >= 0).any() for level in (names, others))
    if known != others_known:
        return bool(others_known)
    return all(is_part(name) or _is_no_class(name) for name in names) and not all(map(is_part, others))


def _is_no_class(name: str) -> bool:
    return name.lower() in _NO_CLASSES or split_called(name) is not None or split_within(name) == "test"


def _mostly_loose(folders: _Folders) -> bool:
    return 2 * len(folders.get(_LOOSE, ())) > sum(map(len, folders.values()))


def _mostly_nested(files: _Files) -> bool:
    return 2 * sum("/" in name for name, _ in files) > len(files)

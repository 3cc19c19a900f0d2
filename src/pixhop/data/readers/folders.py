"""A folder a class, with or without a folder a split."""

from collections import defaultdict
from collections.abc import Sequence

from pixhop.data.dataset import Label, Problem, class_numbers, counted
from pixhop.data.listed import listed_pictures
from pixhop.data.readers.contents import Contents, Part, Request, split_called
from pixhop.data.storage import Tree
from pixhop.errors import require

_LOOSE = ""  # stands for the folder itself among its subfolders
_NO_CLASSES = ("images", "imgs", "pictures", "photos", "unlabelled", "unlabeled")


def read_folders(pictures: Tree, request: Request) -> Contents:
    contents = Contents({})
    folders = _subfolders(pictures)
    while (only := _wrapper(folders, request.classes)) and not split_called(only):
        folders = _subfolders(folders[only])
    if not _are_splits(folders):
        contents.parts["train"] = _classes(folders, contents.problems)
        return contents
    for name, tree in folders.items():
        if split := split_called(name):
            require(split not in contents.parts, f"{request.spec} has two folders for the {split} split")
            inner = _subfolders(tree)
            while (only := _wrapper(inner, request.classes)) and (split == "train" or _is_no_class(only)):
                inner = _subfolders(inner[only])
            contents.parts[split] = _classes(inner, contents.problems)
        else:
            contents.problems.append(_ignored(tree, "outside the split folders"))
    return contents


def _subfolders(tree: Tree) -> dict[str, Tree]:
    folders: dict[str, Tree] = defaultdict(dict)
    for name, file in tree.items():
        folder, slash, rest = name.partition("/")
        folders[folder if slash else _LOOSE][rest or name] = file
    return dict(folders)


def _wrapper(folders: dict[str, Tree], classes: Sequence[Label]) -> str | None:
    """The only folder, if it just wraps others. Beside it may lie a few pictures, such as a preview."""
    names = [name for name in folders if name != _LOOSE]
    if len(names) != 1 or not _mostly_nested(folders[names[0]]) or _mostly_loose(folders):
        return None
    return names[0] if class_numbers(names, classes)[0] < 0 else None


def _are_splits(folders: dict[str, Tree]) -> bool:
    """Tell splits from classes that are called "train" (beside "bus") or "valid" (beside "invalid")."""
    names = [name for name in folders if name != _LOOSE]
    splits = [name for name in names if split_called(name)]
    if splits == names:
        return bool(splits) and not _mostly_loose(folders)
    nested = [name for name in names if _mostly_nested(folders[name])]
    return any(split_called(name) == "train" for name in nested) and (len(splits) > 1 or len(nested) == 1)


def _classes(folders: dict[str, Tree], problems: list[Problem]) -> Part:
    if _mostly_loose(folders) or (len(folders) == 1 and _is_no_class(next(iter(folders)))):
        return Part(listed_pictures([file for tree in folders.values() for file in tree.values()]), None)
    if _LOOSE in folders:
        problems.append(_ignored(folders.pop(_LOOSE), "outside the class folders"))
    files = [file for tree in folders.values() for file in tree.values()]
    return Part(listed_pictures(files), [name for name, tree in folders.items() for _ in tree])


def _is_no_class(name: str) -> bool:
    return name.lower() in _NO_CLASSES or split_called(name) is not None


def _mostly_loose(folders: dict[str, Tree]) -> bool:
    return 2 * len(folders.get(_LOOSE, ())) > sum(map(len, folders.values()))


def _mostly_nested(tree: Tree) -> bool:
    return 2 * sum("/" in name for name in tree) > len(tree)


def _ignored(tree: Tree, where: str) -> Problem:
    return Problem("ignored", f"left out {counted(len(tree))} {where}", tuple(file.path for file in tree.values()))

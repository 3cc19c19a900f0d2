"""A folder of picture files, labelled by the manifests in it or else by its subfolders."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache, partial
from itertools import islice
from pathlib import PurePosixPath

from pixhop.data.dataset import Label, Problem, class_numbers, some, spelling
from pixhop.data.readers import sheet
from pixhop.data.readers.contents import Contents, Entry, Request, left_out, parts_of, split_called, split_within
from pixhop.data.readers.finding import Finder
from pixhop.data.readers.folders import is_part, read_folders
from pixhop.data.readers.manifest import Columns, Listing, entries_of, listing_of, manifest_columns
from pixhop.data.readers.masks import masks_among
from pixhop.data.storage import File, Tree
from pixhop.errors import PixhopError, require

TABLE_NAME = re.compile(r"(\.([ct]sv|jsonl)(\.gz)?|\.(json|txt|lst|list)|(^|/)metadata\.parquet)$", re.IGNORECASE)

_LABELS_NAME = re.compile(r"label|manifest|annotation|classes|ground.?truth", re.IGNORECASE)
_CAPTIONS = {"text", "caption", "prompt"}
_NO_MANIFEST_NAME = re.compile(r"submission|predict|^names-\d|licen[cs]e|readme", re.IGNORECASE)


def read_picture_files(pictures: Tree, others: Tree, request: Request) -> Contents:
    masks = masks_among(pictures)
    shown = {name: file for name, file in pictures.items() if name not in masks} if masks else pictures
    folders = read_folders(shown, request)
    has_classes = len({entry.label for entry in folders.entries} - {None}) > 1
    problems: list[Problem] = []
    classes = {entry.file.path: entry.label for entry in folders.entries if has_classes}
    manifests = dict(_manifests(shown, others, classes, request, problems))
    entries = _combined(manifests, folders.entries, has_classes, request, problems) if manifests else None
    if entries is None:
        require(not folders.doubt, folders.doubt)
        entries = folders.entries
    used = {entry.file.path for entry in entries} if manifests else set()
    problems += left_out((pictures[name] for name in sorted(masks) if pictures[name].path not in used), "mask")
    for where, files in folders.outside.items():
        problems += left_out((file for file in files if file.path not in used), "picture", f"outside {where}")
    return Contents(parts_of(entries), problems=problems)


def _manifests(
    pictures: Tree, others: Tree, folders: dict[str, Label], request: Request, problems: list[Problem]
) -> Iterator[tuple[File, list[Entry]]]:
    """The tables that give labels to pictures. `folders` has each picture's class folder, if there are several."""
    tables = {PurePosixPath(name): file for name, file in others.items() if TABLE_NAME.search(name)}
    stems = {PurePosixPath(name).stem for name in pictures} if tables else set()
    finder = cache(partial(Finder, pictures | others))
    only_parts = bool(tables and folders) and all(is_part(str(name)) for name in set(folders.values()) - {None})
    for name, file in tables.items():
        expected = _is_for_labels(file)
        if _NO_MANIFEST_NAME.search(name.name) or (name.stem in stems and not expected):  # or it is one picture's
            continue
        columns, headings = None, []
        try:
            columns = manifest_columns(list(islice(sheet.rows(file), sheet.HEAD_ROWS)), beside_pictures=True)
            if not columns:
                continue
            headings = list(map(sheet.plain, columns.header.cells)) if columns.header else []
            require(not (folders and "confidence" in headings), f"{file.path} holds a model's guesses")
            listing, sure = _listing(file, columns, headings, request)
            classes = set(listing.labels) - {None}
            plausible = 1 < len(classes) <= len(listing.labels) / 2 or (request.values and not folders)
            if not classes or not (sure or plausible):  # such as sizes or notes
                continue
            split = split_within(name.name) or next(filter(None, map(split_called, reversed(name.parts))), None)
            entries = entries_of(file, listing, finder(), split)
        except PixhopError as error:
            # Beside class folders, a labels.csv may also hold the classes' names by their numbers.
            dispensable = folders and ("confidence" in headings or headings[:1] in (["id"], ["name"]))
            needed = (expected and name.suffix.lower() not in (".json", ".txt")) or (only_parts and columns)
            if needed and not dispensable:
                raise
            if columns or name.stem == "metadata" or (expected and name.suffix.lower() == ".json"):
                problems.append(Problem("ignored", "took no labels from a table beside the pictures", (str(error),)))
            continue
        if sure or only_parts or not folders:
            yield file, entries
        else:
            _check_same_classes(file, entries, folders)


def _listing(file: File, columns: Columns, headings: list[str], request: Request) -> tuple[Listing, bool]:
    """A table's rows, and whether its name or a heading says that they hold labels and not, say, captions."""
    listing = listing_of(file.path, sheet.rows(file), columns, request.label_column, guess=False)
    sure = _is_for_labels(file) or bool(headings and any(listing.labels))
    if not any(listing.labels) and _CAPTIONS.isdisjoint(headings):
        listing = listing_of(file.path, sheet.rows(file), columns, request.label_column)
    return listing, sure


def _check_same_classes(file: File, entries: list[Entry], folders: dict[str, Label]) -> None:
    """A table that only may hold labels can be passed over if it divides the pictures just as the folders do."""
    classes = {entry.label for entry in entries} - {None}
    pairs = {(entry.label, folders.get(entry.file.path)) for entry in entries}
    require(
        len(pairs) == len(classes) == len({folder for _, folder in pairs}),
        f"{file.path} could hold labels ({some(sorted(map(str, classes)))}) that differ from the folders: "
        "give it as DATA to use them, or move it away",
    )


def _is_for_labels(file: File) -> bool:
    name = PurePosixPath(file.path).name
    return bool(_LABELS_NAME.search(name) or split_within(name))


def _combined(
    manifests: dict[File, list[Entry]],
    placed: list[Entry],
    has_classes: bool,
    request: Request,
    problems: list[Problem],
) -> list[Entry] | None:
    """The manifests' labels in each split of which they list half, and the folders' in the others. None if in all."""
    folder_of = {entry.file.path: entry for entry in placed}
    listed = _agreed(manifests)
    paths = {entry.file.path for entry in listed}
    sizes = Counter(entry.split for entry in placed)
    covered = Counter(entry.split for entry in placed if entry.file.path in paths)
    won = {split for split in covered if 2 * covered[split] >= sizes[split] or not has_classes}
    if has_classes and (not covered or won != set(covered)):
        names = list({entry.label for entry in listed} - {None})
        differ = (class_numbers(names, list({entry.label for entry in placed})) < 0).all()
        files, share = tuple(file.path for file in manifests), f"{covered.total():,} of {len(placed):,} pictures"
        require(
            not (covered and differ and any(map(_is_for_labels, manifests))),
            f"{files[0]} labels only {share}, and the folders give other classes: give it as DATA, or move it away",
        )
        problems.append(Problem("ignored", f"took the folders for the classes, as labels cover only {share}", files))
        return None
    # Numbers that stand for the folders one to one are given the folders' names.
    pairs = {(entry.label, folder_of[entry.file.path].label) for entry in listed if entry.file.path in folder_of}
    named = {number: name for number, name in pairs if str(number).isdecimal() and name}
    if request.values or not len(pairs) == len(named) == len(set(named.values())) > 1:
        named = {}
    split_of = {path: entry.split for path, entry in folder_of.items()}
    entries = [
        entry._replace(label=named.get(entry.label, entry.label), split=entry.split or split_of.get(entry.file.path))
        for entry in listed
    ]
    unlisted = (entry for entry in placed if entry.file.path not in paths)
    return entries + [entry._replace(label=None) if entry.split in won or not won else entry for entry in unlisted]


def _agreed(manifests: dict[File, list[Entry]]) -> list[Entry]:
    """The entries of all manifests, without those that repeat another manifest's. One that names splits goes first."""
    entries: list[Entry] = []
    seen: dict[str, tuple[File, Entry]] = {}
    for manifest, own in sorted(manifests.items(), key=lambda item: item[1][0].split is None):
        for entry in own:
            other, earlier = seen.setdefault(entry.file.path, (manifest, entry))
            require(
                other is manifest or spelling(str(earlier.label)) == spelling(str(entry.label)),
                f"{other.path} and {manifest.path} give {entry.file.path} different labels: give one of them as DATA",
            )
            if other is manifest or entry.split not in (None, earlier.split):
                entries.append(entry)
    return entries

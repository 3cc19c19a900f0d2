import os
from dataclasses import replace

import numpy as np
import pytest
from naming_folders import DIGITS, apply, fill, lines_of, names_in, truth
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA

from pixhop import PixhopError
from pixhop.cli.app import run
from pixhop.data.given import as_pictures
from pixhop.data.loading import load_dataset
from pixhop.label.labelling import DOUBTFUL, NO_LABEL, Atlas
from pixhop.label.workbook import Workbook


def manifest_accuracy(work):
    dataset = load_dataset(work / "manifest.csv")
    assert len(dataset.train) == 300 and not dataset.problems
    pairs = zip(dataset.train.inputs.names, dataset.train.labels, strict=True)
    return np.mean([truth(path) == dataset.classes[label] for path, label in pairs])


def test_thirty_names_label_the_digits_and_the_doubtful_hold_most_mistakes():
    atlas = Atlas.of(as_pictures(DIGITS.images), 30, 0)
    rows = atlas.worth_naming()
    spread = atlas.spread(rows, DIGITS.target[rows])
    right, sure = spread.labels == DIGITS.target, spread.confidences >= DOUBTFUL
    assert len(set(rows)) == 30 and right.mean() > 0.93
    assert right[sure].mean() > right[~sure].mean() + 0.2
    doubtful = atlas.doubtful(spread, 10)
    assert len(doubtful) == 10 and not sure[doubtful].any()


def test_every_piece_is_asked_about_and_one_without_a_name_gets_no_label():
    table, piece = make_blobs([200, 12, 12], centers=[(0, 0), (30, 0), (30, 9)], cluster_std=0.3, random_state=0)
    atlas = Atlas.of(np.r_[table, table[:5]], 6, 0)
    asked = atlas.worth_naming()
    assert set(piece[asked]) == {0, 1, 2}
    rows = asked[piece[asked] < 2]
    spread = atlas.spread(rows, piece[rows])
    np.testing.assert_array_equal(spread.labels[:224], np.where(piece < 2, piece, NO_LABEL))
    np.testing.assert_allclose(spread.confidences[:224], piece < 2, atol=1e-5)


def test_a_class_that_nobody_named_gets_no_label_and_is_asked_about_again():
    atlas = Atlas.of(as_pictures(DIGITS.images), 30, 0)
    asked = atlas.worth_naming()
    rows = asked[DIGITS.target[asked] < 5]
    spread = atlas.spread(rows, DIGITS.target[rows])
    assert np.mean(spread.labels[DIGITS.target >= 5] == NO_LABEL) > 0.9
    assert np.mean((spread.labels == DIGITS.target)[spread.confidences >= DOUBTFUL]) > 0.97
    assert np.mean((spread.labels == DIGITS.target)[DIGITS.target < 5]) > 0.85
    assert set(atlas.doubtful(spread, 30 - len(rows))) == set(asked) - set(rows)


def test_a_stray_name_does_not_speak_for_the_part_that_it_lies_in():
    line = np.linspace(0, 1, 300)[:, None] ** 1.1
    atlas = Atlas.of(line, 3, 0)
    first, middle, _ = sorted(atlas.worth_naming())
    part = np.flatnonzero(atlas.cut.parts == atlas.cut.parts[middle])
    labels = atlas.spread(np.array([first, part[0]]), np.array([0, 0])).labels
    assert labels[part[0]] == 0 and (labels[middle:] == NO_LABEL).all()


def test_on_wide_features_a_linear_fit_corrects_the_neighbours():
    table, truth = make_blobs(1000, 300, centers=4, center_box=(-0.45, 0.45), random_state=0)
    atlas = Atlas.of(PCA(128, random_state=0).fit_transform(table), 40, 0)
    narrow = Atlas(replace(atlas.graph, points=atlas.graph.points[:, :64]), atlas.cut)
    rows = atlas.worth_naming()
    with_fit, without = (np.mean(each.spread(rows, truth[rows]).labels == truth) for each in (atlas, narrow))
    assert with_fit > without + 0.02


def test_fewer_pictures_than_asked_for_are_all_asked_about_once():
    assert sorted(Atlas.of(as_pictures(DIGITS.images[[0, 1, 0, 2]]), 100, 0).worth_naming()) == [0, 1, 3]


def test_two_passes_by_hand_leave_a_manifest_and_change_no_input(work):
    fill(work / "names-1.csv")
    inputs = {path: path.read_bytes() for path in [work / "names-1.csv", *work.parent.glob("heap/*")]}
    assert run(["label", "--apply", str(work)]) == 0
    assert manifest_accuracy(work) > 0.9
    doubted = lines_of(work / "names-2.csv")[0]["path"]
    fill(work / "names-2.csv", ["new"])
    assert run(["label", "--apply", str(work)]) == 0
    assert {"path": doubted, "label": "new", "confidence": "1.0", "source": "named"} in lines_of(work / "manifest.csv")
    assert inputs == {path: path.read_bytes() for path in inputs}
    assert run(["label", str(work.parent / "heap"), "-o", str(work)]) == 1


def test_half_the_names_leave_labels_empty_and_the_manifest_tells_who_gave_each(work):
    fill(work / "names-1.csv", ["zéro", "one"])
    lines = apply(work).values()
    assert sorted(line["label"] for line in lines if line["source"] == "named") == ["one", "zéro"]
    assert {line["source"] for line in lines} == {"named", "spread"}
    blank = [line for line in lines if not line["label"]]
    assert len(blank) > 200 and {line["confidence"] for line in blank} == {"0.0"}
    assert all((work / name).read_bytes().startswith(b"\xef\xbb\xbf") for name in ("manifest.csv", "names-2.csv"))


def test_a_folder_from_the_first_release_goes_on_and_keeps_its_manifest(work):
    with np.load(work / "atlas.npz") as state:
        np.savez(work / "old.npz", **{name: state[name] for name in state if name != "key"})
    (work / "old.npz").replace(work / "atlas.npz")
    fill(work / "names-1.csv")
    (work / "manifest.csv").write_text(old := "path,label,confidence\nedited.png,cat,0.7\n")
    apply(work)
    assert manifest_accuracy(work) > 0.9 and (work / "manifest-old-1.csv").read_text() == old


def test_a_label_corrected_in_the_manifest_becomes_a_name(work):
    fill(work / "names-1.csv")
    lines = apply(work)
    path = next(path for path, line in lines.items() if line["source"] == "spread")
    (work / "manifest.csv").write_text(f'path,label\n"{path}",fox\n')
    for _ in range(2):
        assert apply(work)[path] == {"path": path, "label": "fox", "confidence": "1.0", "source": "named"}
    assert len(names_in(work)) == 21


def test_a_label_replaced_all_through_the_manifest_renames_its_class(work):
    fill(work / "names-1.csv")
    before = apply(work)
    fill(work / "manifest.csv", [line["label"].replace("3", "three") for line in before.values()])
    after = apply(work)
    assert [line["source"] for line in after.values()] == [line["source"] for line in before.values()]
    assert [line["label"] == "three" for line in after.values()] == [line["label"] == "3" for line in before.values()]


EARLY, LATE = "2025-01-01T10:00:00.000Z", "2025-01-01T10:05:00.000Z"


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"names-1.csv": ("cat,", 1), "names-1 (1).csv": ("dog,", 2)}, "dog"),
        ({"names-1.csv": ("cat,", 2), "names-1 (1).csv": ("dog,", 1)}, "cat"),
        ({"names-1 (9).csv": ("cat,", 1), "names-1 (10).csv": ("dog,", 1)}, "dog"),
        ({"names-1.csv": ("cat,", 2), "names-2.csv": ("dog,", 1)}, "dog"),
        ({"names-1.csv": (f"cat,{EARLY}", 2), "names-1 (1).csv": (f"dog,{LATE}", 1)}, "dog"),
        ({"names-1.csv": (f"dog,{LATE}", 2), "names-2.csv": (f"cat,{EARLY}", 1)}, "dog"),
        ({"names-1.csv": (f"cat,{EARLY}", 1), "names-2.csv": ("dog,", 2)}, "dog"),
        ({"names-1.csv": ("Cat,", 1), "names-2.csv": ("cat,", 2)}, "cat"),
        ({"names-1.csv": ("cat,", 1), "names-2.csv": (",", 2)}, "cat"),
        ({"names-1.csv": ("cat,", 1), "names-2.csv": (f",{LATE}", 2)}, None),
        ({"names-1.csv": ("cat,0.71,spread", 1)}, "cat"),
    ],
)
def test_which_of_two_files_holds(work, files, name):
    first, second = (line["path"] for line in lines_of(work / "names-1.csv")[:2])
    for file, (cells, minute) in files.items():
        (work / file).write_text(f'path,label,typed\n"{first}",{cells}\n"{second}",other,\n')
        os.utime(work / file, (1.8e9 + 60 * minute,) * 2)
    assert names_in(work).get(first) == name


def test_a_manifest_can_point_into_an_array(tmp_path):
    np.savez(tmp_path / "set.npz", x=DIGITS.images[:40])
    work = tmp_path / "work"
    assert run(["label", str(tmp_path / "set.npz"), "--ask", "4", "-o", str(work)]) == 0
    fill(work / "names-1.csv", ["a", "b", "a", "b"])
    assert run(["label", "--apply", str(work)]) == 0
    assert len(load_dataset(work / "manifest.csv").train) == 40


def test_spellings_of_one_name_are_one_class(work):
    fill(work / "names-1.csv", ["Cat", " cat ", "", "3", "3.0", "A", "a"])
    names = Workbook.open(work).given_names()
    assert names.classes == ["Cat", "3", "A", "a"] and sorted(names.labels) == [0, 0, 1, 1, 2, 3]


def test_a_spreadsheets_habits_and_a_later_correction(work):
    first, second = (line["path"] for line in lines_of(work / "names-1.csv")[:2])
    text = f"\ufeffMy names;\r\n\r\nLabel;Path\r\ndog;{first}\r\n;\r\ncat, black;{second}\r\n"
    (work / "names-1 (2).csv").write_text(text, "utf-8", newline="")
    assert Workbook.open(work).given_names().classes == ["dog", "cat, black"]
    (work / "names-2.csv").write_text(f'path,label\n"{first}",fox\n')
    assert Workbook.open(work).given_names().classes == ["fox", "cat, black"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,label\n", "no names yet"),
        ("path,label\nelse.png,cat\n", "line 2: else.png is not one of the pictures"),
        ('path,label\n"{0}",cat\n"{0}",dog\n', "line 3 calls a picture dog, and .* line 2 calls it cat"),
        ('path,label\n"{0}",cat, black\n', "quote commas"),
        ('"{0}",cat\n', "no header"),
        ('path,notes\n"{0}",cat\n', "no column called label"),
    ],
)
def test_unclear_names_are_refused(work, text, message):
    names = work / "names-1.csv"
    names.write_text(text.format(lines_of(names)[0]["path"]))
    with pytest.raises(PixhopError, match=message):
        Workbook.open(work).given_names()


def test_a_damaged_atlas_is_named(work):
    (work / "atlas.npz").write_bytes((work / "atlas.npz").read_bytes()[:999])
    with pytest.raises(PixhopError, match="is damaged"):
        Workbook.open(work)

"""Several DATA make one set."""

import pytest
from data.makers import NAMES, NUMBERS, PIXELS, class_files, npz, rows_of, saved, write

from pixhop import PixhopError
from pixhop.data.loading import load_dataset


def test_splits_join_and_classes_match_by_name(tmp_path):
    old = class_files(range(6), "old/train/{name}/{row}.png") | class_files(range(9, 12), "old/test/{name}/{row}.png")
    write(tmp_path, old | {"new/Cat/6.png": saved(PIXELS[6]), "newer/owl/7.png": saved(PIXELS[7])})
    dataset = load_dataset(tmp_path / "old", tmp_path / "new", tmp_path / "newer")
    assert rows_of(dataset, dataset.train) == [*enumerate(NAMES[:7]), (7, "owl")]
    assert (dataset.name, len(dataset.test)) == ("old", 3)


def test_a_later_label_corrects_an_earlier_one(tmp_path):
    write(tmp_path, class_files(pattern="old/{name}/{row}.png") | {"field/dog/copy.png": saved(PIXELS[0])})
    dataset = load_dataset(tmp_path / "old", tmp_path / "field")
    assert rows_of(dataset, dataset.train) == list(enumerate(["dog", *NAMES[1:]]))
    assert [problem.kind for problem in dataset.problems] == ["corrected"]


@pytest.mark.parametrize(("folder", "kind"), [("2", int), ("owl", str)])
def test_folders_join_an_array(tmp_path, folder, kind):
    write(tmp_path, {"a.npz": npz(x=PIXELS[:11] / 255, y=NUMBERS[:11]), f"new/{folder}/0.png": saved(PIXELS[11])})
    dataset = load_dataset(tmp_path / "a.npz", tmp_path / "new")
    assert rows_of(dataset, dataset.train) == list(enumerate(map(kind, [*NUMBERS[:11], folder])))


def test_data_without_labels_is_named(tmp_path):
    write(tmp_path, class_files(pattern="old/{name}/{row}.png") | {"new/0.png": saved(PIXELS[0].T)})
    with pytest.raises(PixhopError, match="new: the pictures have no labels"):
        load_dataset(tmp_path / "old", tmp_path / "new")

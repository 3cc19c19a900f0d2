import numpy as np
import pytest
from data.makers import GREY, PIXELS, class_files, npz, saved, write, zipped

from pixhop import PixhopError
from pixhop.data.loading import load_dataset
from pixhop.data.streaming import chunks


def test_files_folders_archives_and_arrays_come_in_order(tmp_path):
    files = {"one.png": saved(PIXELS[0]), "bad.jpg": b"\xff\xd8\xff", "set.npz": npz(x=PIXELS[4:5])}
    files |= class_files([1, 2], "folder/{name}/{row}.png") | {"folder/Thumbs.db": b""}
    write(tmp_path, files | {"a.zip": zipped(class_files([3]))})
    found = list(chunks([tmp_path / name for name in ("one.png", "bad.jpg", "folder", "a.zip", "set.npz")], GREY))
    names = [name.removeprefix(f"{tmp_path}/") for chunk in found for name in chunk.names]
    assert names == ["one.png", "bad.jpg", "folder/dog/1.png", "folder/eel/2.png", "a.zip/cat/3.png", "set.npz#train:0"]
    pixels, errors = zip(*(chunk.salvaged(GREY) for chunk in found), strict=True)
    assert list(map(list, errors)) == [[1], [], [], []]
    assert np.array_equal(np.delete(np.concatenate(pixels), 1, 0)[..., 0], PIXELS[:5])


def test_a_missing_path_stops_it_before_any_result(tmp_path):
    write(tmp_path, {"one.png": saved(PIXELS[0])})
    with pytest.raises(PixhopError, match=r"two\.png: no such file"):
        next(chunks([tmp_path / "one.png", tmp_path / "two.png"], GREY))


def test_one_cifar_batch_is_a_set_with_its_class_names(tmp_path):
    path = write(tmp_path, {"data_batch_1.bin": bytes(2 * 3073), "batches.meta.txt": "ship\n"}) / "data_batch_1.bin"
    [chunk] = chunks([path], GREY)
    assert len(chunk) == 2 and load_dataset(path).classes == ("ship",)

"""The same twelve pictures in every layout, each with the result that it must give."""

import gzip
import io
import json
import unicodedata
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from data.makers import NAMES, NUMBERS, PIXELS, class_files, idx, npz, rows_of, saved, tarred, write, zipped

from pixhop import PixhopError
from pixhop.data.loading import load_dataset
from pixhop.model.preparation import Preparation

ALL, FIRST, MIDDLE, LAST = range(12), range(6), range(6, 9), range(9, 12)
NONE = [None] * 12
LOOSE = class_files(pattern="{row}.png")
LITTER = {
    "__MACOSX/cat/._0.png": b"\0\5\26\7",
    "cat/._0.png": b"\0\5\26\7",
    ".ipynb_checkpoints/0.png": saved(PIXELS[0]),
    "cat/.ipynb_checkpoints/1.png": saved(PIXELS[1]),
    "dog/Thumbs.db": b"\xd0\xcf",
    ".DS_Store": b"\0",
    "dog/notes.txt": b"BM is no bitmap",
    "docs/LICENSE": b"MIT",
    "notes.csv": b"a,b\n1,2\n",
}


def split_files(train="train", validation="val", test="test", pattern="{name}/{row}.png"):
    parts = zip((FIRST, MIDDLE, LAST), (train, validation, test), strict=True)
    return {path: file for rows, split in parts for path, file in class_files(rows, f"{split}/{pattern}").items()}


def manifest(header="path,label\n", line="{row}.png,{name}\n", rows=ALL):
    return header + "".join(line.format(row=row, name=NAMES[row]) for row in rows)


def pixel_csv(header, rows=ALL, line=lambda label, pixels: [label, *pixels], delimiter=","):
    lines = [header] * bool(header) + [line(NUMBERS[row], PIXELS[row].ravel().tolist()) for row in rows]
    return "".join(delimiter.join(map(str, cells)) + "\n" for cells in lines)


def parquet(rows, labels=NUMBERS, names=("cat", "dog", "eel")):
    pictures = [{"bytes": saved(PIXELS[row]), "path": f"{row}.png"} for row in rows]
    table = pa.table({"image": pictures, "label": [labels[row] for row in rows]})
    info = {"info": {"features": {"label": {"names": names}}}}
    file = io.BytesIO()
    pq.write_table(table.replace_schema_metadata({"huggingface": json.dumps(info)} if names else None), file)
    return file.getvalue()


def idx_files(prefix, rows, dash="-", ending="", packed=False):
    return {
        f"{prefix}-images{dash}idx3-ubyte{ending}": idx(PIXELS[rows], packed),
        f"{prefix}-labels{dash}idx1-ubyte{ending}": idx([NUMBERS[row] for row in rows], packed),
    }


def case(name, files, spec="", labels=NAMES, splits=(ALL, None, None), problems=()):
    return pytest.param(files, spec, labels, splits, list(problems), id=name)


THREE = (FIRST, MIDDLE, LAST)
TWO = (FIRST, None, LAST)
PIXEL_NAMES = [f"pixel{at}" for at in range(64)]
GRID_NAMES = [f"{y}x{x}" for y in range(1, 9) for x in range(1, 9)]
MEDMNIST = {
    f"{split}_{key}": array[rows]
    for split, rows in zip(("train", "val", "test"), THREE, strict=True)
    for key, array in (("images", PIXELS), ("labels", np.array(NUMBERS)[:, None]))
}
KERAS = {"x_train": PIXELS[:6], "y_train": NUMBERS[:6], "x_test": PIXELS[9:], "y_test": NUMBERS[9:]}
CUT = saved(np.tile(PIXELS[0], (8, 8)), "JPEG")[:-400]

CASES = [
    case("class folders", class_files()),
    case("litter", class_files() | LITTER),
    case("wrapped twice", class_files(pattern="a/b/{name}/{row}.png")),
    case("folders below a class", class_files(pattern="{name}/day{row}/cam/{row}.png")),
    case("upper-case endings", class_files(pattern="{name}/{row}.PNG")),
    case("wrong endings", class_files(pattern="{name}/{row}.jpg")),
    case("no endings", class_files(pattern="{name}/{row}")),
    case("a preview beside the classes", class_files() | {"preview.png": saved(PIXELS[0])}, problems=["ignored"]),
    case("damaged pictures", class_files() | {"cat/a.jpg": CUT, "owl/b.png": b""}, problems=["damaged"]),
    case(
        "a class called train",
        {path.replace("cat", "train"): file for path, file in class_files().items()},
        labels=["train", "dog", "eel"] * 4,
    ),
    case("train, val, test", split_files(), splits=THREE),
    case("Training, Validation, Testing", split_files("Training", "Validation", "Testing"), splits=THREE),
    case("train, valid, test", split_files(validation="valid"), splits=THREE),
    case("splits wrapped in themselves", split_files("seg_train/seg_train", "val", "seg_test/seg_test"), splits=THREE),
    case("images below each split", split_files(pattern="images/{name}/{row}.png"), splits=THREE),
    case("a folder beside the splits", split_files() | {"x/0.png": LOOSE["0.png"]}, splits=THREE, problems=["ignored"]),
    case("only a test folder", class_files(pattern="test/{name}/{row}.png")),
    case(
        "a test split that lacks classes",
        class_files(FIRST, "train/{name}/{row}.png") | class_files([11], "test/{name}/{row}.png"),
        splits=(FIRST, None, [11]),
    ),
    case(
        "an unknown class in the test split",
        split_files() | {"test/ant/0.png": saved(PIXELS[0].T)},
        splits=THREE,
        problems=["unknown-class"],
    ),
    case(
        "a test split without labels",
        class_files(FIRST, "train/{name}/{row}.png") | class_files(LAST, "test/{row}.png"),
        splits=(FIRST, None, None),
        problems=["unlabelled"],
    ),
    case("no labels", LOOSE, labels=NONE),
    case("no labels, in images/", class_files(pattern="images/{row}.png"), labels=NONE),
    case("zip", {"a.zip": zipped(class_files())}, "a.zip"),
    case("zip from a Mac", {"a.ZIP": zipped(class_files(pattern="pets/{name}/{row}.png") | LITTER)}, "a.ZIP"),
    case("zip with backslashes", {"a.zip": zipped(class_files(pattern="{name}\\{row}.png"))}, "a.zip"),
    case("zip that points outside", {"a.zip": zipped(class_files(pattern="/../../{name}/{row}.png"))}, "a.zip"),
    case("zip with splits", {"a.zip": zipped(split_files("x/train", "x/val", "x/test"))}, "a.zip", splits=THREE),
    case("tar", {"a.tar": tarred(class_files(pattern="./{name}/{row}.png") | LITTER)}, "a.tar"),
    case("tar.gz", {"a.tar.gz": tarred(class_files(pattern="pets/{name}/{row}.png"), "gz")}, "a.tar.gz"),
    case("tar.xz", {"a.tar.xz": tarred(class_files(), "xz")}, "a.tar.xz"),
    case("IDX", idx_files("train", FIRST) | idx_files("t10k", LAST), labels=NUMBERS, splits=TWO),
    case("IDX, gzip", idx_files("train", ALL, ending=".gz", packed=True), labels=NUMBERS),
    case("IDX, unpacked by a browser", idx_files("train", ALL, ending=".gz"), labels=NUMBERS),
    case("IDX with dots, in a zip", {"a.zip": zipped(idx_files("raw/train", ALL, "."))}, "a.zip", NUMBERS),
    case(
        "IDX twice, packed and not",
        idx_files("train", ALL, ending=".gz", packed=True) | idx_files("raw/train", ALL),
        labels=NUMBERS,
    ),
    case("one npz twice", {"a.npz": npz(**KERAS), "copy/a.npz": npz(**KERAS)}, "", NUMBERS, TWO),
    case(
        "a test file beside one that names no split",
        {"all.npz": npz(x=PIXELS, y=NUMBERS), "test.npz": npz(x=PIXELS[9:], y=NUMBERS[9:])},
        labels=NUMBERS,
        splits=(LAST, None, None),
        problems=["ignored"],
    ),
    case("one IDX file", idx_files("train", FIRST) | idx_files("t10k", ALL), "t10k-images-idx3-ubyte", NUMBERS),
    case("Keras npz", {"a.npz": npz(**KERAS)}, "a.npz", NUMBERS, TWO),
    case("MedMNIST npz", {"a.npz": npz(np.savez_compressed, **MEDMNIST)}, "a.npz", NUMBERS, THREE),
    case("npz of floats and names", {"a.npz": npz(X=PIXELS / 255, y=NAMES)}, "a.npz"),
    case("npz, flat and one-hot", {"a.npz": npz(x=PIXELS.reshape(12, 64), y=np.eye(3)[NUMBERS])}, "a.npz", NUMBERS),
    case("npz with class names", {"a.npz": npz(images=PIXELS[:, None], labels=NUMBERS, classes=NAMES[:3])}, "a.npz"),
    case("npy", {"a.npy": npz(np.save, arr=PIXELS)}, "a.npy", NONE),
    case("manifest", LOOSE | {"m.csv": manifest()}, "m.csv"),
    case("manifest without a header", LOOSE | {"m.csv": manifest("")}, "m.csv"),
    case("manifest found in its folder", LOOSE | {"labels.csv": manifest()}),
    case(
        "manifest from Excel",
        class_files(pattern="p/{row}.png")
        | {"m.csv": manifest("\ufeffsep=;\r\nPets;;\r\n;;\r\nClass;File Name;\r\n", "{name} ;p\\{row}.png;\r\n")},
        "m.csv",
    ),
    case(
        "manifest with confidence",
        LOOSE | {"m.csv": manifest("path,name,confidence\n", "{row}.png,{name},1\n")},
        "m.csv",
    ),
    case("manifest with a gap", LOOSE | {"m.csv": manifest() + "0.png,\n"}, "m.csv", problems=["unlabelled"]),
    case("manifest with a lost file", LOOSE | {"m.csv": manifest() + "x.png,cat\n"}, "m.csv", problems=["damaged"]),
    case(
        "manifest with splits",
        LOOSE
        | {
            "m.csv": manifest("path,label,split\n", "{row}.png,{name},train\n", FIRST)
            + manifest("", "{row}.png,{name},Test\n", LAST)
        },
        "m.csv",
        splits=TWO,
    ),
    case("manifest in a zip", {"a.zip": zipped(LOOSE | {"labels.csv": manifest()})}, "a.zip"),
    case("manifest into a zip", {"a.zip": zipped(LOOSE), "m.csv": manifest(line="a.zip/{row}.png,{name}\n")}, "m.csv"),
    case(
        "manifest into an array",
        {"a.npz": npz(x=PIXELS), "m.csv": manifest(line="a.npz#train:{row},{name}\n")},
        "m.csv",
    ),
    case(
        "Kaggle's names without endings",
        class_files(pattern="train/{row}.png") | {"train.csv": manifest("id,breed\n", "{row},{name}\n")},
    ),
    case(
        "Hugging Face metadata.csv",
        class_files(FIRST, "train/{row}.png")
        | class_files(LAST, "test/{row}.png")
        | {
            f"{split}/metadata.csv": manifest("file_name,label\n", rows=rows)
            for split, rows in (("train", FIRST), ("test", LAST))
        },
        splits=TWO,
    ),
    case("metadata.csv of captions", class_files() | {"metadata.csv": "file_name,text\ncat/0.png,a cat\n"}),
    case("Parquet", {"a.parquet": parquet(ALL)}, "a.parquet"),
    case("Parquet without names", {"a.parquet": parquet(ALL, names=None)}, "a.parquet", NUMBERS),
    case(
        "Parquet shards",
        {
            "data/train-00000-of-00002.parquet": parquet(range(3)),
            "data/train-00001-of-00002.parquet": parquet(range(3, 6)),
            "data/validation-00000-of-00001.parquet": parquet(MIDDLE),
            "data/test-00000-of-00001.parquet": parquet(LAST, [-1] * 12),
        },
        splits=(FIRST, MIDDLE, None),
        problems=["unlabelled"],
    ),
    case("pixel CSV", {"a.csv": pixel_csv(["label", *PIXEL_NAMES])}, "a.csv", NUMBERS),
    case("pixel CSV, 1x1", {"a.csv": pixel_csv(["label", *GRID_NAMES], delimiter=";")}, "a.csv", NUMBERS),
    case("pixel CSV without a header", {"a.csv.gz": gzip.compress(pixel_csv(None).encode())}, "a.csv.gz", NUMBERS),
    case("pixel CSV without labels", {"a.csv": pixel_csv(PIXEL_NAMES, line=lambda _, pixels: pixels)}, "a.csv", NONE),
    case(
        "pixel CSV with its columns reversed, and a note",
        {"a.csv": pixel_csv(["note", *PIXEL_NAMES[::-1], "label"], line=lambda y, x: ["fine", *x[::-1], y])},
        "a.csv",
        NUMBERS,
        problems=["ignored"],
    ),
    case(
        "Kaggle's zip of pixel CSVs",
        {
            "a.zip": zipped(
                {
                    "digit_train.csv": pixel_csv(["label", *PIXEL_NAMES], FIRST),
                    "digit_test.csv": pixel_csv(["label", *PIXEL_NAMES], LAST),
                    "sample_submission.csv": "ImageId,Label\n1,0\n",
                }
            )
        },
        "a.zip",
        NUMBERS,
        TWO,
    ),
]


@pytest.mark.parametrize(("files", "spec", "labels", "splits", "problems"), CASES)
def test_layout(tmp_path, files, spec, labels, splits, problems):
    dataset = load_dataset(write(tmp_path, files) / spec)
    for split, rows in zip((dataset.train, dataset.validation, dataset.test), splits, strict=True):
        assert rows_of(dataset, split) == (rows and [(row, labels[row]) for row in rows])
    assert set(dataset.classes) == set(labels) - {None}
    assert [problem.kind for problem in dataset.problems] == problems
    assert sum(path.is_file() for path in tmp_path.rglob("*")) == len(files)


REFUSED = {
    "no such file": ({}, "nothing"),
    "holds no pictures": ({"cat/notes.md": b"#"}, ""),
    "no picture in .* can be read": ({"cat/0.png": b"", "dog/1.png": b"text"}, ""),
    "two folders for the validation split": (split_files(test="valid"), ""),
    "none of the classes": (class_files(FIRST, "train/{name}/{row}.png") | class_files(LAST, "test/x/{row}.png"), ""),
    "cannot read .*a.zip": ({"a.zip": zipped(class_files())[:-30]}, "a.zip"),
    "another method": ({"a.zip": zipped(class_files(), zipfile.ZIP_BZIP2)}, "a.zip"),
    "cut short": ({"a.tar": tarred(class_files())[:4096]}, "a.tar"),
    "Python version": ({"data_batch_1": b"\x80\x02"}, ""),
    "whole number of CIFAR": ({"data_batch_1.bin": bytes(3000)}, ""),
    "12 pictures and 6 labels": (idx_files("train", ALL) | {"train-labels-idx1-ubyte": idx(NUMBERS[:6])}, ""),
    "multi-label": ({"a.npz": npz(x=PIXELS, y=np.ones((12, 3), int))}, "a.npz"),
    "volumes": ({"a.npz": npz(x=np.zeros((12, 8, 8, 8), np.uint8), y=NUMBERS)}, "a.npz"),
    "NaN": ({"a.npz": npz(x=np.full((12, 8, 8), np.nan), y=NUMBERS)}, "a.npz"),
    "measurements": ({"a.npz": npz(x=PIXELS, y=np.linspace(0, 1, 12))}, "a.npz"),
    "allow_pickle": ({"a.npz": npz(x=PIXELS, y=np.array(NAMES, object))}, "a.npz"),
    "no array called": ({"a.npz": npz(a=PIXELS, b=NUMBERS)}, "a.npz"),
    "is a table": ({"a.csv": "a,b\n1,2\n"}, "a.csv"),
    "several sets": ({"a.npz": npz(x=PIXELS), "b.npz": npz(x=PIXELS)}, ""),
    "several sets, such as .*cat.a.npz": ({"cat/a.npz": npz(x=PIXELS[:6]), "dog/a.npz": npz(x=PIXELS[6:])}, ""),
    "several sets, such as .*idx3": (
        idx_files("fashion/raw/train", FIRST) | idx_files("mnist/raw/train", range(6, 12)),
        "",
    ),
    "several sets, such as .*batch_1": ({"a/data_batch_1.bin": bytes(3073), "b/data_batch_1.bin": b"\1" * 3073}, ""),
    "not UTF-8": (LOOSE | {"m.csv": manifest().encode("utf-16")}, "m.csv"),
    "a quote is out of place": (LOOSE | {"m.csv": manifest().replace(",dog", ',"dog', 1)}, "m.csv"),
    "which of a, b": (LOOSE | {"m.csv": manifest("path,a,b\n", "{row}.png,{name},x\n")}, "m.csv"),
    "none of the pictures": ({"m.csv": manifest()}, "m.csv"),
    "one split of one array": ({"m.csv": manifest(line="m.csv#train:{row},{name}\n")}, "m.csv"),
    "line 14: expected 65 cells": ({"a.csv": pixel_csv(["label", *PIXEL_NAMES]) + "1,2,3\n"}, "a.csv"),
    "cannot read .*a.parquet": ({"a.parquet": parquet(ALL)[:-20]}, "a.parquet"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refused_in_one_line_that_names_the_file(tmp_path_factory, message):
    files, spec = REFUSED[message]
    folder = write(tmp_path_factory.mktemp("data"), files)
    with pytest.raises(PixhopError, match=message) as caught:
        load_dataset(folder / spec)
    assert str(folder) in str(caught.value) and "\n" not in str(caught.value)


@pytest.mark.parametrize("spec", ["", "cifar-10-batches-bin", "all.tar.gz"])
def test_cifar(tmp_path, spec):
    pixels = np.random.default_rng(0).integers(0, 256, (6, 32, 32, 3), np.uint8)
    records = [bytes([row % 2]) + picture.transpose(2, 0, 1).tobytes() for row, picture in enumerate(pixels)]
    files = {"data_batch_1.bin": b"".join(records[:2]), "data_batch_2.bin": b"".join(records[2:5])}
    files |= {"test_batch.bin": records[5], "batches.meta.txt": b"ship\nbird\n\n", "readme.html": b"<meta>"}
    files = {f"cifar-10-batches-bin/{name}": content for name, content in files.items()}
    dataset = load_dataset(write(tmp_path, files | {"all.tar.gz": tarred(files, "gz")}) / spec)
    assert (dataset.name, dataset.classes) == ("cifar-10", ("ship", "bird"))
    assert (dataset.train.labels.tolist(), dataset.test.labels.tolist()) == ([0, 1, 0, 1, 0], [1])
    assert np.array_equal(dataset.train.inputs.prepared(Preparation(height=32, width=32, channels=3)), pixels[:5])


def test_numbered_folders_are_in_natural_order(tmp_path):
    dataset = load_dataset(write(tmp_path, {f"{name}/a.png": saved(PIXELS[name]) for name in (10, 2, 1)}))
    assert dataset.classes == ("1", "2", "10")
    assert rows_of(dataset, dataset.train) == [(1, "1"), (2, "2"), (10, "10")]


def test_accents_in_a_zip_from_a_mac_match_the_folder(tmp_path):
    decomposed = unicodedata.normalize("NFD", "café").encode()
    archive = zipped({"x" * len(decomposed) + "/0.png": saved(PIXELS[2])}).replace(b"x" * len(decomposed), decomposed)
    write(tmp_path, {"a/café/0.png": saved(PIXELS[0]), "a/tea/1.png": saved(PIXELS[1]), "b.zip": archive})
    dataset = load_dataset(tmp_path / "a", test=tmp_path / "b.zip")
    assert rows_of(dataset, dataset.test) == [(2, "café")]


def test_links_are_followed_but_not_in_circles(tmp_path):
    write(tmp_path, class_files(pattern="store/{name}/{row}.png"))
    (tmp_path / "data").mkdir()
    for name in NAMES[:3]:
        (tmp_path / "data" / name).symlink_to(tmp_path / "store" / name)
    (tmp_path / "store/cat/again").symlink_to(tmp_path / "data")
    dataset = load_dataset(tmp_path / "data")
    assert rows_of(dataset, dataset.train) == list(enumerate(NAMES))

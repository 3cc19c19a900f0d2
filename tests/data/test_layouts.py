"""The same twelve pictures in every layout, each with the result that it must give."""

import gzip
import io
import json
import tarfile
import unicodedata
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from data.makers import NAMES, NUMBERS, PIXELS, class_files, idx, manifest, npz, rows_of, saved, tarred, write, zipped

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


def one_hot(rows):
    ticks = ("1, 0, 0", "0, 1, 0", "0, 0, 1")
    return ROBOFLOW + "".join(f"{row}.png, 0, {ticks[NUMBERS[row]]}\n" for row in rows)


def task(row):
    annotation = {"result": [{"type": "choices", "value": {"choices": [NAMES[row]]}}]}
    return {"id": row, "annotations": [annotation], "data": {"image": f"/data/upload/3/0a1b2c3d-{row}.png"}}


def in_two(one, other, pattern="{name}/{row}.png"):
    return class_files(FIRST, f"{one}/{pattern}") | class_files(range(6, 12), f"{other}/{pattern}")


def masks(pattern):
    return {pattern.format(name=NAMES[row], row=row): MASK for row in ALL}


def case(name, files, spec="", labels=NAMES, splits=(ALL, None, None), problems=()):
    return pytest.param(files, spec, labels, splits, list(problems), id=name)


THREE = (FIRST, MIDDLE, LAST)
TWO = (FIRST, None, LAST)
REST = range(6, 12)
HALVES = (FIRST, None, REST)
LEFT = ["ignored"]
PIXEL_NAMES = [f"pixel{at}" for at in range(64)]
GRID_NAMES = [f"{y}x{x}" for y in range(1, 9) for x in range(1, 9)]
MEDMNIST = {
    f"{split}_{key}": array[rows]
    for split, rows in zip(("train", "val", "test"), THREE, strict=True)
    for key, array in (("images", PIXELS), ("labels", np.array(NUMBERS)[:, None]))
}
KERAS = {"x_train": PIXELS[:6], "y_train": NUMBERS[:6], "x_test": PIXELS[9:], "y_test": NUMBERS[9:]}
ROBOFLOW = "filename, Unlabeled, cat, dog, eel\n"
LABEL_STUDIO = "annotation_id,annotator,kind,created_at,id,image,lead_time,updated_at\n"
IN_PARTS = class_files(FIRST, "part_1/{row}.png") | class_files(range(6, 12), "part_2/{row}.png")
IN_IMAGES = class_files(pattern="images/{row}.png")
MASK = saved(np.uint8(PIXELS[0] > 128) * 255)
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
    case("eval", split_files(test="eval"), splits=THREE),
    case("splits in a folder called eval", split_files("eval/train", "eval/dev", "eval/evaluation"), splits=THREE),
    case("train and holdout", in_two("train", "holdout"), splits=HALVES),
    case("splits by a word", in_two("signs_train", "SignsTest"), splits=HALVES),
    case("a test folder beside one that names no split", in_two("photos", "test"), splits=HALVES),
    case("two folders for one split", in_two("train_1", "train_2")),
    case("folds", in_two("fold_0", "fold_1")),
    case("days, wrapped", in_two("2026-03-01", "2026-03-02", "images/{name}/{row}.png")),
    case("parts in a split", in_two("train/line_a", "train/line_b")),
    case("parts in a class", class_files(FIRST, "{name}/day1/{row}.png") | class_files(REST, "{name}/day2/{row}.png")),
    case(
        "splits in a class",
        class_files(FIRST, "{name}/train/{row}.png") | class_files(REST, "{name}/test/{row}.png"),
        splits=HALVES,
    ),
    case("masks by their ending", class_files(pattern="{name}/{row}.jpg") | masks("{name}/{row}.png"), problems=LEFT),
    case("masks by their name", class_files() | masks("{name}/{row}_mask.png"), problems=LEFT),
    case("masks in a folder", class_files() | masks("masks/{row}.png"), problems=LEFT),
    case(
        "masks in each class",
        class_files(pattern="{name}/images/{row}.png") | masks("{name}/masks/{row}.png"),
        problems=LEFT,
    ),
    case("MVTec's masks", split_files() | masks("ground_truth/{name}/{row}_mask.png"), splits=THREE, problems=LEFT),
    case(
        "a class called mask",
        {path.replace("cat", "mask"): file for path, file in class_files().items()},
        labels=["mask", "dog", "eel"] * 4,
    ),
    case("a class in a format that is not read", class_files() | {"owl/0.dcm": bytes(200)}, problems=LEFT),
    case("Label Studio's full JSON", IN_IMAGES | {"project-3.json": json.dumps(list(map(task, ALL)))}),
    case(
        "a table that repeats the folders", class_files() | {"data.csv": manifest("file,y\n", "{row}.png,{number}\n")}
    ),
    case("a column of any name over parts", IN_PARTS | {"data.csv": manifest("file,species\n")}),
    case("credits", class_files() | {"LICENSE.txt": manifest("", "{name}/{row}.png CC-BY\n")}),
    case("the classes' numbers", class_files() | {"labels.csv": "id,name\nn1,cat\nn2,dog\n"}, problems=LEFT),
    case(
        "assets beside the data",
        in_two("data/train", "data/test") | {"assets/a.png": MASK},
        splits=HALVES,
        problems=LEFT,
    ),
    case("labels.csv over parts", IN_PARTS | {"labels.csv": manifest()}),
    case("any table with a label column", IN_PARTS | {"ann/x.tsv": manifest("file\tclass\n", "{row}\t{name}\n")}),
    case("two tables that agree", IN_PARTS | {"labels.csv": manifest(), "all.csv": manifest()}),
    case(
        "labels for most pictures",
        IN_PARTS | {"labels.csv": manifest(rows=range(9))},
        splits=(range(9), None, None),
        problems=["unlabelled"],
    ),
    case("labels for a few", class_files() | {"labels.csv": "path,label\ncat/0.png,dog\n"}, problems=LEFT),
    case("a table of sizes", class_files() | {"s.csv": manifest("file,size\n", "{row}.png,9{row}\n")}),
    case(
        "a model's guesses",
        class_files() | {"out/manifest.csv": manifest("path,label,confidence\n", "../{name}/{row}.png,owl,1\n")},
        problems=LEFT,
    ),
    case("a list that numbers the folders", class_files() | {"train.txt": manifest("", "{name}/{row}.png {number}\n")}),
    case(
        "lists for the splits",
        IN_IMAGES
        | {
            "train.txt": manifest("", "{row}.png {name}\n", FIRST),
            "test.txt": manifest("", "{row}.png {name}\n", REST),
        },
        splits=HALVES,
    ),
    case(
        "a list with spaces in its paths",
        class_files(pattern="my pictures/{row}.png") | {"a.txt": manifest("", "my pictures/{row}.png {name}\n")},
        "a.txt",
    ),
    case("a list without endings", IN_IMAGES | {"a.lst": manifest("", "images/{row} {name}\n")}, "a.lst"),
    case(
        "paths without endings", IN_IMAGES | {"m.csv": manifest("dir_filePath,y\n", "images/{row},{name}\n")}, "m.csv"
    ),
    case("paths from the top", IN_IMAGES | {"ann/m.csv": manifest(line="images/{row},{name}\n")}, "ann/m.csv"),
    case(
        "paths in another Unicode form",
        class_files(pattern="cafe\u0301/e\u0301{row}.PNG") | {"m.csv": manifest(line="caf\xe9/\xe9{row}.png,{name}\n")},
        "m.csv",
    ),
    case("paths of another machine", IN_IMAGES | {"m.csv": manifest(line="C:\\x\\{row}.png,{name}\n")}, "m.csv"),
    case(
        "Label Studio's uploads",
        IN_IMAGES
        | {"p.csv": manifest(LABEL_STUDIO, "{row},1,{name},2026,{row},/data/upload/3/0a1b2c3d-{row}.png,2,\n")},
        "p.csv",
    ),
    case(
        "Label Studio's local files",
        class_files(pattern="a b/{row}.png")
        | {
            "p.json": json.dumps(
                [{"image": f"/data/local-files/?d=a%20b/{row}.png", "choice": NAMES[row]} for row in ALL]
            )
        },
    ),
    case(
        "Roboflow's one-hot CSV",
        in_two("train", "test", "{row}.png")
        | {"train/_classes.csv": one_hot(FIRST), "test/_classes.csv": one_hot(REST)},
        splits=HALVES,
    ),
    case(
        "metadata.jsonl",
        IN_PARTS | {"metadata.jsonl": manifest("", '{{"file_name": "{row}.png", "label": "{name}"}}\n')},
    ),
    *(
        case(
            f"a metadata.csv over the splits, in {spec!r}",
            in_two("train", "test", "{row}.png")
            | {
                "metadata.csv": manifest("file_name,label\n", "train/{row}.png,{name}\n", FIRST)
                + manifest("", "test/{row}.png,{name}\n", REST)
            },
            spec,
            splits=HALVES,
        )
        for spec in ("", "metadata.csv")
    ),
    case(
        "a metadata.csv in one split",
        class_files(FIRST, "train/{row}.png")
        | class_files(REST, "test/{name}/{row}.png")
        | {"train/metadata.csv": manifest("file_name,label\n", rows=FIRST)},
        splits=HALVES,
    ),
    case(
        "Kaggle's sample submission",
        in_two("train_images", "test_images", "{row}.png")
        | {"train.csv": manifest(rows=FIRST), "sample_submission.csv": manifest(line="{row}.png,cat\n", rows=REST)},
        splits=(FIRST, None, None),
        problems=["unlabelled"],
    ),
    case(
        "spellings of a label",
        LOOSE | {"m.csv": manifest(rows=FIRST) + manifest(rows=REST, header="").replace("dog", "\u200bDOG\xa0")},
        "m.csv",
        problems=["spelling"],
    ),
    case(
        "spellings of a number",
        LOOSE | {"m.csv": manifest("", "{row}.png,{number}\n", FIRST) + manifest("", "{row}.png,{number}.0\n", REST)},
        "m.csv",
        ["0", "1", "2"] * 4,
        problems=["spelling"],
    ),
    case(
        "the letters a and A",
        LOOSE | {"m.csv": manifest().replace("cat", "a").replace("dog", "A")},
        "m.csv",
        ["a", "A", "eel"] * 4,
    ),
    case(
        "R's and Excel's gaps",
        LOOSE | {"m.csv": manifest() + "0.png,NA\n1.png,#N/A\n"},
        "m.csv",
        problems=["unlabelled"],
    ),
    case(
        "the CSV of predict",
        LOOSE | {"m.csv": manifest("path,label,confidence,error\n", "{row}.png,{name},1,\n") + "0.png,unsure,0.3,\n"},
        "m.csv",
        problems=["unlabelled"],
    ),
    case(
        "a preview beside shards",
        {"data/train-0.parquet": parquet(FIRST), "data/eval-0.parquet": parquet(REST), "preview.png": LOOSE["0.png"]},
        splits=HALVES,
        problems=LEFT,
    ),
    case(
        "EMNIST",
        idx_files("emnist-digits-train", ALL) | {"emnist-digits-train-images-idx3-ubyte": idx(PIXELS.swapaxes(1, 2))},
        labels=NUMBERS,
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
    "none of the classes": (class_files(FIRST, "train/{name}/{row}.png") | class_files(LAST, "test/x/{row}.png"), ""),
    "either could be the classes": (in_two("indoor", "outdoor"), ""),
    "labels only 3 of 12": (IN_PARTS | {"labels.csv": manifest(rows=range(3))}, ""),
    "could hold labels": (in_two("north", "south", "{row}.png") | {"data.csv": manifest("file,species\n")}, ""),
    "which of dx, age": (IN_PARTS | {"meta.csv": manifest("image_id,dx,age\n", "{row},{name},4\n")}, ""),
    "line 14: dog holds 'x'": (LOOSE | {"_classes.csv": one_hot(ALL) + "0.png, 0, 0, x, 0\n"}, ""),
    "different labels": (LOOSE | {"labels.csv": manifest(), "b.csv": manifest().replace("cat", "owl")}, ""),
    "line 14 has cat and eel": (LOOSE | {"_classes.csv": one_hot(ALL) + "0.png, 0, 1, 0, 1\n"}, ""),
    "one class a picture": (LOOSE | {"m.jsonl": '{"file_name": "0.png", "labels": ["a", "b"]}'}, "m.jsonl"),
    "both a/0.png and b/0.png": (LOOSE | {"m.csv": "path,label\na/0.png,cat\nb/0.png,dog\n"}, "m.csv"),
    "which encoding": ({"a.zip": zipped({"xxxx/0.png": b""}).replace(b"xxxx", "表面".encode("cp932"))}, "a.zip"),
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


def test_a_tar_gives_what_its_folder_gives(tmp_path):
    data = write(tmp_path / "data", class_files(pattern=".pool/{name}/{row}.png"))
    (data / "cat").symlink_to(".pool/cat")
    for row in (row for row in ALL if NAMES[row] != "cat"):
        link = data / NAMES[row] / f"{row}.png"
        link.parent.mkdir(exist_ok=True)
        if row % 2:
            link.symlink_to(f"../.pool/{NAMES[row]}/{row}.png")
        else:
            link.hardlink_to(data / ".pool" / NAMES[row] / link.name)
    (data / "dog/lost.png").symlink_to("nowhere.png")
    for packing in "", "gz":
        with tarfile.open(tmp_path / "a.tar", f"w:{packing}") as archive:
            archive.add(data, "data")
        for dataset in load_dataset(data), load_dataset(tmp_path / "a.tar"):
            assert rows_of(dataset, dataset.train) == list(enumerate(NAMES))
            assert [problem.kind for problem in dataset.problems] == ["damaged"]


def test_a_western_zip_without_utf_8_keeps_its_names(tmp_path):
    files = {"grxn/xy.png": saved(PIXELS[0]), "rot/1.png": saved(PIXELS[1])}
    archive = zipped(files).replace(b"grxn/xy", "grün/".encode("cp437") + "表".encode("cp932"))
    assert load_dataset(write(tmp_path, {"a.zip": archive}) / "a.zip").classes == ("grün", "rot")


def test_a_class_that_cannot_be_read_is_named(tmp_path):
    (problem,) = load_dataset(write(tmp_path, class_files() | {"owl/0.png": b""})).problems
    assert "all of class owl" in problem.summary


def test_a_missing_file_is_not_taken_for_its_namesake(tmp_path):
    write(tmp_path, class_files() | {"m.csv": manifest(line="{name}/{row}.png,{name}\n") + "dog/0.png,dog\n"})
    dataset = load_dataset(tmp_path / "m.csv")
    assert rows_of(dataset, dataset.train) == list(enumerate(NAMES))


def test_nan_in_parquet_is_a_missing_label(tmp_path):
    labels = [np.nan, *map(float, NUMBERS[1:])]
    dataset = load_dataset(write(tmp_path, {"a.parquet": parquet(ALL, labels, None)}) / "a.parquet")
    assert rows_of(dataset, dataset.train) == list(enumerate(NUMBERS))[1:]

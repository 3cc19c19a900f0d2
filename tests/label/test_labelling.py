import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits, make_blobs

from pixhop import PixhopError
from pixhop.cli.app import run
from pixhop.data.given import as_pictures
from pixhop.data.loading import load_dataset
from pixhop.label.labelling import DOUBTFUL, Atlas
from pixhop.label.workbook import Workbook

DIGITS = load_digits()
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    root = tmp_path_factory.mktemp("labelling")
    (root / "heap").mkdir()
    for row in range(300):
        Image.fromarray((DIGITS.images[row] * 15).astype(np.uint8)).save(root / "heap" / f"{row}, <b>&.png")
    assert run(["label", str(root / "heap"), "--ask", "20", "-o", str(root / "work")]) == 0
    return root


@pytest.fixture
def work(started, tmp_path):
    """A folder that waits for names, moved along with its pictures."""
    return shutil.copytree(started, tmp_path / "moved") / "work"


def lines_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def truth(path):
    return str(DIGITS.target[int(Path(path).name.split(",")[0])])


def fill(path, names=None):
    paths = [line["path"] for line in lines_of(path)]
    rows = zip(paths, names or map(truth, paths), strict=False)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("path", "label"), *rows])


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


def test_every_piece_is_asked_about_and_one_without_a_name_is_a_guess():
    table, piece = make_blobs([200, 12, 12], centers=[(0, 0), (30, 0), (30, 9)], cluster_std=0.3, random_state=0)
    atlas = Atlas.of(np.r_[table, table[:5]], 6, 0)
    assert set(piece[atlas.worth_naming()]) == {0, 1, 2}
    spread = atlas.spread(np.array([np.argmax(piece == 0), np.argmax(piece == 1)]), np.array([0, 1]))
    np.testing.assert_array_equal(spread.labels[:224], piece.clip(0, 1))
    np.testing.assert_allclose(spread.confidences[:224], piece < 2, atol=1e-5)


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
    assert {"path": doubted, "label": "new", "confidence": "1.0"} in lines_of(work / "manifest.csv")
    assert inputs == {path: path.read_bytes() for path in inputs}
    assert run(["label", str(work.parent / "heap"), "-o", str(work)]) == 1


def test_a_manifest_can_point_into_an_array(tmp_path):
    np.savez(tmp_path / "set.npz", x=DIGITS.images[:40])
    work = tmp_path / "work"
    assert run(["label", str(tmp_path / "set.npz"), "--ask", "4", "-o", str(work)]) == 0
    fill(work / "names-1.csv", ["a", "b"])
    assert run(["label", "--apply", str(work)]) == 0
    assert len(load_dataset(work / "manifest.csv").train) == 40


def test_spellings_of_one_name_are_one_class(work):
    fill(work / "names-1.csv", ["Cat", " cat ", "", "3", "3.0", "A", "a"])
    answers = Workbook.open(work).answers()
    assert answers.classes == ["Cat", "3", "A", "a"] and sorted(answers.labels) == [0, 0, 1, 1, 2, 3]


def test_a_spreadsheets_habits_and_a_later_correction(work):
    first, second = (line["path"] for line in lines_of(work / "names-1.csv")[:2])
    text = f"\ufeffMy names;\r\n\r\nLabel;Path\r\ndog;{first}\r\n;\r\ncat, black;{second}\r\n"
    (work / "names-1 (2).csv").write_text(text, "utf-8", newline="")
    assert Workbook.open(work).answers().classes == ["dog", "cat, black"]
    (work / "names-2.csv").write_text(f'path,label\n"{first}",fox\n')
    assert Workbook.open(work).answers().classes == ["cat, black", "fox"]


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
        Workbook.open(work).answers()


def test_a_damaged_atlas_is_named(work):
    (work / "atlas.npz").write_bytes((work / "atlas.npz").read_bytes()[:999])
    with pytest.raises(PixhopError, match="is damaged"):
        Workbook.open(work)


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_the_page_in_a_browser(work):
    odd, faults = '=1,"x"</script><b>é', []
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET, timeout=0).new_page()
        page.set_default_timeout(600_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        page.on("dialog", lambda dialog: dialog.accept())

        def press(*keys):
            for key in keys:
                (page.keyboard.press if key[0].isupper() else page.keyboard.type)(key)

        def save(name):
            with page.expect_download() as download:
                press("Control+s")
            assert download.value.suggested_filename == name
            download.value.save_as(work / name)
            return lines_of(work / name)

        page.goto((work / "index.html").as_uri())
        assert page.locator("#neighbours img").count() == 8
        press("cart", "Enter", "Enter", "c", "Tab", "car", "Enter", "ArrowDown", "oops", "Enter", "ArrowUp")
        press(odd, "Enter")
        page.reload()
        assert page.inner_text("#status") == "5 of 20 named" and not page.locator("b").count()
        press("last")
        labels = [line["label"] for line in save("names-1.csv")]
        assert labels == ["cart", "cart", "cart", "car", "last", f"'{odd}", *[""] * 14]
        assert Workbook.open(work).answers().classes == ["cart", "car", "last", odd]

        assert run(["label", "--apply", str(work)]) == 0
        guess = lines_of(work / "names-2.csv")[0]["guess"]
        page.reload()
        press("Enter")
        assert save("names-2.csv")[0]["label"] == guess
    assert not faults

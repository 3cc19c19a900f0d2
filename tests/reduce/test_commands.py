import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits, load_wine
from sklearn.decomposition import PCA
from sklearn.naive_bayes import GaussianNB

import pixhop
from pixhop.cli.app import run
from pixhop.data.loading import load_dataset
from pixhop.reduce.learners import Tables, scores

DIGITS = load_digits()


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder, and gives its JSON or, if it has to fail, its message."""
    monkeypatch.chdir(tmp_path)

    def call(line, code=0):
        assert run([*line.split(), "--json"]) == code, capsys.readouterr().err
        out, err = capsys.readouterr()
        return err if code else json.loads(out)

    return call


def write_wine():
    wine = load_wine()
    lines = [",".join(map(str, [*row, "abc"[label]])) for row, label in zip(wine.data, wine.target, strict=True)]
    Path("wine.csv").write_text("\n".join([",".join([*wine.feature_names, "grower"]), *lines]))


def test_widths_reach_the_auto_encoder(cli):
    pytest.importorskip("jax")
    write_wine()
    line = "reduce wine.csv --label-column grower --method autoencoder --epochs 1 --save r.pixhop --widths"
    assert "such as" in cli(f"{line} 9x5", code=2)
    cli(f"{line} 9,5")
    assert pixhop.load("r.pixhop").widths == (9, 5)


def test_reduce_writes_data_and_a_reducer_that_gives_the_same_codes(cli):
    write_wine()
    result = cli("reduce wine.csv --label-column grower --dims 3 -o a.npz --save r.pixhop")
    assert (result["method"], result["dims"]) == ("pca", 3)
    cli("reduce wine.csv --label-column grower --using r.pixhop -o b.npz")
    again = load_dataset("b.npz", tables=True)
    assert again.classes == ("a", "b", "c")
    np.testing.assert_array_equal(again.train.inputs, np.load("a.npz")["x_train"])
    assert cli("cluster wine.csv --label-column grower -k 3 -o groups")["nmi"] > 0.7
    assert Path("groups/clusters.csv").read_text().startswith("row,cluster\n1,")
    Path("gaps.csv").write_text("x,label\n1,a\n2,\n3,b\n")
    partly = cli("cluster gaps.csv -k 2 -o partly")
    assert sum(partly["sizes"]) == 3 and "nmi" not in partly
    assert "takes 13 columns, not 3" in cli("reduce a.npz --using r.pixhop -o c.npz", 1)
    assert "not pictures" in cli("reduce digits --using r.pixhop -o c.npz", 1)
    assert "would replace" in cli("reduce a.npz -o a.npz", 1)


def test_the_test_split_is_reduced_and_has_no_say(cli):
    train = DIGITS.data[:700]
    np.savez("d.npz", x_train=train, y_train=DIGITS.target[:700], x_test=train[:50] * 9, y_test=DIGITS.target[:50])
    cli("reduce d.npz --dims 2 -o r.npz")
    np.testing.assert_allclose(np.load("r.npz")["x_test"], PCA(2).fit(train).transform(train[:50] * 9), atol=0.05)


@pytest.mark.parametrize(
    "line",
    [
        "reduce digits",
        "reduce digits -o a.csv",
        "reduce digits -o a.npz --dims 2.5",
        "reduce digits -o a.npz --dims nan",
        "reduce digits -o a.npz --kind sparse",
        "reduce digits -o a.npz --using r.pixhop --dims 3",
        "compare digits --svm sigmoid",
        "compare digits --time-limit 0",
        "cluster digits -k 0",
        "label digits",
        "label digits --apply here",
    ],
)
def test_wrong_calls(cli, line):
    assert cli(line, 2).count("\n") == 1


def test_compare_scores_as_scikit_learn_does_and_writes_a_report(cli):
    x, y = (DIGITS.images * 15).astype(np.uint8), np.char.add("<b>$", DIGITS.target.astype(str))
    np.savez("d.npz", x_train=x[:700], y_train=y[:700], x_test=x[700:900], y_test=y[700:900])
    result = cli("compare d.npz --dims 10 --svm rbf,poly --time-limit 3600 --report r.html")
    rows = {(row["learner"], row["reduced"]): row for row in result["rows"]}
    assert len(rows) == 14 and rows["k-means", True]["nmi"] > 0.6 and ("svm-linear", True) not in rows
    flat = x.reshape(len(x), -1) / 255
    for reduced, table in (False, flat), (True, PCA(10).fit(flat[:700]).transform(flat)):
        wanted = GaussianNB().fit(table[:700], y[:700]).score(table[700:900], y[700:900])
        assert rows["naive-bayes", reduced]["accuracy"] == pytest.approx(wanted)
    page = Path("r.html").read_text()
    assert page.count('class="figure"') == 3 and "Its reconstruction" in page and "<b>" not in page
    assert "the best accuracy went from" in page


def test_a_slow_learner_is_stopped_and_the_next_one_runs():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(20_000, 4)) * 1e3, random.integers(2, size=20_000)  # hours for a linear SVM
    stopped, finished = scores(["svm-linear", "naive-bayes"], Tables(x, y, x[:9], y[:9]), 0, 2)
    assert stopped == (2, None, None) and finished.accuracy is not None


def test_cluster_writes_assignments_and_a_sheet_each(cli):
    Path("heap").mkdir()
    rows = np.flatnonzero(DIGITS.target < 2)[:60]
    for row in rows:
        Image.fromarray((DIGITS.images[row] * 15).astype(np.uint8)).save(f"heap/{row}.png")
    cli("cluster heap -k 4 -o out")
    Image.new("L", (1, 1)).save("out/cluster-9.png")
    Path("out/cluster-8.png").touch()
    result = cli("cluster heap -k 2 -o out")
    assert sum(result["sizes"]) == 60 and "nmi" not in result
    assert {path.stem for path in Path("out").iterdir()} == {"clusters", *(f"cluster-{at}" for at in (0, 1, 8, 9))}
    lines = csv.DictReader(Path("out/clusters.csv").read_text().splitlines())
    assert len({(DIGITS.target[int(Path(line["path"]).stem)], line["cluster"]) for line in lines}) == 2
    assert "taken for its pictures" in cli("cluster heap -k 2 -o heap/out", 1)
    assert "cannot make 61 clusters" in cli("cluster heap -k 61", 1)


def test_codes_replace_earlier_codes_inside_the_data_but_never_the_data(cli):
    Path("set").mkdir()
    for name in "train", "test":
        np.savez(f"set/{name}.npz", x=DIGITS.data[:50], y=DIGITS.target[:50])
    assert "would replace" in cli("reduce set -o set/train.npz", 1)
    np.testing.assert_array_equal(np.load("set/train.npz")["x"], DIGITS.data[:50])
    for dims in 2, 3:
        cli(f"reduce set --dims {dims} -o set/codes.npz")
    assert np.load("set/codes.npz")["x_test"].shape == (50, 3)

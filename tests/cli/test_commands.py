import csv
import errno
import io
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from handmade import linear_model, noise, stripes, table_reducer, two_round_model
from PIL import Image

import pixhop
from pixhop import threads
from pixhop.cli.app import main, run
from pixhop.cli.options import parse_bytes, parse_size
from pixhop.learn import pipeline
from pixhop.model.file import save

HOSTILE = ("=cmd|' /C calc'!A0", "<script>alert(1)</script>", "../../up\n\x1b[2J")


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def objects(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: Outcome(run([str(each) for each in arguments]), *capsys.readouterr())


@pytest.fixture
def model(cli):
    save(model := linear_model(), "m.pixhop")
    return model


@pytest.fixture
def trainings(monkeypatch):
    """What each call of `train` was given. It answers at once, with an untrained model."""
    calls = []

    def train(split, classes, options, validation, cluster):
        calls.append({"split": split, "options": options, "validation": validation, "threads": threads.count()})
        return type("Trained", (), {"model": linear_model(classes), "history": None})

    monkeypatch.setattr(pipeline, "train", train)
    return calls


def write_pictures(pictures, names):
    for picture, name in zip(pictures, names, strict=True):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(name, "png")


def write_folders(root, count, seed=0, classes=("cat", "dog", "owl")):
    pictures, labels = stripes(count, len(classes), seed=seed)
    write_pictures(pictures, [f"{root}/{classes[label]}/video{at // 9}_{at}.png" for at, label in enumerate(labels)])


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_from_folders_to_labels(cli):
    write_folders("parts/train", 45)
    write_folders("parts/test", 12, seed=1)
    [trained] = cli("train", "parts", "--preset", "fast", "--json", "--report", "train.html").objects
    assert trained["accuracy"] == 1 and trained["train_seconds"] > 0
    assert (trained["n_train"], trained["n_test"], trained["classes"]) == (45, 12, ["cat", "dog", "owl"])
    [scored] = cli("evaluate", "parts.pixhop", "parts", "--json", "--report", "test.html").objects
    assert (scored["accuracy"], scored["n_test"], scored["confusion"]) == (1, 12, (4 * np.eye(3)).tolist())
    assert all("<div>PCA + SVM" in Path(name).read_text("utf-8") for name in ("train.html", "test.html"))
    rows = cli("predict", "parts.pixhop", "parts/test", "--json").objects
    assert len(rows) == 12 and all(row["label"] == Path(row["path"]).parent.name for row in rows)
    in_python = pixhop.load("parts.pixhop").predict_proba([row["path"] for row in rows]).max(axis=1)
    np.testing.assert_allclose([row["confidence"] for row in rows], in_python, atol=1e-6)


@pytest.mark.parametrize(
    ("folders", "extra", "expected"),
    [
        ({"data": 30}, [], ("held-out", 24, 6, 0)),
        ({"data/train": 30, "data/val": 9}, [], ("validation", 30, 9, 0)),
        ({"data/train": 30, "data/val": 9, "data/test": 6}, [], ("test", 30, 6, 9)),
        ({"data": 30, "other": 12}, ["--test", "other"], ("test", 30, 12, 0)),
    ],
)
def test_scored_pictures_never_reach_training(cli, trainings, folders, extra, expected):
    for seed, (folder, count) in enumerate(folders.items()):
        names = [f"{folder}/{at % 3}/{at}.png" for at in range(count)]
        write_pictures(noise(linear_model(), count, seed), names)
    [result], call = cli("train", "data", "--json", *extra).objects, trainings[0]
    assert (result["scored_on"], len(call["split"]), result["n_test"], len(call["validation"] or ())) == expected


def test_train_joins_several_data_and_prints_the_classes(cli, trainings):
    write_folders("data", 30)
    write_folders("field", 4, seed=1, classes=("cat", "dog"))
    assert "Classes: cat (12), dog (12), owl (10)\n" in cli("train", "data", "field").out
    assert cli("train", "data", "field", "--json").objects[0]["class_counts"] == {"cat": 12, "dog": 12, "owl": 10}


def test_group_by_holds_out_whole_videos(cli, trainings):
    write_folders("data", 45)
    assert cli("train", "data", "--group-by", r"video\d+").code == 0
    names = trainings[0]["split"].inputs.names
    assert len(names) == 36 and len({re.search(r"video\d+", name)[0] for name in names}) == 4


def test_a_small_class_is_cross_validated_and_a_lone_picture_is_named(cli, trainings):
    names = [f"data/{name}/{at}.png" for at, name in enumerate(["cat"] * 40 + ["dog"] * 4 + ["owl"])]
    write_pictures(pictures := noise(linear_model(), 45), names)
    outcome = cli("train", "data", "--json")
    [result], answers = outcome.objects, linear_model()(pictures).argmax(axis=1)
    assert (result["recall_counts"], result["n_train"], result["n_test"]) == ([40, 4, 0], 36, 9)
    assert result["recalls"] == [np.mean(answers[:40] == 0), np.mean(answers[40:44] == 1), None]
    assert result["cross_validation"]["folds"] == len(trainings) == 5
    assert [problem["names"] for problem in result["problems"]] == [["owl"]] and "owl" in outcome.err


def test_classes_that_are_large_enough_are_trained_once(cli, trainings):
    write_pictures(noise(linear_model(), 50), [f"data/{'ab'[at % 2]}/{at}.png" for at in range(50)])
    [result] = cli("train", "data", "--json").objects
    assert len(trainings) == 1 and result["cross_validation"] is None


@pytest.mark.parametrize("source", [True, False], ids=["with a column of sources", "beside its names"])
@pytest.mark.parametrize("more", [[], ["field"]])
def test_a_manifest_of_spread_labels_is_scored_on_the_given_names(cli, trainings, source, more):
    write_pictures(noise(linear_model(), 61), [*(f"in/{at}.png" for at in range(60)), "field/b/new.png"])
    rows = [("path", "label", "confidence", "source")]
    rows += [(f"in/{at}.png", "ab"[at % 2] * (at > 0), "1.0", "named" if at >= 50 else "spread") for at in range(60)]
    Path("manifest.csv").write_text("".join(",".join(row[: 3 + source]) + "\n" for row in rows))
    Path("names-1.csv").write_text("path,label\nin/1.png,\n" + "".join(f"{row[0]},{row[1]}\n" for row in rows[51:]))
    write_pictures(noise(linear_model(), 1, 5), ["field/a/new.png"])
    [result] = cli("train", "manifest.csv", *more, "-o", "m.pixhop", "--json").objects
    assert result["recall_counts"] == [5 + len(more)] * 2
    assert all({f"in/{at}.png" for at in range(1, 50)} <= set(call["split"].inputs.names) for call in trainings)
    assert cli("evaluate", "m.pixhop", "manifest.csv", "--json").objects[0]["n_test"] == 10


def test_evaluate_and_verify_score_only_what_the_model_did_not_learn_from(cli):
    write_folders("data", 30)
    [trained] = cli("train", "data", "--preset", "fast", "--json").objects
    write_pictures(noise(linear_model(), 2), ["data/cat/new.png", "data/dog/new.png"])
    [scored] = cli("evaluate", "data.pixhop", "data", "--json").objects
    [verified] = cli("export", "data.pixhop", "--to", "onnx", "-o", "m.onnx", "--verify", "data", "--json").objects
    assert scored["n_test"] == verified["n_scored"] == trained["n_test"] + 2
    assert (verified["n_test"], verified["accuracy"]) == (32, scored["accuracy"])


def test_a_model_that_remembers_nothing_is_scored_only_on_pictures_set_aside(cli):
    save(replace(linear_model(), learned=None), "m.pixhop")
    write_folders("data", 9)
    write_folders("more/test", 9)
    refused = cli("evaluate", "m.pixhop", "data")
    assert (refused.code, refused.out) == (1, "") and "--unseen" in refused.err
    [verified] = cli("export", "m.pixhop", "--to", "onnx", "-o", "m.onnx", "--verify", "data", "--json").objects
    assert (verified["agreement"], verified["accuracy"]) == (1, None)
    for data in ["data", "--unseen"], ["more"], ["more/test"]:
        assert cli("evaluate", "m.pixhop", *data, "--json").objects[0]["n_test"] == 9


def test_options_reach_training(cli, trainings):
    write_folders("data", 15)
    cli("train", "data", *["--size", "20x12", "--crop", "--seed", 4, "--max-flash", "64k", "--threads", 3])
    options = trainings[0]["options"]
    assert (options.size, options.crop, options.seed, options.max_flash) == ((12, 20), True, 4, 65536)
    assert (options.paper_set, trainings[0]["threads"]) == (None, 3)


def test_a_paper_system_is_picked_by_its_options_and_the_folders_name(cli, trainings):
    write_folders("Fashion_MNIST", 15)
    assert cli("train", "Fashion_MNIST", "--preset", "paper", "--rounds", 1, "--lnt", "basic").code == 0
    options = trainings[0]["options"]
    assert (options.preset, options.rounds, options.lnt, options.paper_set) == ("paper", 1, "basic", "fashion-mnist")


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_bars_go_to_stderr_and_only_on_a_terminal(cli, model, monkeypatch, terminal):
    write_folders("data", 9)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    outcome = cli("evaluate", "m.pixhop", "data", "--json")
    assert len(outcome.objects) == 1 and ("Reading pictures" in outcome.err) == terminal


def test_sizes_as_people_type_them():
    assert [parse_size(text) for text in ("32", "20X12", "20×12")] == [(32, 32), (12, 20), (12, 20)]
    assert [parse_bytes(text) for text in ("900", "64k", "64 KiB", "1.5MB")] == [900, 65536, 65536, 3 << 19]


@pytest.mark.parametrize(
    ("line", "code", "named"),
    [
        ("frobnicate", 2, "frobnicate"),
        ("train", 2, "DATA"),
        ("train data --preset best", 2, "--preset"),
        ("train data --size 0", 2, "--size"),
        ("train data --size 3x", 2, "--size"),
        ("train data --max-flash much", 2, "--max-flash"),
        ("train data --rounds 2", 2, "paper"),
        ("train data --threads 0", 2, "--threads"),
        ("train data --group-by (", 2, "--group-by"),
        ("predict m.pixhop data --min-confidence 90", 2, "--min-confidence"),
        ("predict m.pixhop data --min-confidence nan", 2, "--min-confidence"),
        ("predict m.pixhop data --csv --json", 2, "--csv"),
        ("train missing", 1, "missing"),
        ("train empty", 1, "empty"),
        ("train lonely", 1, "one class"),
        ("train data/cat", 1, "data/cat"),
        ("train data -o empty", 1, "empty"),
        ("train data -o m.pixhop/below", 1, "m.pixhop/below"),
        ("train data -o data/cat/video0_0.png", 1, "video0_0.png"),
        ("train data -o same --report same", 1, "same"),
        ("train data --report data.pixhop", 1, "data.pixhop"),
        ("evaluate m.pixhop data --report m.pixhop", 1, "m.pixhop"),
        ("evaluate m.pixhop lonely", 1, "lonely"),
        ("evaluate reducer.pixhop data", 1, "reducer.pixhop"),
        ("predict missing.pixhop data", 1, "missing.pixhop"),
        ("predict m.pixhop data --explain m.pixhop", 1, "m.pixhop"),
        ("predict m.pixhop data missing.png --csv", 1, "missing.png"),
        ("inspect data", 1, "data"),
        ("inspect data/cat/video0_0.png", 1, "not a pixhop model"),
    ],
)
def test_a_failure_is_one_line_before_any_work(cli, model, trainings, line, code, named):
    write_folders("data", 6)
    write_folders("lonely", 3, classes=["yak"])
    save(table_reducer(), "reducer.pixhop")
    Path("empty").mkdir()
    before, outcome = snapshot(), cli(*line.split())
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (code, "", 1)
    assert outcome.err.startswith("pixhop: error: ") and named in outcome.err
    assert not trainings and snapshot() == before


@pytest.mark.parametrize(
    ("failure", "code", "message"),
    [(KeyboardInterrupt(), 130, "interrupted"), (OSError(errno.ENOSPC, "No space left"), 1, "m.pixhop: No space left")],
)
def test_ctrl_c_or_a_full_disk_leaves_the_earlier_model(cli, model, trainings, monkeypatch, failure, code, message):
    def fail(_):
        raise failure

    write_folders("data", 15)
    before = snapshot()
    monkeypatch.setattr(os, "fsync", fail)
    assert cli("train", "data", "-o", "m.pixhop") == (code, "", f"pixhop: error: {message}\n")
    assert snapshot() == before


def test_ctrl_c_inside_a_kernel_is_an_interruption_too(cli, monkeypatch):
    def train(*_, **named):
        raise SystemError("CPUDispatcher returned a result with an exception set") from KeyboardInterrupt()

    write_folders("data", 15)
    monkeypatch.setattr(pipeline, "train", train)
    assert cli("train", "data") == (130, "", "pixhop: error: interrupted\n")


def test_evaluate_matches_classes_by_name_and_reports_an_unknown_one(cli, model):
    write_folders("data", 9, classes=["ant", "dog", "owl"])
    outcome = cli("evaluate", "m.pixhop", "data", "--json")
    [result] = outcome.objects
    assert np.sum(result["confusion"], axis=1).tolist() == [0, 3, 3] and result["recalls"][0] is None
    assert outcome.code == 0 and "ant (3)" in outcome.err


def test_evaluate_decodes_only_its_split_and_scores_classes_that_training_lacks(cli, model):
    write_folders("data/train", 4, classes=["cat", "dog"])
    write_folders("data/test", 9)
    Path("data/train/cat/bad.png").touch()
    [result] = cli("evaluate", "m.pixhop", "data", "--json").objects
    assert np.sum(result["confusion"], axis=1).tolist() == [3, 3, 3] and not result["problems"]


def test_predict_gives_each_damaged_file_a_row_and_goes_on(cli, model, monkeypatch):
    monkeypatch.setattr("pixhop.data.pictures.SLICE_ROWS", 2)
    pictures = noise(model, 4)
    write_pictures(pictures, ["in/1.png", "in/2.png", "in/10.png", "last.png"])
    Path("in/3.png").write_bytes(Path("in/1.png").read_bytes()[:200])
    Path("in/Thumbs.db").touch()
    Path("void.png").touch()
    outcome = cli("predict", "m.pixhop", "in", "void.png", "last.png", "--json")
    assert [(Path(row["path"]).stem, "error" in row) for row in outcome.objects] == [
        ("1", False), ("2", False), ("3", True), ("10", False), ("void", True), ("last", False),
    ]  # fmt: skip
    confidences = [row["confidence"] for row in outcome.objects if row["label"]]
    np.testing.assert_allclose(confidences, model(pictures).max(axis=1), atol=1e-6)
    assert outcome.code == 1 and outcome.err.count("\n") == 2


def test_predict_reads_archives_and_arrays(cli, model):
    pictures = noise(model, 3)
    write_pictures(pictures, [f"in/{at}.png" for at in range(3)])
    shutil.make_archive("in", "zip", "in")
    np.savez("in.npz", x_train=pictures)
    confidences = [row["confidence"] for row in cli("predict", "m.pixhop", "in", "in.zip", "in.npz", "--json").objects]
    assert confidences == confidences[:3] * 3 and len(set(confidences)) == 3


def test_below_min_confidence_the_answer_is_unsure(cli, model):
    write_pictures(noise(model, 5), [f"in/{at}.png" for at in range(5)])
    plain = cli("predict", "m.pixhop", "in", "--json").objects
    median = sorted(row["confidence"] for row in plain)[2]
    rows = cli("predict", "m.pixhop", "in", "--json", "--min-confidence", median).objects
    assert [row["label"] == "unsure" for row in rows] == [row["confidence"] < median for row in plain]
    assert [row.get("guess", row["label"]) for row in rows] == [row["label"] for row in plain]


@pytest.mark.skipif(os.name == "nt", reason="Windows refuses these file names")
@pytest.mark.parametrize("label", HOSTILE)
def test_hostile_names_stay_text_and_inside_the_output_folder(cli, label):
    save(model := linear_model((label, f"{label}2")), "m.pixhop")
    names = ["=1+1.png", 'a,"b"\n..\\..\\c.png', "in/=1+1.png"]
    write_pictures(noise(model, 3), names)
    before = snapshot()
    rows = list(csv.DictReader(io.StringIO(cli("predict", "m.pixhop", *names, "--csv", "--explain", "why").out)))
    assert [row["path"] for row in rows] == ["'=1+1.png", *names[1:]]
    assert all(row["label"].removesuffix("2") == ("'" if label[0] == "=" else "") + label for row in rows)
    written = set(snapshot()) - set(before)
    assert written == {Path(row["explanation"]) for row in rows} == set(Path("why").iterdir()) and len(written) == 3
    text = cli("predict", "m.pixhop", *names).out
    assert text.count("\n") == 3 and "\x1b" not in text + cli("inspect", "m.pixhop").out


def test_explanations_are_not_taken_for_inputs_on_the_next_run(cli, model):
    write_pictures(noise(model, 2), ["a.png", "b.png"])
    first, second = (cli("predict", "m.pixhop", ".", "--explain", "why", "--json").objects for _ in range(2))
    assert first == second and len(first) == 2
    with Image.open(first[0]["explanation"]) as explanation:
        assert explanation.size == (512, 192)


def test_inspect_adds_up_its_stages(cli):
    save(two_round_model(), "m.pixhop")
    save(table_reducer(), "r.pixhop")
    [result] = cli("inspect", "m.pixhop", "--json").objects
    assert result["classes"] == [3, 10, 200] and result["flash_bytes"] > 0 and result["ram_bytes"] > 0
    assert all(result[key] == sum(stage[key] for stage in result["stages"]) for key in ("parameters", "macs"))
    assert re.search(r"hop 1 .* 6×6×3 +78 +10,800\n", cli("inspect", "m.pixhop").out)
    assert "rows of 6 numbers" in cli("inspect", "r.pixhop").out


def test_a_fault_of_our_own_is_one_line_too(capsys, monkeypatch):
    monkeypatch.setattr("pixhop.cli.app.run", lambda arguments: 1 / 0)
    with pytest.raises(SystemExit, match="1"):
        main()
    assert re.fullmatch("pixhop: error: unexpected ZeroDivisionError.*\n", capsys.readouterr().err)


def test_a_missing_choice_lists_the_choices_plainly(cli, model):
    outcome = cli("export", "m.pixhop", "-o", "out")
    assert outcome.code == 2 and outcome.err.endswith("c, arduino, onnx\n")


def test_version_and_help(cli):
    assert cli("--version") == (0, f"pixhop {pixhop.__version__}\n", "")
    assert "predict" in cli("--help").out and "--max-flash" in cli("train", "-h").out
    assert cli().code == 2


@pytest.mark.parametrize(
    ("arguments", "heavy"),
    [(["--help"], {"numpy"}), (["predict", "m.pixhop", "a.png"], {"sklearn", "xgboost", "matplotlib"})],
)
def test_quick_commands_leave_heavy_libraries_alone(model, arguments, heavy):
    write_pictures(noise(model, 1), ["a.png"])
    script = "import sys; from pixhop.cli.app import run; code = run(sys.argv[1:]); print(*sys.modules); sys.exit(code)"
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True)
    assert not heavy & set(done.stdout.splitlines()[-1].split())


@pytest.mark.parametrize(
    ("channels", "options", "suggested"), [(3, [], True), (1, [], False), (3, ["--preset", "tiny"], False)]
)
def test_a_poor_score_on_colour_pictures_suggests_pretrained(cli, trainings, channels, options, suggested):
    pictures = np.random.default_rng(0).integers(256, size=(90, 32, 32, channels), dtype=np.uint8)
    np.savez("data.npz", x_train=pictures, y_train=np.arange(90) % 3)
    outcome = cli("train", "data.npz", *options)
    assert outcome.code == 0 and ("--pretrained" in outcome.out) == suggested


def test_inspect_keeps_what_a_model_ignores_apart_from_its_other_settings(cli):
    save(replace(linear_model(), settings={"ignores": "exposure, mirroring", "seed": 3}), "m.pixhop")
    assert re.search(r"\nIgnores +exposure, mirroring\nMade with +seed 3\n", cli("inspect", "m.pixhop").out)

import errno
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scale.small import GREY, X, at_stage, train_small, y

from pixhop import PixHopClassifier, PixhopError
from pixhop.cli.app import run
from pixhop.data.dataset import split_of
from pixhop.data.given import as_pictures
from pixhop.data.lazy import DiskArray
from pixhop.data.loading import load_dataset
from pixhop.learn import pipeline
from pixhop.sources import source
from pixhop.sources.spilling import spilling


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    train_small(monkeypatch)
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_spilling_gives_the_very_same_model_file(temporary, tmp_path, monkeypatch):
    np.savez(tmp_path / "set.npz", x=X[:300], y=y[:300])
    files = []
    for name, extra in ("a", []), ("b", ["--memory", "1M"]):
        at_stage(monkeypatch, "Fitting the head", lambda: files.append(len(list(temporary.glob("*/*")))))
        assert run(["train", str(tmp_path / "set.npz"), "-o", str(tmp_path / name), *extra]) == 0
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert files[0] == 0 and files[1] > 10 and not list(temporary.iterdir())


def test_data_past_the_usual_room_spill_unasked(temporary, monkeypatch):
    monkeypatch.setattr(pipeline, "_USUAL_BYTES", -(1 << 40))
    spilled = []
    at_stage(monkeypatch, "Fitting the head", lambda: spilled.extend(temporary.glob("*/*")))
    assert PixHopClassifier().fit(X, y).score(X, y) > 0.8 and spilled


@pytest.mark.parametrize("stage", ["Extracting features", "Fitting the head"])
@pytest.mark.parametrize("failure", [KeyboardInterrupt, MemoryError])
def test_temporary_files_go_after_a_failure(temporary, monkeypatch, stage, failure):
    def fail():
        assert list(temporary.glob("*/*"))
        raise failure

    at_stage(monkeypatch, stage, fail)
    with pytest.raises(failure):
        PixHopClassifier(memory=1).fit(X, y)
    assert not list(temporary.iterdir())


def test_a_full_disk_is_named(temporary, monkeypatch):
    def write_bytes(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_bytes)
    with pytest.raises(PixhopError, match="temporary: No space left on device: set TMPDIR"):
        PixHopClassifier(memory=1).fit(X, y)
    assert not list(temporary.iterdir())


@pytest.mark.parametrize("memory", [0, "2G", 1.5])
def test_a_wrong_ceiling_is_refused(memory):
    with pytest.raises(PixhopError, match="number of bytes"):
        PixHopClassifier(memory=memory).fit(X, y)


def test_a_sample_of_spilled_rows_reads_no_others(monkeypatch):
    plain, read, getitem = source.Source.of(X, y), [], DiskArray.__getitem__
    monkeypatch.setattr(DiskArray, "__getitem__", lambda array, rows: read.append(len(rows)) or getitem(array, rows))
    with spilling(1, 0) as kind:
        sample = kind(plain.parts).kept().where(y < 5).sample(7, 0)
    np.testing.assert_array_equal(sample.x, X[sample.ids])
    assert sum(read) == 7 and (sample.y < 5).all()


def test_a_cached_sample_needs_its_files_no_more(tmp_path):
    np.save(tmp_path / "x.npy", X[:5])
    for number in range(5):
        Image.fromarray(X[number]).save(tmp_path / f"{number}.png")
    kinds = [
        load_dataset(path, kept_bytes=0).train.inputs.take([4, 1]).cached() for path in (tmp_path / "x.npy", tmp_path)
    ]
    for path in tmp_path.iterdir():
        path.unlink()
    for pictures in kinds:
        np.testing.assert_array_equal(pictures.prepared(GREY)[..., 0], X[[4, 1]])


def test_every_picture_is_in_one_batch_with_its_label(monkeypatch):
    monkeypatch.setattr(source, "_SHUFFLED_ROWS", 250)
    monkeypatch.setattr("pixhop.data.pictures.SLICE_ROWS", 40)
    rows = source.Source(source.picture_batches(split_of(as_pictures(X), y), GREY, 0)).whole()
    assert sorted(rows.ids) == list(range(len(X)))
    assert (rows.x[..., 0] == X[rows.ids]).all() and (rows.y == y[rows.ids]).all()


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.integers(0, 11)), st.sampled_from(["u1", ">u2", "f4"]))
def test_rows_on_the_disk_equal_those_in_memory(tmp_path_factory, rows, dtype):
    array = X[:12].astype(dtype)
    np.save(path := tmp_path_factory.mktemp("disk") / "x.npy", array)
    stored = load_dataset(path).train.inputs.array
    np.testing.assert_array_equal(stored[np.array(rows, int)][..., 0], array[rows])

"""Groups, duplicates, and classes matched by name."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from data.makers import NUMBERS, PIXELS, class_files, npz, rows_of, saved, write
from hypothesis import given, settings
from hypothesis import strategies as st

from pixhop import PixhopError
from pixhop.data.dataset import class_numbers, split_of
from pixhop.data.given import as_pictures
from pixhop.data.loading import load_dataset
from pixhop.data.splitting import folds, further_folds, held_out


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 20)), min_size=1), st.floats(0, 1), st.integers(0, 9))
def test_groups_stay_whole_and_every_class_stays_in_training(rows, share, seed):
    labels, groups = np.array(rows).T
    held = held_out(labels, groups, share, seed)
    assert not set(groups[held]) & set(groups[~held])
    assert set(labels[~held]) == set(labels)


def test_each_class_gives_its_share():
    labels = np.repeat([0, 1, 2, 3], [1000, 50, 2, 1])
    masks = [held_out(labels, np.arange(len(labels)), 0.2, seed) for seed in (0, 0, 1)]
    assert np.bincount(labels[masks[0]], minlength=4).tolist() == [200, 10, 1, 0]
    assert np.array_equal(masks[0], masks[1]) and not np.array_equal(masks[0], masks[2])


def test_groups_that_hold_every_class_give_their_share():
    labels, groups = np.repeat(np.arange(4), 10), np.tile(np.arange(10), 4)
    assert np.bincount(labels[held_out(labels, groups, 0.2, 0)]).tolist() == [2, 2, 2, 2]


def test_duplicates_and_given_groups_chain():
    groups = split_of(as_pictures(PIXELS[[0, 1, 0, 2, 3]]), None, ["a", "b", "c", "c", "d"]).groups
    assert groups[0] == groups[2] == groups[3] and len(set(groups)) == 3


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 20), st.booleans()), min_size=1), st.integers(0, 9))
def test_folds_score_no_row_twice_and_no_guess(rows, seed):
    labels, groups, guessed = np.array(rows).T
    split = replace(split_of(np.arange(len(rows))[:, None], labels, groups), guessed=guessed > 0)
    seen = []
    for train, scored in folds(split, seed):
        assert not set(train.groups) & set(scored.groups) and set(train.labels) == set(labels)
        assert not scored.guessed.any()
        seen += scored.inputs[:, 0].tolist()
    assert len(seen) == len(set(seen))


def test_folds_score_all_but_the_only_row_of_a_class():
    labels = np.repeat([0, 1, 2, 3], [50, 3, 2, 1])
    scored = [scored.inputs[:, 0] for _, scored in folds(split_of(np.arange(56)[:, None], labels), 0)]
    assert len(scored) == 5 and sorted(np.concatenate(scored)) == list(range(55))


@pytest.mark.parametrize(("count", "seconds", "expected"), [(100, 1, 4), (100, 25, 2), (100, 70, 1), (6000, 70, 0)])
def test_cross_validation_stops_within_a_minute(monkeypatch, count, seconds, expected):
    done, split = [], split_of(np.arange(count)[:, None], np.arange(count) < 6)
    monkeypatch.setattr("pixhop.data.splitting.time", SimpleNamespace(monotonic=lambda: len(done) * seconds))
    for fold in further_folds(split, 0, seconds):
        done.append(fold)
    assert len(done) == expected


@pytest.mark.parametrize("pattern", [r"^v\d", r"v(\d)_\d+", r"(day\d)/"])
def test_group_by(tmp_path, pattern):
    files = {f"{'ab'[row // 6]}/day{row // 3}/v{row // 3}_{row}.png": saved(PIXELS[row]) for row in range(12)}
    groups = load_dataset(write(tmp_path / "day9", files), group_by=pattern).train.groups
    assert np.unique(groups, return_inverse=True)[1].tolist() == [row // 3 for row in range(12)]


@pytest.mark.parametrize(("pattern", "message"), [("video", "matches none"), ("(", "not a regular expression")])
def test_a_wrong_group_by_is_refused(tmp_path, pattern, message):
    with pytest.raises(PixhopError, match=message):
        load_dataset(write(tmp_path, class_files()), group_by=pattern)


def test_leaks_and_two_labels_are_named(tmp_path):
    files = class_files(range(6), "train/{name}/{row}.png")
    files |= {"test/cat/copy.bmp": saved(PIXELS[3], "BMP"), "train/eel/other.png": saved(PIXELS[1])}
    problems = {problem.kind: problem.names for problem in load_dataset(write(tmp_path, files)).problems}
    assert problems == {
        "leak": (f"{tmp_path}/test/cat/copy.bmp = {tmp_path}/train/cat/3.png",),
        "two-labels": (f"{tmp_path}/train/dog/1.png (dog) = {tmp_path}/train/eel/other.png (eel)",),
    }


def test_a_group_on_both_sides_of_the_users_split_is_named(tmp_path):
    files = class_files(range(6), "train/{name}/v1_{row}.png") | class_files([6], "test/{name}/v1_{row}.png")
    files |= class_files([7], "test/{name}/v2_{row}.png")
    (problem,) = load_dataset(write(tmp_path, files), group_by=r"v\d").problems
    assert (problem.kind, problem.names) == ("leak", (f"{tmp_path}/test/cat/v1_6.png",))


def test_folders_match_integers(tmp_path):
    write(tmp_path, {"a.npz": npz(x=PIXELS[:6], y=NUMBERS[:6]), "t/2/day/a.png": saved(PIXELS[8])})
    dataset = load_dataset(tmp_path / "a.npz", test=tmp_path / "t")
    assert rows_of(dataset, dataset.test) == [(8, 2)]


def test_classes_match_loosely_only_where_that_is_safe():
    assert class_numbers(["03", "0", "CAT", "owl"], [0, 3, "cat"]).tolist() == [1, 0, 2, -1]
    assert class_numbers(["a", "A"], ["A", "B"]).tolist() == [-1, 0]
    assert class_numbers(["cAt"], ["cat", "Cat"]).tolist() == [-1]

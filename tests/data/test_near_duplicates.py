"""Frames of a clip and pictures saved again stay together, and a fixed camera's pictures do not."""

import numpy as np
import pytest
from data.makers import saved, write
from PIL import Image
from scipy.cluster.hierarchy import linkage

from pixhop.data import near_duplicates
from pixhop.data.dataset import first_rows, split_of
from pixhop.data.given import as_pictures
from pixhop.data.loading import load_dataset


def scene(rng, side=64):
    return np.asarray(Image.fromarray(rng.integers(30, 220, (6, 6), np.uint8)).resize((side, side), Image.BICUBIC))


def noisy(rng, picture, deviation=3):
    return np.clip(picture + rng.normal(0, deviation, picture.shape), 0, 255).astype(np.uint8)


def groups_of(pictures, labels=None):
    return split_of(as_pictures(pictures), labels).groups


FRAMES = {
    "noise": lambda rng, picture, frame: noisy(rng, picture, 8),
    "exposure": lambda rng, picture, frame: noisy(rng, picture * rng.uniform(0.6, 1.1)),
    "pan": lambda rng, picture, frame: noisy(rng, picture[:, 2 * frame : 2 * frame + 46]),
    "shake": lambda rng, picture, frame: picture[rng.integers(4) :, rng.integers(4) :][:60, :60],
    "16 bits": lambda rng, picture, frame: noisy(rng, picture).astype(np.uint16) * 16,
}


@pytest.mark.parametrize("kind", FRAMES)
@pytest.mark.parametrize("clips", [4, 16])
def test_each_clip_is_a_group(kind, clips):
    rng = np.random.default_rng(0)
    frames = [FRAMES[kind](rng, each, frame) for each in (scene(rng) for _ in range(clips)) for frame in range(10)]
    clip = np.arange(len(frames)) // 10
    assert groups_of(np.array(frames), clip % 2).tolist() == (clip * 10).tolist()


@pytest.mark.parametrize("frames", [2, 500])
def test_clips_are_found_in_a_set_too_large_to_compare_all_pairs(frames):
    rng = np.random.default_rng(0)
    clip = rng.permutation(6000) // frames
    pictures = noisy(rng, rng.integers(0, 256, (6000 // frames, 8, 8))[clip])
    assert groups_of(pictures).tolist() == first_rows(clip).tolist()


def test_the_dendrogram_is_scipys():
    points = np.random.default_rng(0).integers(-300, 300, (200, 64), np.int16)
    _, heights = near_duplicates._single_linkage(points)
    np.testing.assert_allclose(np.sqrt(heights[200:]), linkage(points, "single")[:, 2])


@pytest.mark.parametrize("cameras", [1, 2])
@pytest.mark.parametrize("mark", [0, 10, 120])
def test_a_fixed_camera_makes_no_groups(cameras, mark):
    rng = np.random.default_rng(0)
    labels, views = np.arange(120) % 2, np.array([scene(rng) for _ in range(cameras)], float)
    pictures = views[np.arange(120) * cameras // 120]
    pictures[labels == 1, 20:24, 20:24] -= mark if cameras == 1 else 0
    assert len(set(groups_of(noisy(rng, pictures), labels))) == 120


def test_a_rare_picture_saved_twice_is_one_group():
    rng = np.random.default_rng(0)
    pictures = [scene(rng) for _ in range(21)]
    groups = groups_of(np.array([*pictures, noisy(rng, pictures[-1])]), np.repeat([0, 1], [20, 2]))
    assert groups.tolist() == [*range(21), 20]


def test_lookalikes_do_not_chain_the_users_groups():
    rng = np.random.default_rng(0)
    pictures, days = noisy(rng, np.array([scene(rng) for _ in range(6)] * 2)), np.arange(12) // 6
    assert split_of(as_pictures(pictures), None, days).groups.tolist() == (days * 6).tolist()


def test_a_picture_saved_again_is_a_leak(tmp_path):
    rng = np.random.default_rng(0)
    pictures = [scene(rng) for _ in range(12)]
    files = {f"{'train' if row < 10 else 'test'}/{'ab'[row % 2]}/{row}.png": saved(pictures[row]) for row in range(12)}
    files["test/a/again.jpg"] = saved(np.asarray(Image.fromarray(pictures[4]).resize((40, 40)).convert("RGB")), "JPEG")
    (problem,) = load_dataset(write(tmp_path, files)).problems
    assert (problem.kind, problem.names) == ("leak", (f"{tmp_path}/test/a/again.jpg ~ {tmp_path}/train/a/4.png",))

from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_digits

from pixhop import PixHopClassifier, load
from pixhop.data.dataset import split_of
from pixhop.data.given import as_pictures
from pixhop.learn.pipeline import train
from pixhop.learn.presets.paper import paper_recipe
from pixhop.model import extraction
from pixhop.model.stages.hog import Hog
from pixhop.options import Options, paper_set_named
from pixhop.sources.source import Source


def blank(height, width, channels):
    return as_pictures(np.zeros((20, height, width, channels), np.uint8))


def recipe(name, pictures=None, **options):
    return paper_recipe(
        Options(preset="paper", paper_set=paper_set_named(name or ""), **options), pictures or blank(28, 28, 1)
    )


@pytest.mark.parametrize(
    ("name", "shape", "channels"),
    [
        ("MNIST", (28, 28, 1), [25, 256, 652]),
        ("fashion_mnist", (28, 28, 1), [25, 210, 469]),
        ("cifar-10-batches-bin", (32, 32, 3), [69, 576, 1441]),
    ],
)
def test_the_papers_sets_get_table_one(name, shape, channels):
    pixels = np.random.default_rng(0).integers(0, 256, (30, *shape), np.uint8)
    hops, _ = replace(recipe(name, as_pictures(pixels)).stages, hog=None).fit(Source.of(pixels), 10, 0)
    assert [spec.shape for spec in extraction.specs(hops, shape)[-3:]] == list(
        zip((14, 5, 1), (14, 5, 1), channels, strict=True)
    )


def test_the_default_is_the_papers_best_system():
    plan = recipe("fashion-mnist").head
    assert [(each.trees.depth, each.trees.iterations) for each in (plan.first, plan.second)] == [(4, 500), (3, 2000)]
    assert (plan.first.lnt, plan.second.generated, plan.hard_share, plan.gate_share) == (None, 200, 0.6, 0.3)
    assert recipe("fashion-mnist", lnt="none").head.second is None


@pytest.mark.parametrize(
    ("name", "held", "stops_early", "penalties"),
    [("mnist", 1000, False, (0.1, 0.01)), ("fashion-mnist", 3000, True, (0.1, 0.1)), (None, 3000, True, (0.1, 0.1))],
)
def test_only_mnist_keeps_all_its_trees_and_holds_out_less(name, held, stops_early, penalties):
    pictures = as_pictures(np.zeros((30_000, 1, 1, 1), np.uint8))
    one, two = (recipe(name, pictures, rounds=rounds) for rounds in (1, 2))
    assert round(two.held_share * len(pictures)) == held
    assert {bool(plan.trees.patience) for plan in (one.head.first, two.head.first, two.head.second)} == {stops_early}
    assert (one.head.first.lnt.penalty, two.head.second.lnt.penalty) == penalties


def test_a_name_that_only_contains_a_sets_name_is_other_data():
    assert recipe("kmnist") == recipe(None) != recipe("mnist")


@pytest.mark.parametrize("size", [(1, 1), (5, 9), (20, 20), (64, 48), (8, 200)])
def test_any_working_size_gives_a_bounded_number_of_features(size):
    pictures = blank(50, 50, 3)
    plan = recipe(None, pictures, size=size)
    stages, _ = plan.stages.fit(Source.of(pictures.prepared(plan.preparation)), 2, 0)
    extraction.check(stages, plan.preparation.shape)
    assert sum(extraction.feature_counts(stages, plan.preparation.shape)) <= 1441 + 324


@pytest.mark.parametrize(("rounds", "lnt"), [(1, "basic"), (2, "low-rank")])
def test_five_pictures_a_class_are_enough_to_learn_from(rounds, lnt):
    digits = load_digits(n_class=3)
    pictures = as_pictures(digits.images)
    split = split_of(pictures.take(slice(15)), digits.target[:15])
    model = train(split, (0, 1, 2), Options(preset="paper", rounds=rounds, lnt=lnt)).model
    assert len(model.head.rounds) == rounds
    assert (model(pictures.prepared(model.preparation)).argmax(axis=1) == digits.target).mean() > 0.7


def test_python_picks_the_papers_settings_too_and_the_model_records_them(tmp_path):
    digits = load_digits(n_class=2)
    PixHopClassifier("paper", paper_set="mnist", lnt="none").fit(digits.images[:20], digits.target[:20]).save(
        tmp_path / "m"
    )
    loaded = load(tmp_path / "m")
    assert loaded.paper_set == "mnist" and not any(isinstance(stage, Hog) for stage in loaded.model_.stages)


def test_flat_pictures_are_learned():
    labels = np.arange(20) % 2
    flat = np.broadcast_to((40 + 140 * labels + np.arange(20)).astype(np.uint8)[:, None, None], (20, 24, 24))
    assert PixHopClassifier("paper").fit(flat, labels).score(flat, labels) == 1

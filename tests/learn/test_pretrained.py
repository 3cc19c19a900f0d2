import hashlib
import sys

import huggingface_hub
import numpy as np
import pytest
from drawn import fruit, signs
from networks import forward, random_tensors, weights_file
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from toolchains import exported, needs, run

import pixhop
from pixhop import ImageClusterer, PixHopClassifier, PixhopError, Reducer
from pixhop.cli import app
from pixhop.cluster.discriminant import refined
from pixhop.export.footprint import footprint
from pixhop.learn.filters import mobilenet
from pixhop.learn.filters.pretrained import pretrained_stages
from pixhop.learn.leave_one_out import wide_left_out_scores
from pixhop.learn.presets.pruning import narrowed
from pixhop.model import extraction


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return weights_file(tmp_path_factory.mktemp("weights"))


@pytest.fixture(scope="module")
def network(weights):
    return mobilenet.load(weights)


def blotches(count, height, width, channels):
    coarse = np.random.default_rng(0).integers(256, size=(count, height // 8 + 1, width // 8 + 1, channels))
    return coarse.repeat(8, axis=1).repeat(8, axis=2)[:, :height, :width].astype(np.uint8)


@pytest.mark.parametrize("shape", [(64, 64, 3), (70, 45, 1)])
def test_integer_stages_follow_the_network_in_floats(network, shape):
    pixels = blotches(48, *shape)
    stages = pretrained_stages(network, pixels[:32], {"blocks.4.0": 1}, "nothing")
    extraction.check(stages, shape)
    found = dict(zip(network.names, extraction.maps(stages, pixels[32:])[2:], strict=True))
    for name, expected in forward(random_tensors(), pixels[32:]).items():
        # Each channel has a scale and a zero of its own, which a line through its values finds.
        ours, theirs = (maps.reshape(-1, maps.shape[3]) - maps.mean(axis=(0, 1, 2)) for maps in (found[name], expected))
        scales = (ours * theirs).sum(axis=0) / ((ours**2).sum(axis=0) + 1e-9)
        assert ((ours * scales - theirs) ** 2).sum() < 0.03 * (theirs**2).sum(), name


def test_narrowing_the_last_maps_leaves_their_channels_as_they_were(network):
    pixels, kept = blotches(8, 48, 48, 3), np.array([1, 4, 5, 17])
    stages = pretrained_stages(network.cut("blocks.2.1.wide"), pixels, {"blocks.2.1.wide": 1})
    extraction.check(fewer := narrowed(stages, kept), (48, 48, 3))
    assert [stage.outputs for stage in fewer[-2:]] == [4, 4]
    np.testing.assert_array_equal(extraction.features(fewer, pixels), extraction.features(stages, pixels)[:, kept])


def test_left_out_scores_are_those_of_regressions_without_each_row():
    table, labels = np.random.default_rng(0).normal(size=(15, 40)), np.arange(15) % 3
    rows, targets = table / (table.std(axis=0) + 0.3 * table.std(axis=0).mean()), np.eye(3)[labels]
    expected = cross_val_predict(Ridge(alpha=0.5 * 15), rows, targets, cv=LeaveOneOut())
    np.testing.assert_allclose(wide_left_out_scores(table, labels, 0.5), expected, atol=1e-3)


def test_a_saved_classifier_needs_neither_the_weights_nor_the_extra(tmp_path, monkeypatch):
    (pictures, labels), weights = fruit(20), weights_file(tmp_path)
    fitted = PixHopClassifier(pretrained=weights, size=48).fit(pictures, labels)
    fitted.save(tmp_path / "m")
    weights.unlink()
    monkeypatch.setitem(sys.modules, "safetensors", None)
    loaded, (unseen, truth) = pixhop.load(tmp_path / "m"), fruit(20, seed=1)
    np.testing.assert_array_equal(loaded.predict_proba(unseen), fitted.predict_proba(unseen))
    assert loaded.pretrained and loaded.score(unseen, truth) > 0.9


@needs("cc")
def test_a_budget_cuts_the_network_and_its_c_carries_the_notice(weights, tmp_path):
    model = PixHopClassifier(pretrained=weights, size=48, max_flash=13_000).fit(*fruit(20)).model_
    assert 11_000 < footprint(model).flash_bytes <= 13_000 and model.settings["cut"] < "blocks.3"
    folder = exported(model, tmp_path / "c")
    assert all(
        "weights from the file weights.safetensors" in (folder / name).read_text() for name in ("model.c", "model.h")
    )
    run("cc", *folder.glob("*.c"), "-lm", "-o", folder / "example")
    assert run(folder / "example").startswith(b"self-test passed")


def test_own_hops_take_the_place_of_a_network_that_validates_worse(tmp_path):
    blind = random_tensors() | {"conv_stem.weight": np.zeros((8, 3, 3, 3), np.float32)}
    pictures, labels = signs(["square", "bar", "post"], 40)
    own, asked = (
        PixHopClassifier("fast", pretrained=pretrained).fit(pictures, labels)
        for pretrained in (False, weights_file(tmp_path, blind))
    )
    assert "weights" not in asked.model_.settings
    np.testing.assert_array_equal(asked.predict_proba(pictures), own.predict_proba(pictures))


def test_clustering_and_reducing_use_the_network(weights):
    pictures, labels = fruit(20)
    reducer = Reducer(dims=2, pretrained=weights, size=48).fit(pictures)
    assert (
        adjusted_rand_score(labels, KMeans(3, n_init=3, random_state=0).fit_predict(reducer.transform(pictures))) > 0.7
    )
    assert len(reducer.model_.stages) == 46 and not reducer.model_.head.decoder
    assert len(ImageClusterer(3, pretrained=weights).fit(pictures)._clustering.space.stages) == 46
    with pytest.raises(PixhopError, match="needs pictures"):
        ImageClusterer(3, pretrained=weights).fit(np.eye(9))


def test_refining_ends_where_discriminant_analysis_agrees_and_keeps_every_cluster():
    random, truth = np.random.default_rng(0), np.repeat([0, 1, 2], [300, 150, 50])
    points = (random.normal(size=(500, 6)) * [3, 1, 1, 1, 1, 1] + 5 * np.eye(6)[truth + 1]).astype(np.float32)
    found = refined(points, np.where(random.random(500) < 0.25, random.integers(3, size=500), truth))
    assert (found == truth).mean() > 0.98
    assert LinearDiscriminantAnalysis().fit(points, found).score(points, found) > 0.99
    assert len(np.unique(refined(points, np.r_[3, truth[1:]]))) == 4
    np.testing.assert_array_equal(refined(points[:4], np.arange(4)), np.arange(4))


def test_clustering_runs_the_network_once_on_each_picture(weights, monkeypatch):
    pictures, counts, features = fruit(20)[0], [], extraction.columns
    monkeypatch.setattr(
        extraction, "columns", lambda stages, made: counts.append(len(made[0])) or features(stages, made)
    )
    clusterer = ImageClusterer(3, pretrained=weights).fit(pictures)
    assert sum(counts) == len(pictures)
    np.testing.assert_array_equal(clusterer.predict(pictures), clusterer.labels_)


@pytest.mark.parametrize("command", ["train -o m", "reduce -o codes.npz", "cluster -k 2", "label -o work"])
def test_each_command_names_a_damaged_file_in_one_line(command, weights, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pictures, labels = fruit(5)
    np.savez("data.npz", x_train=pictures, y_train=labels)
    (tmp_path / "cut.safetensors").write_bytes(weights.read_bytes()[:-99])
    assert app.run([*command.split(), "data.npz", "--weights", "cut.safetensors"]) == 1
    assert "cut.safetensors: it is damaged" in capsys.readouterr().err.splitlines()[-1]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cut.safetensors", "data.npz"]


@pytest.mark.parametrize(
    "change",
    [
        {"bn1.running_var": np.full(8, -1, np.float32)},
        {"bn1.bias": np.full(8, np.nan, np.float32)},
        {"bn1.weight": np.ones(9, np.float32)},
        {"blocks.2.1.pw_exp.conv.weight": np.ones((24, 15, 1, 1), np.float32)},
        {"conv_stem.weight": np.ones(8, np.float32)},
    ],
)
def test_another_layout_is_refused(change, tmp_path):
    with pytest.raises(PixhopError, match="no safetensors file in the layout"):
        mobilenet.load(weights_file(tmp_path, random_tensors() | change))


def test_a_download_is_checked_and_each_failure_names_its_cause(weights, monkeypatch):
    def offline(*_):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(PixhopError, match="could not download"):
        mobilenet.load(True)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_: str(weights))
    with pytest.raises(PixhopError, match="downloaded weights are damaged"):
        mobilenet.load(True)
    monkeypatch.setattr(mobilenet, "SHA256", hashlib.sha256(weights.read_bytes()).hexdigest())
    assert "Apache License 2.0" in mobilenet.load(True).origin
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(PixhopError, match=r"pip install '.\[pretrained\]'"):
        mobilenet.load(True)

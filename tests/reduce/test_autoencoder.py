import numpy as np
import pytest
from sklearn.datasets import load_digits

import pixhop
from pixhop import AutoEncoder, ImageClusterer, PixhopError

pytest.importorskip("jax")

import jax

from pixhop.data.given import as_pictures
from pixhop.inference import prepared
from pixhop.reduce import autoencoder
from pixhop.reduce.agreement import agreement
from pixhop.reduce.inputs import decoded, unreduced

DIGITS = load_digits()
PICTURES = (DIGITS.images[:128] * 15).astype(np.uint8)


@pytest.mark.parametrize("kind", ["vanilla", "convolutional", "sparse", "denoising"])
def test_each_kind_learns_to_rebuild_and_survives_saving(kind, tmp_path):
    fitted = AutoEncoder(kind, epochs=300 if kind == "vanilla" else 100).fit(PICTURES)
    fitted.save(tmp_path / "a.pixhop")
    loaded = pixhop.load(tmp_path / "a.pixhop")
    codes = loaded.transform(PICTURES)
    assert isinstance(loaded, AutoEncoder) and (loaded.kind, loaded.dims) == (kind, 10)
    np.testing.assert_array_equal(codes, fitted.transform(PICTURES))
    wanted = PICTURES[..., None] / 255
    assert np.mean((loaded.inverse_transform(codes) - wanted) ** 2) < 0.5 * wanted.var(axis=0).mean()
    if kind == "sparse":
        assert np.mean(codes == 0) > 0.3


@pytest.mark.parametrize(("kind", "shape"), [("convolutional", (13, 10, 3)), ("multilayer", (6,))])
def test_the_frozen_model_computes_what_the_network_does(kind, shape):
    random, design = np.random.default_rng(0), autoencoder._DESIGNS[kind]
    values = random.integers(256, size=(9, *shape), dtype=np.uint8)
    inputs = as_pictures(values) if len(shape) == 3 else values * np.arange(6.0) + 50
    bare = unreduced(inputs)
    rows = prepared(bare, inputs)
    scaling = autoencoder._scaling(rows, bool(design.convolutions))
    network = jax.tree.map(lambda array: array + np.float32(0.02), autoencoder._initial(design, shape, 3, random))
    model = autoencoder._as_model(network, design, scaling, bare)

    codes = np.asarray(jax.jit(autoencoder._codes, static_argnums=1)(network, design, scaling(rows)))
    rebuilt = (
        np.asarray(jax.jit(autoencoder._through)(network.decoder, codes)).reshape(rows.shape) / scaling.gain
        + scaling.mean
    )
    np.testing.assert_allclose(model(rows), codes, rtol=1e-3, atol=1e-4)
    np.testing.assert_allclose(decoded(model, codes), rebuilt.reshape(9, -1), rtol=1e-3, atol=1e-3)


def test_neighbour_codes_cluster_digits(monkeypatch):
    monkeypatch.setattr(autoencoder, "_STEPS", 200)
    clusters = ImageClusterer(10, method="autoencoder").fit_predict(DIGITS.images[:600])
    assert agreement(DIGITS.target[:600], clusters)["nmi"] > 0.7


@pytest.mark.parametrize("widths", [(7,), [12, 5, 30]])
def test_widths_set_the_layers_and_survive_saving(widths, tmp_path):
    AutoEncoder(dims=4, widths=widths, epochs=1).fit(PICTURES).save(tmp_path / "a.pixhop")
    loaded = pixhop.load(tmp_path / "a.pixhop")
    assert loaded.widths == tuple(widths)
    assert [layer.outputs for layer in loaded.model_.head.affines] == [*widths, 4]
    assert [layer.outputs for layer in loaded.model_.head.decoder] == [*reversed(widths), 64]


@pytest.mark.parametrize(
    ("kind", "widths", "cause"),
    [
        ("multilayer", (), "widths must be"),
        ("multilayer", (8, 0), "widths must be"),
        ("multilayer", "8,4", "widths must be"),
        ("vanilla", (8,), "takes no widths"),
        ("sparse", (10**5, 10**5), "use smaller widths"),
    ],
)
def test_wrong_widths_are_refused(kind, widths, cause):
    with pytest.raises(PixhopError, match=cause):
        AutoEncoder(kind, widths=widths).fit(PICTURES)


def test_convolutions_need_pictures():
    with pytest.raises(PixhopError, match="needs pictures"):
        AutoEncoder("convolutional").fit(DIGITS.data)

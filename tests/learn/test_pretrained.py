import numpy as np
import pytest
from networks import forward, random_tensors, weights_file

from pixhop.learn.filters import mobilenet
from pixhop.learn.filters.pretrained import pretrained_stages
from pixhop.model import extraction


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    return mobilenet.load(weights_file(tmp_path_factory.mktemp("weights")))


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

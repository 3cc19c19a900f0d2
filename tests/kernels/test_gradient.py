import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pixhop.kernels import gradient
from pixhop.kernels.integer import in_blocks, longest_run, packed, padded


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(1, 4), st.integers(1, 9), st.integers(1, 40), st.sampled_from([4, 12]), st.integers(1, 70))
def test_both_passes_are_the_naive_formula(window, channels, filters, count, each):
    rng = np.random.default_rng(each)
    maps = padded(rng.integers(128, size=(count, 9, 11, channels), dtype=np.uint8), 0, 0)
    weights = rng.integers(-(127 // each), 127 // each + 1, (window, window, channels, filters)).astype(np.int8)
    bias = rng.integers(-999, 999, filters) - 64 * weights.sum(axis=(0, 1, 2))
    tops, lefts = rng.integers(10 - window, size=(3, each)), rng.integers(12 - window, size=(3, each))
    corners, inside = (tops * 11 + lefts) * channels, np.indices((window, window))
    windows = maps[:, tops[..., None, None] + inside[0], lefts[..., None, None] + inside[1]].reshape(count, 3, each, -1)
    responses = windows.astype(int) @ weights.reshape(-1, filters) + bias

    sums, masks = gradient.forward(maps, corners, window, packed(weights), in_blocks(bias), longest_run(weights))
    np.testing.assert_array_equal(sums[..., :filters], (responses.clip(0) >> gradient.SHIFT).sum(axis=2))

    upstream = (gradient.STEEPEST * rng.choice([-1, 0.25, 1], sums.shape)).astype(np.float32)
    upstream[0, 0] = gradient.STEEPEST  # so that rounding it loses nothing
    masked = upstream[:, :, None, :filters] * (responses > 0)
    expected = np.einsum(
        "ncpt,ncpf->tf", np.pad(windows, [(0, 0)] * 3 + [(0, 1)], constant_values=1).astype(float), masked
    )
    np.testing.assert_allclose(
        gradient.backward(maps, corners, window, masks, upstream)[:, :filters], expected, rtol=1e-5
    )

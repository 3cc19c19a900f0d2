import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.feature import hog

from pixhop import HOG


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.tuples(st.integers(12, 25), st.integers(12, 25), st.sampled_from([1, 3])),
    st.sampled_from([1, 4, 6, 8, 9, 12, 18]),
    st.integers(1, 4),
    st.integers(1, 3),
    st.sampled_from([1, 3, 256]),  # few levels make ties between channels, and gradients on the bins' edges
)
def test_agrees_with_scikit_image(shape, orientations, cell, block, levels):
    pictures = np.random.default_rng(0).integers(0, levels, (2, *shape), np.uint8)
    expected = [hog(picture, orientations, (cell, cell), (block, block), channel_axis=2) for picture in pictures]
    transformer = HOG(orientations, cell, block)
    np.testing.assert_allclose(transformer.fit_transform(pictures), expected, atol=2e-6)
    assert len(transformer.get_feature_names_out()) == len(expected[0])


def test_a_name_says_where_the_edge_is():
    picture = np.zeros((1, 16, 16), np.uint8)
    picture[0, 12:] = 255
    transformer = HOG(block=1).fit(picture)
    names = transformer.get_feature_names_out()[transformer.transform(picture)[0] > 0]
    assert names.tolist() == ["hog_block1,0_cell0,0_bin4", "hog_block1,1_cell0,0_bin4"]

"""Models that were saved by a release. Every later release has to open them and give the same answers.

Never save these again: add a folder for a new format beside them.
"""

from pathlib import Path

import numpy as np
import pytest

import pixhop

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", ["format-1/tiny", "format-1/paper", "format-1/autoencoder"])
def test_a_released_model_gives_the_answers_that_it_gave(name):
    estimator, expected = pixhop.load(HERE / f"{name}.pixhop"), np.load(HERE / f"{name}.npz")
    if "codes" in expected:
        np.testing.assert_allclose(estimator.transform(expected["pictures"]), expected["codes"], atol=1e-4)
        np.testing.assert_allclose(estimator.inverse_transform(expected["codes"]), expected["rebuilt"], atol=1e-2)
    else:
        assert estimator.predict(expected["pictures"]).tolist() == expected["labels"].tolist()
        np.testing.assert_allclose(estimator.predict_proba(expected["pictures"]), expected["probabilities"], atol=1e-3)

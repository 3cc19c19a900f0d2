import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from pixhop import DFT, HOG, LNT, RFT, PixelHop, PixhopError, Saab, TwoRoundClassifier

TRANSFORMERS = [
    Saab(),
    DFT(),
    RFT(),
    LNT(),
    LNT(target="continuous"),
    LNT(subclasses=2, passthrough=True, max_inputs=2),
]


@estimator_checks.parametrize_with_checks([*TRANSFORMERS, TwoRoundClassifier(n_estimators=8)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=repr)
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_names_and_data_frames(transformer):
    for check in (
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_set_output_transform_pandas,
    ):
        check(type(transformer).__name__, clone(transformer))


def test_the_papers_pipeline_in_a_grid_search():
    digits = load_digits()
    pipeline = make_pipeline(PixelHop((3, 3)), DFT(), LNT(), RidgeClassifier())
    search = GridSearchCV(pipeline, {"dft__keep": ["elbow", 1.0]}, cv=2).fit(digits.images, digits.target)
    assert search.cv_results_["mean_test_score"].min() > 0.75
    assert search.best_score_ > 0.9


@pytest.mark.parametrize("transformer", [PixelHop((3, 3)), HOG(cell=2)], ids=repr)
def test_flat_rows_give_the_pictures_features_in_a_named_frame(transformer):
    digits = load_digits()
    flat = clone(transformer).set_params(image_shape=(8, 8)).set_output(transform="pandas")
    frame = flat.fit_transform(pd.DataFrame(digits.data[:50]))
    np.testing.assert_array_equal(frame, clone(transformer).fit_transform(digits.images[:50]))
    assert frame.columns.is_unique


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (Saab(0), "n_components"),
        (DFT("knee"), "keep"),
        (DFT(1.5), "keep"),
        (DFT(bins=1), "bins"),
        (LNT(rank=2.5), "rank"),
        (LNT(alpha=0), "alpha"),
        (LNT(target="values"), "target"),
        (LNT(target="continuous", subclasses=2), "subclasses needs classes"),
        (TwoRoundClassifier(c1=60), "fractions"),
        (TwoRoundClassifier(max_depth=(3, 0)), "max_depth"),
        (PixelHop(5, image_shape=(8, 8)), "windows"),
        (PixelHop(channels=(3,), image_shape=(8, 8)), "channels"),
        (HOG(image_shape=(8, 8)), "smaller than one HOG block"),
    ],
    ids=repr,
)
def test_a_wrong_parameter_is_named(estimator, cause):
    with pytest.raises(PixhopError, match=cause):
        estimator.fit(*load_digits(return_X_y=True))


@pytest.mark.parametrize("estimator", [Saab(), LNT(), TwoRoundClassifier()], ids=repr)
def test_a_table_too_wide_for_a_covariance_is_refused(estimator):
    with pytest.raises(PixhopError, match="20,000 columns"):
        estimator.fit(np.zeros((4, 20_000)), [0, 1, 0, 1])

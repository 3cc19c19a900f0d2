import pickle

import numpy as np
import pytest
from handmade import linear_model, noise, stripes, two_round_model
from PIL import Image
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_checks

import pixhop
from pixhop import PixHopClassifier, PixhopError
from pixhop.model.file import save

X, NUMBERS = stripes(30)
NAMES = np.array(["west", "north", "east"])[NUMBERS]
UNSEEN = stripes(30, seed=1)[0]


@pytest.fixture(scope="module")
def fitted():
    return PixHopClassifier("fast", random_state=3).fit(X, NAMES)


def test_it_learns_and_answers_with_the_given_labels(fitted):
    assert fitted.classes_.tolist() == ["east", "north", "west"]
    assert fitted.score(UNSEEN, NAMES) == 1
    np.testing.assert_allclose(fitted.predict_proba(UNSEEN).sum(axis=1), 1, atol=1e-6)


def test_every_form_of_a_picture_gets_the_same_answer(fitted, tmp_path):
    picture = UNSEEN[:1]
    Image.fromarray(picture[0]).save(tmp_path / "a.png")
    forms = [picture, picture[..., None], picture.reshape(1, -1), picture.astype(float), list(picture)]
    for form in [*forms, [Image.fromarray(picture[0])], [tmp_path / "a.png"]]:
        np.testing.assert_array_equal(fitted.predict_proba(form), fitted.predict_proba(UNSEEN)[:1])


def test_saved_pickled_and_refitted_copies_are_the_same(fitted, tmp_path):
    expected = fitted.predict_proba(UNSEEN)
    fitted.save(tmp_path / "m")
    loaded = pixhop.load(tmp_path / "m")
    assert loaded.get_params() == fitted.get_params()
    for copy in loaded, pickle.loads(pickle.dumps(fitted)), clone(loaded).fit(X, NAMES):
        np.testing.assert_array_equal(copy.predict_proba(UNSEEN), expected)


def test_load_restores_the_papers_parameters(tmp_path):
    save(model := two_round_model(), tmp_path / "m")
    loaded = pixhop.load(tmp_path / "m")
    assert (loaded.preset, loaded.rounds, loaded.lnt) == ("paper", 2, "low-rank")
    assert set(loaded.predict(noise(model, 20))) <= {3, 10, 200}


def test_flat_rows_keep_their_shape_and_range_in_the_file(tmp_path):
    rows = X[:, :12].reshape(30, -1) / 255
    classifier = PixHopClassifier("fast", size=16, image_shape=(12, 16)).fit(rows, NUMBERS == 0)
    classifier.save(tmp_path / "m")
    loaded = pixhop.load(tmp_path / "m")
    assert loaded.predict(rows).dtype == bool and loaded.score(rows, NUMBERS == 0) == 1
    with pytest.raises(PixhopError, match=r"fitted on 0\.\.1"):
        loaded.predict(rows * 255)


def test_grid_search_in_a_pipeline():
    pipeline = make_pipeline(FunctionTransformer(np.invert), PixHopClassifier("fast"))
    search = GridSearchCV(pipeline, {"pixhopclassifier__size": [12, (12, 16)]}, cv=2, error_score="raise")
    assert search.fit(X, NAMES).score(UNSEEN, NAMES) == 1


@pytest.mark.parametrize(
    ("parameters", "pictures", "labels", "message"),
    [
        ({}, X, np.zeros(30), "1 class"),
        ({}, X, NUMBERS + 0.5, "continuous"),
        ({}, X, NUMBERS[:5], "30 pictures and 5 labels"),
        ({}, X, None, "requires y"),
        ({}, X * np.nan, NUMBERS, "NaN"),
        ({}, X.reshape(30, -1), NUMBERS, "image_shape"),
        ({"preset": "best"}, X, NUMBERS, "preset"),
        ({"size": "big"}, X, NUMBERS, "size"),
        ({"size": 0}, X, NUMBERS, "side"),
        ({"max_flash": "64k"}, X, NUMBERS, "max_flash"),
        ({"max_ram": 0}, X, NUMBERS, "max_ram"),
        ({"n_jobs": 0}, X, NUMBERS, "threads"),
    ],
)
def test_bad_input_is_named(parameters, pictures, labels, message):
    with pytest.raises(ValueError, match=message):
        PixHopClassifier(**parameters).fit(pictures, labels)


def test_it_must_be_fitted_first(tmp_path):
    for action in lambda unfitted: unfitted.predict(X), lambda unfitted: unfitted.save(tmp_path / "m"):
        with pytest.raises(NotFittedError):
            action(PixHopClassifier())


def test_no_pictures_get_no_answers():
    assert PixHopClassifier.from_model(linear_model()).predict_proba(np.zeros((0, 12, 16, 3), np.uint8)).shape == (0, 3)


def tiled(table):
    """Each row of a table as a picture with one band for each column."""
    levels = np.tanh(np.asarray(table, float) / 3) * 127 + 128
    return np.repeat(levels[:, None, np.arange(12) * levels.shape[1] // 12], 12, axis=1).astype(np.uint8)


class OnTables(PixHopClassifier):
    """scikit-learn's checks feed only tables, so this draws them as pictures."""

    def fit(self, X, y):
        return super().fit(tiled(X), y)

    def _outputs(self, X, *function):
        return super()._outputs(tiled(X), *function)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        return tags


@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_parameters_default_constructible",
        "check_no_attributes_set_in_init",
        "check_get_params_invariance",
        "check_set_params",
        "check_mixin_order",
        "check_estimators_unfitted",
        "check_estimators_overwrite_params",
        "check_dont_overwrite_parameters",
        "check_dict_unchanged",
        "check_fit_check_is_fitted",
        "check_fit_idempotent",
        "check_classifiers_classes",
        "check_classifiers_one_label",
        "check_classifiers_regression_target",
        "check_supervised_y_2d",
        "check_supervised_y_no_nan",
        "check_methods_subset_invariance",
        "check_methods_sample_order_invariance",
    ],
)
def test_scikit_learns_checks(check):
    getattr(estimator_checks, check)("OnTables", OnTables("fast"))


def test_a_loaded_models_classes_are_sorted_and_its_columns_follow(tmp_path):
    model = linear_model(classes=("2mm", "5mm", "10mm"))
    save(model, tmp_path / "m.pixhop")
    loaded, pictures = pixhop.load(tmp_path / "m.pixhop"), noise(model, 20)
    assert loaded.classes_.tolist() == ["10mm", "2mm", "5mm"]
    for batch in pictures, pictures[:1]:
        np.testing.assert_allclose(loaded.predict_proba(batch), model(batch)[:, [2, 0, 1]], atol=1e-6)
    assert loaded.predict(pictures).tolist() == [model.head.classes[best] for best in model(pictures).argmax(axis=1)]

import numpy as np
import pytest
from handmade import linear_model, noise
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics

from pixhop.data.dataset import split_of
from pixhop.data.given import as_pictures
from pixhop.report.evaluation import Evaluation, evaluate
from pixhop.sources.sampling import stratified


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=30))
def test_figures_agree_with_scikit_learn_and_scipy(pairs):
    truth, answers = np.array(pairs).T
    evaluation = Evaluation(tuple("abcd"), truth, answers, np.ones(len(truth), np.float32))
    assert (evaluation.confusion == metrics.confusion_matrix(truth, answers, labels=range(4))).all()
    assert evaluation.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(truth, answers))
    wilson = binomtest(int((truth == answers).sum()), len(truth)).proportion_ci(method="wilson")
    assert evaluation.interval == pytest.approx(tuple(wilson), abs=1e-6)
    expected = metrics.precision_recall_fscore_support(truth, answers, labels=range(4), zero_division=np.nan)
    found = np.array([(each.precision, each.recall, each.pictures) for each in evaluation.by_class], float)
    np.testing.assert_allclose(found.T, [expected[0], expected[1], expected[3]])


def test_a_threshold_keeps_the_pictures_that_reach_it():
    evaluation = Evaluation((0, 1), np.array([0, 0, 1, 1]), np.array([0, 1, 1, 0]), np.float32([0.9, 0.5, 0.75, 0.6]))
    assert [evaluation.kept(threshold) for threshold in (0, 0.75, 0.95)] == [(1, 0.5), (0.5, 1), (0, None)]


def test_slices_change_no_answer(monkeypatch):
    model = linear_model()
    pictures = noise(model, 23)
    monkeypatch.setattr("pixhop.data.pictures.SLICE_ROWS", 5)
    evaluation = evaluate(model, split_of(as_pictures(pictures), np.zeros(23, int)))
    np.testing.assert_array_equal(evaluation.confidences, model(pictures).max(axis=1))


def test_the_baselines_sample_keeps_proportions_and_rare_classes():
    labels = np.repeat([0, 1, 2], [6000, 3000, 1])
    assert np.bincount(labels[stratified(labels, 91, 0)]).all() and stratified(labels, 91, 0).sum() <= 91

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
from pixhop.report.thresholds import thresholds
from pixhop.sources.sampling import stratified


def evaluation_of(truth, answers, frames=1):
    ones, groups = np.ones(len(truth)), np.arange(len(truth)) // frames
    return Evaluation(tuple("abcd"), truth, answers, ones, answers, answers, ones == 0, groups)


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=30))
def test_figures_agree_with_scikit_learn_and_scipy(pairs):
    truth, answers = np.array(pairs).T
    evaluation = evaluation_of(truth, answers)
    assert (evaluation.confusion == metrics.confusion_matrix(truth, answers, labels=range(4))).all()
    assert evaluation.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(truth, answers))
    wilson = binomtest(int((truth == answers).sum()), len(truth)).proportion_ci(method="wilson")
    assert evaluation.interval == pytest.approx(tuple(wilson), abs=1e-6)
    expected = metrics.precision_recall_fscore_support(truth, answers, labels=range(4), zero_division=np.nan)
    found = np.array([(each.precision, each.recall, each.pictures) for each in evaluation.by_class], float)
    np.testing.assert_allclose(found.T, [expected[0], expected[1], expected[3]])
    for label, each in enumerate(evaluation.by_class):
        hits = int((answers[truth == label] == label).sum())
        wilson = tuple(binomtest(hits, each.pictures).proportion_ci(method="wilson")) if each.pictures else None
        assert each.interval == pytest.approx(wilson, abs=1e-6)


def test_the_frames_of_a_clip_count_as_one_picture_in_the_interval():
    truth, answers = np.array([0, 0, 1, 1]), np.array([0, 1, 1, 1])
    frames = evaluation_of(truth.repeat(10), answers.repeat(10), frames=10)
    assert frames.interval == pytest.approx(evaluation_of(truth, answers).interval)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.floats(0.25, 1, width=32), st.booleans()), min_size=1, max_size=30))
def test_a_threshold_keeps_what_predict_would(pairs):
    confidences, right = map(np.array, zip(*pairs, strict=True))
    for each in thresholds(confidences, right):
        kept = np.array([round(confidence, 7) >= each.value for confidence in confidences.tolist()])
        assert (each.kept, each.wrong) == (kept.sum(), (kept & ~right).sum())


def test_thresholds_follow_confidences_that_lie_close_together():
    confidences, right = np.linspace(0.501, 0.52, 100, dtype=np.float32), np.arange(100) >= 13
    found = thresholds(confidences, right)
    assert [each.kept for each in found] == [100, 98, 95, 90, 87, 80, 70, 60, 50, 25]
    assert [each for each in found if each.suggested] == [(0.5034, 87, 0, True)]
    assert not any(each.suggested for each in thresholds(confidences, right[::-1]))


def test_slices_change_no_answer(monkeypatch):
    model = linear_model()
    pictures = noise(model, 23)
    monkeypatch.setattr("pixhop.data.pictures.SLICE_ROWS", 5)
    evaluation = evaluate(model, split_of(as_pictures(pictures), np.zeros(23, int)))
    np.testing.assert_array_equal(evaluation.confidences, model(pictures).max(axis=1))
    np.testing.assert_array_equal(evaluation.runners_up, model(pictures).argsort(axis=1)[:, -2])


def test_the_baselines_sample_keeps_proportions_and_rare_classes():
    labels = np.repeat([0, 1, 2], [6000, 3000, 1])
    assert np.bincount(labels[stratified(labels, 91, 0)]).all() and stratified(labels, 91, 0).sum() <= 91

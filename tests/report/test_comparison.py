import pytest

from pixhop.reduce.comparison import Pair
from pixhop.reduce.learners import Score
from pixhop.report.comparison import verdict


@pytest.mark.parametrize(
    ("after", "reducing_seconds", "words"),
    [
        (Score(1, 0.95), 1, "helped: the best accuracy went from 90.0% to 95.0%"),
        (Score(1, 0.91), 1, "saved time: the best accuracy went from 90.0% to 91.0%, which is within chance"),
        (Score(1, 0.91), 9, "did not help"),
        (Score(1, 0.8), 1, "saved time but cost accuracy"),
        (Score(12, 0.8), 1, "did harm"),
        (Score(60), 1, "No learner finished"),
    ],
)
def test_the_verdict_weighs_accuracy_and_the_whole_time(after, reducing_seconds, words):
    stopped_before = Pair("svm-rbf", Score(60), Score(1, 0.99))
    assert words in verdict([Pair("sgd", Score(10, 0.9), after), stopped_before], reducing_seconds, 1000)

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from pixhop import PixhopError, TwoRoundClassifier
from pixhop.model.heads.cascade import Round

X, unseen, y, answers = train_test_split(*load_digits(return_X_y=True), test_size=500, random_state=0)


@pytest.fixture(scope="module")
def fitted():
    return TwoRoundClassifier(n_estimators=(20, 30), c2=0.25).fit(X, y)


def test_about_c2_of_unseen_rows_are_hard_and_they_hold_the_errors(fitted):
    hard, wrong = fitted.is_hard(unseen), fitted.predict(unseen) != answers
    assert 0.15 < hard.mean() < 0.35
    assert wrong.mean() < 0.06
    assert wrong[hard].mean() > 5 * wrong[~hard].mean()


def test_an_answer_does_not_depend_on_its_batch(fitted):
    alone = [fitted.predict_proba(row[None])[0] for row in unseen[:80]]
    np.testing.assert_array_equal(alone, fitted.predict_proba(unseen)[:80])


def test_easy_rows_skip_round_two(fitted, monkeypatch):
    seen, scores = [], Round.scores

    def counting(self, features, classes):
        seen.append(len(features) * bool(self.affines))
        return scores(self, features, classes)

    monkeypatch.setattr(Round, "scores", counting)
    fitted.predict(unseen)
    assert sum(seen) == fitted.is_hard(unseen).sum()


def test_round_two_can_name_a_class_without_hard_rows():
    random = np.random.default_rng(0)
    labels = np.arange(600) % 3
    table = random.normal(size=(600, 4)) + 50 * (labels == 2)[:, None]
    classifier = TwoRoundClassifier(c1=0.2, c2=1, n_estimators=20).fit(table, labels)
    assert (classifier.model_.head.rounds[1].scores(table[2::3].astype(np.float32), 3).argmax(axis=1) == 2).all()


@pytest.mark.parametrize(("lnt", "generated"), [("none", 0), ("basic", 511), ("low-rank", 511)])
def test_one_round(lnt, generated):
    classifier = TwoRoundClassifier(1, lnt, n_estimators=25).fit(X, y)
    assert classifier.score(unseen, answers) > 0.92
    assert len(classifier.history_.generated_losses) == generated
    assert not classifier.is_hard(unseen).any()


def test_one_row_a_class_needs_no_held_out_rows():
    assert TwoRoundClassifier(n_estimators=3).fit(X[:3], ["a", "b", "c"]).predict_proba(X[:5]).shape == (5, 3)


def test_pictures_get_directions():
    with pytest.raises(PixhopError, match="PixelHop"):
        TwoRoundClassifier().fit(X.reshape(-1, 8, 8), y)

from dataclasses import replace

import numpy as np
import pytest
from integers import integer_model, naive_totals
from kinds import pictures
from sklearn.kernel_ridge import KernelRidge

from pixhop import PixhopError, threads
from pixhop.learn.heads import quadratic
from pixhop.learn.heads.dual import solve_lda
from pixhop.learn.heads.lda import Lda
from pixhop.learn.heads.linear import LinearPlan
from pixhop.learn.heads.quadratic import QuadraticPlan
from pixhop.model.heads.linear import IntegerAffine, Linear
from pixhop.model.heads.quadratic import Quadratic
from pixhop.sources.source import Source

PLAN = QuadraticPlan(beyond=LinearPlan(method=Lda()))


def in_bytes(rows):
    return (64 + 12 * rows).clip(0, 127).astype(np.uint8)


def fit(rows, labels, held=100, plan=PLAN):
    train, unseen = Source.of(rows[held:], labels[held:]), Source.of(rows[:held], labels[:held])
    fitted = plan.fit(train, unseen or None, tuple(range(labels.max() + 1)), 0)
    fitted.head.check(rows.shape[1])
    return fitted


def checkers(count, seed=0):
    """No plane parts the classes."""
    points = np.random.default_rng(seed).choice([-1, 1], size=(count, 2))
    noise = np.random.default_rng(seed + 1).normal(0, 0.3, (count, 40))
    return in_bytes(np.tile(points, 20) + noise), (points.prod(axis=1) > 0).astype(int)


def test_it_learns_what_no_plane_parts_and_the_same_on_any_number_of_threads():
    unseen, truth = checkers(500, seed=5)
    head = fit(*checkers(1200)).head
    assert isinstance(head, Quadratic) and (head(unseen).argmax(axis=1) == truth).mean() > 0.95
    with threads.limited(1):
        np.testing.assert_array_equal(fit(*checkers(1200)).head(unseen), head(unseen))


def test_it_stays_linear_where_that_validates_better_and_on_few_or_very_many_rows(monkeypatch):
    rows = np.random.default_rng(0).normal(size=(1500, 48))
    assert type(fit(in_bytes(rows), (rows.sum(axis=1) > 0).astype(int), held=400).head) is Linear
    assert type(fit(*checkers(600)).head) is Linear
    monkeypatch.setattr(quadratic, "MOST_ROWS", 1199)
    assert type(fit(*checkers(1200)).head) is Linear


def test_the_first_degree_is_linear_discriminant_analysis():
    random, labels = np.random.default_rng(0), np.arange(400) % 5 % 3
    rows = in_bytes(random.normal(size=(400, 60)) + 0.3 * random.normal(size=(3, 60))[labels])
    # The same penalty, in the units of columns whose damped deviation is 1.
    primal = LinearPlan(method=Lda(penalty=0.35 * 60 / 1.3**2 / 300))
    (ours, _, loss), (theirs, _, their_loss) = (fit(rows, labels, plan=plan) for plan in (PLAN, primal))
    np.testing.assert_allclose(ours(rows), theirs(rows), atol=0.03)
    assert loss == pytest.approx(their_loss, abs=0.005)


def test_held_out_scores_are_those_of_a_fit_without_these_rows():
    rows, labels = np.random.default_rng(0).normal(size=(50, 7)).astype(np.float32), np.arange(50) % 2
    kernel, targets = (rows @ rows.T) ** 2, np.eye(2, dtype=np.float32)[labels]
    expected = KernelRidge(3, kernel="precomputed").fit(kernel[:40, :40] + 1, labels[:40] - 0.5)
    unseen = solve_lda(np.tril(kernel), targets, 40, 3).unseen
    assert np.corrcoef(unseen[:, 1] - unseen[:, 0], expected.predict(kernel[40:, :40] + 1))[0, 1] > 0.9999


@pytest.mark.parametrize("held", [0, 100])
@pytest.mark.parametrize("varied", [0, 1, 300])
def test_features_that_hardly_vary_give_a_sound_head(varied, held):
    rows, labels = np.full((1150, 30), 9, np.uint8), np.arange(1150) % 2
    rows[1 : 2 * varied : 2, 3] += 1
    assert np.isfinite(fit(rows, labels, held).head(rows)).all()


def test_totals_are_the_naive_formula_and_gradients_tell_their_change():
    model = integer_model("integer-quadratic")
    head, features = model.head, model.features(pictures(model, 30))
    wide = features.astype(np.int64)
    np.testing.assert_array_equal(head.totals(features), naive_totals(head, wide))

    # Without rounding or clipping, they tell it exactly.
    first = IntegerAffine(weights=4 * np.eye(model.n_features, 21, dtype=np.int8), bias=np.zeros(21, np.int32))
    doubled = IntegerAffine(weights=head.forms.weights // 2 * 2, bias=-64 * (head.forms.weights // 2 * 2).sum(0, "i4"))
    head = replace(head, projection=first, shifts=np.full(21, 2, np.uint8), forms=doubled, shift=1)
    np.testing.assert_allclose(
        (wide[0] - wide[1]) @ head.gradients(features[:2]), np.subtract(*head.totals(features[:2]))
    )


def test_forms_that_could_overflow_or_do_not_fit_are_refused():
    model = integer_model("integer-quadratic")
    forms = model.head.forms
    for message, change in {
        "could overflow": {"forms": replace(forms, bias=np.full_like(forms.bias, 1 << 23)), "shift": 0},
        "do not match": {"forms": IntegerAffine(weights=forms.weights[:, 1:], bias=forms.bias[1:])},
        "shifts are wrong": {"shift": 32},
    }.items():
        with pytest.raises(PixhopError, match=message):
            replace(model, head=replace(model.head, **change))

"""A model is never scored on the pictures that it learned from."""

import numpy as np
import pytest

from pixhop.data.dataset import split_of
from pixhop.data.learned import MOST_REMEMBERED, hashes_of, scorable


def rows(start, stop, groups=None):
    return split_of(np.arange(start, stop)[:, None], None, groups)


def test_learned_rows_and_their_groups_are_left_out():
    found = scorable(rows(0, 6, [0, 1, 2, 2, 3, 4]), hashes_of(rows(0, 2), None, rows(2, 3)), False)
    assert found.rows.tolist() == [False] * 4 + [True] * 2
    assert [(problem.kind, len(problem.names)) for problem in found.problems] == [("learned", 4)]


@pytest.mark.parametrize(("learned", "scored", "kind"), [(2, 40, "leak"), (20, 20, "learned")])
def test_a_test_split_is_scored_whole_unless_much_of_it_was_learned(learned, scored, kind):
    found = scorable(rows(0, 40), hashes_of(rows(0, learned)), True)
    assert (found.rows.sum(), found.problems[0].kind) == (scored, kind)


def test_of_many_rows_a_sample_is_remembered():
    learned = hashes_of(rows(0, 4 * MOST_REMEMBERED))
    old, new = np.split(scorable(rows(0, 5 * MOST_REMEMBERED), learned, False).rows, [4 * MOST_REMEMBERED])
    assert len(learned) == MOST_REMEMBERED and not old.any() and new.mean() == pytest.approx(1 / 4, abs=0.02)
    assert scorable(rows(-1000, 0), learned, False).rows.all()

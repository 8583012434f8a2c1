import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from actiond.models.watch.movement import Movement
from actiond.models.watch.watcher import Budget
from actiond.video.frames import Frame


def drop(tops, bottoms):
    movement = Movement()
    for number, (top, bottom) in enumerate(zip(tops, bottoms, strict=True)):
        movement.add((0.4, top, 0.6, bottom), Frame(number / 6, np.zeros((8, 8, 3), np.uint8), activity=0.1))
    return movement.drop(after_s=-1, at_rest=False)


def test_a_drop_is_dated_from_the_last_upright_moment_once_it_has_ended():
    tops = [0.2, 0.2, 0.2, 0.35, 0.55, 0.7, 0.7, 0.7]
    assert drop(tops[:6], [0.9] * 6) is None
    found = drop(tops, [0.9] * 8)
    assert (found.started_s, found.depth) == pytest.approx((2 / 6, 5 / 7))


@pytest.mark.parametrize(("share", "is_drop"), [(0.3, False), (0.36, True)])
def test_a_drop_is_a_third_of_the_height(share, is_drop):
    assert bool(drop([0.0] * 3 + [share] * 3, [1.0] * 6)) == is_drop


def test_walking_down_the_picture_is_no_drop():
    tops = [0.1, 0.15, 0.2, 0.25, 0.3, 0.3, 0.3]
    assert drop(tops, [top + 0.4 for top in tops]) is None


@given(st.lists(st.floats(0, 3), max_size=200))
def test_a_budget_is_never_overspent(pauses_s):
    budget, times_s = Budget(per_s=0.5, most=4), np.cumsum(pauses_s)
    assert sum(map(budget.spend, times_s)) <= 4 + 0.5 * sum(pauses_s) + 1e-6

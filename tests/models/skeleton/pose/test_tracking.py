import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from actiond.models.base import Encoded
from actiond.models.skeleton.pose.tracking import MEMORY_S, Body, Tracker, tracks_in
from harness.figures import figure


def ids_by_place(tracker, time_s, places):
    sightings = tracker.identify(time_s, [Body(figure(x), aspect=4) for x in places])
    return {round(float(sighting.body.keypoints[0, 0]), 3): sighting.id for sighting in sightings}


@given(st.lists(st.permutations([0.1, 0.35, 0.6, 0.85]), min_size=2, max_size=8))
def test_ids_do_not_depend_on_the_order_that_people_are_listed_in(frames):
    tracker = Tracker()
    for number, places in enumerate(frames):
        ids = ids_by_place(tracker, number / 8, [x + 0.01 * number for x in places])
        assert [ids[x] for x in sorted(ids)] == [1, 2, 3, 4]


def test_an_id_outlasts_a_short_absence_and_not_a_long_one():
    tracker = Tracker()
    assert ids_by_place(tracker, 0, [0.2, 0.8]) == {0.2: 1, 0.8: 2}
    assert ids_by_place(tracker, 0.5, [0.8]) == {0.8: 2}
    assert ids_by_place(tracker, 1, [0.2, 0.8]) == {0.2: 1, 0.8: 2}
    assert ids_by_place(tracker, 1.1 + MEMORY_S, [0.2]) == {0.2: 3}


def test_someone_far_away_does_not_inherit_an_id():
    tracker = Tracker()
    tracker.identify(0, [Body(figure(0.1, height=0.2), 1)])
    assert [sighting.id for sighting in tracker.identify(0.1, [Body(figure(0.9, height=0.2), 1)])] == [2]


def test_a_fifth_person_waits_for_a_free_place():
    tracker = Tracker()
    ids_by_place(tracker, 0, [0.3, 0.5, 0.7, 0.9])
    assert 0.1 not in ids_by_place(tracker, 0.1, [0.1, 0.3, 0.5, 0.7, 0.9])
    assert ids_by_place(tracker, 0.2, [0.1, 0.3, 0.5, 0.7, 0.9][1:]) == {0.3: 1, 0.5: 2, 0.7: 3, 0.9: 4}


def test_a_body_without_visible_joints_is_nobody():
    assert Tracker().identify(0, [Body(np.zeros((17, 3), np.float32), 1)]) == []


def test_a_box_holds_the_visible_joints_and_ignores_placeholders():
    keypoints = figure(0.7)
    keypoints[13:] = 0
    assert Body(keypoints, 1).box == pytest.approx((0.58, 0.3, 0.82, 0.63), abs=0.01)


def test_a_window_lists_the_largest_person_first_and_passes_over_a_flicker():
    tracker, small, large = Tracker(), Body(figure(0.1, height=0.2), 3), Body(figure(0.5), 3)
    frames = [[small, large, *[Body(figure(0.9), 3)] * (number == 7)] for number in range(16)]
    window = [Encoded(number / 8, tracker.identify(number / 8, bodies)) for number, bodies in enumerate(frames)]
    assert [track.sightings[0].id for track in tracks_in(window)] == [2, 1]

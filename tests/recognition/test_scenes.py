import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from actiond.core.arrays import unit
from actiond.recognition.scenes import first_scene, last_scene


@given(st.lists(st.integers(4, 16), min_size=1, max_size=4))
def test_the_last_scene_never_crosses_a_change(lengths):
    looks = np.repeat(np.eye(64)[: len(lengths)], lengths, axis=0)
    noisy = unit(looks + np.random.default_rng(0).normal(0, 0.02, looks.shape))
    assert last_scene(noisy[-16:], 16) == lengths[-1]


def test_a_small_change_is_a_scene_on_a_steady_picture_but_not_on_a_busy_one():
    looks = np.eye(64)[[0] * 12] + 0.5 * np.eye(64)[[0] * 5 + [1] * 3 + [0] * 4]
    assert last_scene(unit(looks), 16) == 4
    assert last_scene(unit(looks + np.random.default_rng(0).normal(0, 0.1, looks.shape)), 16) == 12


@given(st.lists(st.integers(4, 16), min_size=1, max_size=4))
def test_the_first_scene_ends_at_the_first_change(lengths):
    looks = np.repeat(np.eye(64)[: len(lengths)], lengths, axis=0)
    noisy = unit(looks + np.random.default_rng(0).normal(0, 0.05, looks.shape))
    assert first_scene(noisy[:32], 16) == lengths[0]


def test_in_edited_footage_another_view_of_a_place_is_the_same_scene():
    looks = unit(np.eye(64)[[0] * 10] + 0.4 * np.eye(64)[[1] * 5 + [2] * 5])
    assert (first_scene(looks, 16), last_scene(looks, 16)) == (10, 5)


def test_one_frame_is_one_scene():
    assert last_scene(np.array([[1.0, 0]]), 16) == 1

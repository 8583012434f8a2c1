from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from actiond.video.clock import Clock
from actiond.video.samples import RateLimiter
from actiond.video.sampling import PacketIndex, cover


@given(st.integers(1, 400), st.integers(1, 300), st.booleans())
def test_each_refinement_puts_a_frame_in_every_slot_that_has_one(frames, keyframe_every, cheap):
    index, span, have = PacketIndex(np.arange(frames) / 25, range(0, frames, keyframe_every)), (0, frames / 25), []
    for count in (2, 4, 8, 16):
        have += index.spread(span, count, have=have, cheap=cheap)
        assert len(have) == len(set(have)) <= count
        assert len({int(pick * count / frames + 1e-6) for pick in have}) == min(count, frames)


def test_cheap_frames_are_keyframes_where_there_are_any():
    index = PacketIndex(np.arange(300) / 30, range(0, 300, 30))
    picks = index.spread((0, 10), 8)
    assert index.cost(picks) == len(picks) == 8 < index.cost(index.spread((0, 10), 8, cheap=False))


@given(st.floats(0.01, 200_000))
def test_windows_reach_from_one_end_of_a_video_to_the_other(length_s):
    spans = cover((0, length_s), window_s=10, most=64)
    assert all(a[1] <= b[0] + 1e-6 for a, b in pairwise(spans)) and all(end - start <= 15.01 for start, end in spans)
    assert spans[0][0] <= length_s / 128 and spans[-1][1] >= length_s * 127 / 128 - 1e-6


@given(st.lists(st.one_of(st.none(), st.floats(-1e6, 1e6)), min_size=1, max_size=50))
def test_keyframes_times_never_go_back_or_leap_whatever_their_stamps(stamps_s):
    clock = Clock(interval_s=0.04, max_gap_s=10)
    times_s = [clock.time_of(stamp_s, keyframe=True) for stamp_s in stamps_s]
    assert times_s[0] == pytest.approx(0, abs=1e-6) and all(-1e-6 <= b - a <= 10.01 for a, b in pairwise(times_s))


def test_reordered_frames_keep_their_times():
    clock, stamps_s = Clock(interval_s=1, max_gap_s=10), [100, 104, 102, 101, 103, 105]
    assert [clock.time_of(s, keyframe=s in (100, 105)) for s in stamps_s] == [0, 4, 2, 1, 3, 5]


@given(st.sampled_from([2, 5, 15, 29.97, 60]), st.integers(0, 9))
def test_the_rate_limiter_keeps_its_rate_on_a_jittery_source(source_fps, seed):
    times_s = np.arange(0, 60, 1 / source_fps) + np.random.default_rng(seed).uniform(0, 0.015)
    limiter = RateLimiter(2)
    assert sum(map(limiter.tick, times_s)) == pytest.approx(120, abs=2)


@given(st.integers(1, 300), st.floats(0.1, 1000))
def test_refinements_never_repeat_a_frame_or_overfill_the_window(keyframe_every, packets_per_frame):
    index = PacketIndex(np.arange(300) / 30, range(0, 300, keyframe_every))
    steps = index.refinements((0, 10), [2, 4, 8, 16], have=[], cheap=True, packets_per_frame=packets_per_frame)
    picks = [pick for step in steps for pick in step]
    assert 12 <= len(picks) == len(set(picks)) <= 16


def test_large_frames_between_close_keyframes_are_taken_near_them():
    index = PacketIndex(np.arange(300) / 30, range(0, 300, 60))

    def cost(packets_per_frame):
        steps = index.refinements((0, 10), [2, 4, 8, 16], have=[], cheap=True, packets_per_frame=packets_per_frame)
        assert sum(map(len, steps[:3])) >= 8
        return index.cost(steps[2])

    assert cost(24) < cost(600) / 2

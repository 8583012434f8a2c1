import asyncio
from itertools import accumulate, pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from actiond.core.arrays import unit
from actiond.models.base import Encoded
from actiond.recognition.scenes import scenes


def cut(looks, batch=8):
    async def batches():
        frames = [Encoded(n + 0.5, look) for n, look in enumerate(unit(np.array(looks)))]
        for start in range(0, len(frames), batch):
            yield frames[start : start + batch]

    async def collect():
        found = scenes(batches(), (0, len(looks)), looks=lambda some: np.stack([f.features for f in some]), most=16)
        return [step async for some in found for step in some]

    return asyncio.run(collect())


@given(st.lists(st.integers(4, 40), min_size=1, max_size=6), st.integers(1, 9))
def test_scenes_tile_the_span_and_never_cross_a_change(lengths, batch):
    looks = np.repeat(np.eye(64)[: len(lengths)], lengths, axis=0)
    steps = cut(looks + np.random.default_rng(0).normal(0, 0.02, looks.shape), batch)
    assert steps[0].start_s == 0 and all(a.end_s == b.start_s for a, b in pairwise(steps))
    assert {step.end_s for step in steps} >= set(accumulate(lengths))
    assert all(len(step.window) == step.end_s - step.start_s <= 16 for step in steps)


def test_a_small_change_is_a_scene_on_a_steady_picture_but_not_on_a_busy_one():
    looks = np.eye(64)[[0] * 12] + 0.5 * np.eye(64)[[0] * 5 + [1] * 3 + [0] * 4]
    assert [step.end_s for step in cut(looks)] == [5, 8, 12]
    assert [step.end_s for step in cut(looks + np.random.default_rng(0).normal(0, 0.1, looks.shape))] == [12]


def test_one_frame_is_one_scene():
    assert [(step.start_s, step.end_s) for step in cut([[1.0, 0]])] == [(0, 1)]

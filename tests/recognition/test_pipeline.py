from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest

from actiond.models.cards import Pace
from actiond.recognition.pipeline import Pipeline
from actiond.recognition.pool import InferencePool, Priority
from actiond.video.frames import Frame

pytestmark = pytest.mark.anyio

BLACK = np.zeros((224, 224, 3), np.uint8)


@pytest.fixture
def pool():
    pool = InferencePool(1)
    yield pool
    pool.close()


async def test_a_still_picture_is_neither_encoded_nor_scored_again(vtn, pool):
    scored = []
    scorer = replace(vtn.scorer(), score=lambda window: scored.append(window) or vtn.score(window))
    pipeline = Pipeline(pool, Priority.LIVE, vtn, scorer, Pace(fps=1, frames=4))
    with patch.object(pool, "encode", wraps=pool.encode) as encode:
        steps = [step for number in range(50) for step in await pipeline.push([Frame(number, BLACK, moved=False)])]
    assert sum(len(call.args[2]) for call in encode.call_args_list) == 1
    assert (len(scored), len(steps)) == (5, 50)


async def test_a_window_grows_while_its_scene_goes_on_and_shrinks_at_a_cut(vtn, pool):
    pipeline = Pipeline(pool, Priority.LIVE, vtn, vtn.scorer(), Pace(fps=1, frames=4))
    noise = np.random.default_rng(0).integers(0, 255, BLACK.shape, np.uint8)
    sizes = []
    for number in range(16):
        await pipeline.push([Frame(number, noise if number < 10 else BLACK)])
        sizes.append(len(pipeline.window.frames))
    assert sizes[:10] == list(range(1, 11)) and sizes[-3:] == [4, 5, 6]


async def test_batches_make_no_difference(vtn, pool):
    random = np.random.default_rng(0)
    frames = [Frame(n / 4, random.integers(0, 255, BLACK.shape, np.uint8), moved=n % 3 > 0) for n in range(9)]
    one_by_one, at_once = (Pipeline(pool, Priority.JOB, vtn, vtn.scorer(), Pace(fps=4, frames=4)) for _ in range(2))
    steps = [step for frame in frames for step in await one_by_one.push([frame])]
    for step, twin in zip(steps, await at_once.push(frames), strict=True):
        assert (step.start_s, step.end_s, step.still) == (twin.start_s, twin.end_s, twin.still)
        np.testing.assert_allclose(step.scores.confidences, twin.scores.confidences, atol=1e-4)


@pytest.mark.parametrize(("side", "encoded_s"), [(20, [0, 2, 4]), (100, [n / 2 for n in range(10)])])
async def test_an_actor_who_barely_changes_is_looked_at_less_often_but_is_not_still(vtn, pool, side, encoded_s):
    raised = BLACK.copy()
    raised[:side, :side] = 255
    frames = [Frame(n / 2, raised if n % 2 else BLACK, fixed=True) for n in range(10)]
    pipeline = Pipeline(pool, Priority.LIVE, vtn, vtn.scorer(), Pace(fps=2, frames=8))
    with patch.object(pool, "encode", wraps=pool.encode) as encode:
        steps = await pipeline.push(frames)
    assert [frame.time_s for call in encode.call_args_list for frame in call.args[2]] == encoded_s
    assert [step.still for step in steps] == [False] * 10

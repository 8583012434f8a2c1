import numpy as np
import pytest

from actiond.live.event_list import Event
from harness.drawing import jpeg, picture
from harness.replays import NAME, replaying

pytestmark = pytest.mark.anyio

LEFT, RIGHT = (0.1, 0.3, 0.4, 0.7), (0.6, 0.3, 0.9, 0.7)


async def test_a_mark_holds_back_only_that_label_look_and_place(settings):
    on_the_left, on_the_right = picture(0.375), picture(1.625)
    both = np.hstack([on_the_left[:, :80], on_the_right[:, 80:]])
    stripes = np.tile(np.array([[0, 0, 255], [255, 255, 0]], np.uint8).repeat(4, axis=0), (120, 20, 1))
    async with replaying(settings) as camera:
        clock_s = iter(range(0, 1000, 100))

        async def raised(label, scene, *boxes):
            event = Event(phase="start", camera=NAME, label=label, box=boxes[0])
            passed = await camera.wrong.screen(event, boxes, [jpeg(scene)], next(clock_s))
            return passed and passed.box

        await camera.mark_wrong(Event(phase="start", camera=NAME, label="Person", box=LEFT), jpeg(on_the_left))
        assert await raised("person", on_the_left, (0.12, 0.28, 0.42, 0.72)) is None
        assert await raised("fight", on_the_left, LEFT) == LEFT
        assert await raised("person", stripes, LEFT) == LEFT
        assert await raised("person", on_the_right, RIGHT) == RIGHT
        assert await raised("person", both, LEFT, RIGHT) == RIGHT


async def test_a_marked_fall_is_held_back_and_another_at_that_spot_is_not(settings, data):
    marked, other = (data / "falls/fall" / name for name in ("Subject3_16.mp4", "Subject3_20.mp4"))
    falls = {"model": "watch", "labels": ["fall"]}
    async with replaying(settings) as camera:
        await camera.mark_wrong(*(await camera.starts(marked, **falls))[0])
        assert not await camera.starts(marked, phase=0.5, **falls)
        assert await camera.starts(other, **falls)

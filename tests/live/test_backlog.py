import asyncio

import numpy as np
import pytest

from actiond.live.backlog import Backlog
from actiond.schema.messages import Status
from actiond.schema.video import VideoInfo
from actiond.video.frames import Actor, Frame
from actiond.video.samples import Sample

pytestmark = pytest.mark.anyio

OFFLINE = Status(state="offline")


def sample(time_s, moved):
    crop = Frame(time_s, np.zeros((2, 2, 3), np.uint8))
    actor = Actor(1, (0, 0, 1, 1), 0, True, crop if moved else None)
    return Sample(time_s, 0, (Frame(time_s, crop.picture, moved=moved, actors=(actor,)),), VideoInfo(time_s, 2, 2, ""))


async def burst():
    for time_s in range(10):
        yield OFFLINE if time_s == 1 else sample(time_s, moved=time_s == 3)


async def test_a_live_feed_loses_old_samples_but_neither_their_motion_nor_a_status():
    status, first, last = [message async for message in Backlog(2, lossless=False).drain(burst())]
    assert (status, first.time_s, first.skipped, last.time_s, last.moved) == (OFFLINE, 8, True, 9, False)
    assert first.moved and first.frames[0].actors[0].moving.time_s == 3


async def test_a_lossless_feed_waits():
    heard = []
    async for message in Backlog(2, lossless=True).drain(burst()):
        heard.append(message)
        await asyncio.sleep(0)
    assert [message.time_s for message in heard if message != OFFLINE] == [0, *range(2, 10)]


def test_a_repeated_sample_is_at_rest():
    (frame,) = sample(1, moved=True).repeated(2, 0).frames
    assert (frame.time_s, frame.moved, frame.actors[0].moving) == (2, False, None)

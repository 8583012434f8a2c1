import asyncio
import itertools
import random
import time
from datetime import UTC, datetime

import pytest
from sqlalchemy import insert, text
from ulid import ULID

from actiond.core.concurrency import cancel
from actiond.core.errors import ConflictError, NotFoundError
from actiond.live.camera_settings import CameraSettings
from actiond.live.event_list import Event, EventFilter
from actiond.live.events import Audience
from actiond.notify.outbox import Outbox
from actiond.storage.fences import Fence, LeaseLostError
from actiond.storage.tables.cameras import cameras
from actiond.worker.recorder import EventRecorder, Pictures
from harness.drawing import jpeg, picture

pytestmark = pytest.mark.anyio

HOOK, NOBODY = Audience("http://127.0.0.1/hook"), Audience()


def event_at(seconds, phase="start", camera="yard", label="fall", **fields):
    id, moment = str(ULID.from_timestamp(float(seconds))), datetime.fromtimestamp(seconds, UTC)
    return Event(id=id, time=moment, phase=phase, camera=camera, label=label, **fields)


async def take_over(services, camera="yard"):
    fence = Fence(f"camera:{camera}")
    await services.events.take_over(fence, camera, HOOK)
    return fence


async def listed(services, **filters):
    return (await services.events.page(EventFilter(**filters))).items


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


async def test_a_worker_that_lost_its_camera_cannot_write_and_downtime_is_not_counted(services):
    events, first = services.events, await take_over(services)
    start = event_at(began := time.time() - 3600)
    await events.record(first, start, HOOK)
    await events.still_going(first, [start.id], began + 7)
    await take_over(services)
    with pytest.raises(LeaseLostError):
        await events.record(first, event_at(time.time(), "end", closes=start.id), HOOK)
    (end,) = await listed(services, phase="end")
    assert (end.closes, end.duration_s) == (start.id, 7)
    assert [message.id for message in await Outbox(services.database, "webhook").due()] == [start.id, end.id]


async def test_an_outage_is_one_event_whichever_workers_see_it(services):
    news = []
    for phase in ("online", "offline", "offline", "online", "online"):
        news.append(await services.events.record(await take_over(services), Event(phase=phase, camera="yard"), NOBODY))
    online, offline = await listed(services)
    assert news == [False, True, False, True, False] and online.closes == offline.id


async def test_every_combination_of_filters_pages_through_exactly_its_events(services):
    pick, fence, recorded = random.Random(0).choice, await take_over(services), []
    for second in range(1000, 1060, 2):
        start = event_at(second, camera=pick("ab"), label=pick(["Fall", "fight"]))
        recorded += [start, event_at(second + 1, "end", start.camera, start.label, closes=start.id)]
    for event in recorded:
        await services.events.record(fence, event, NOBODY)
    for start, end in zip(recorded[::2], recorded[1::2], strict=True):
        start.ended_at = end.time
    choices = [None, "a"], [None, "fall", "rare"], [None, "end"], [(None, None), (1010, 1040)]
    for camera, label, phase, (since, before) in itertools.product(*choices):
        filters = {"camera": camera, "label": label, "phase": phase, "since": since, "until": before, "limit": 7}
        pages = [await services.events.page(EventFilter(**filters))]
        while pages[-1].next:
            pages.append(await services.events.page(EventFilter(**filters, cursor=pages[-1].next)))
        assert [event for page in pages for event in page.items] == [
            event
            for event in reversed(recorded)
            if camera in (None, event.camera) and label in (None, event.label.lower()) and phase in (None, event.phase)
            if since is None or since <= event.time.timestamp() < before
        ]


async def test_old_events_expire_with_their_pictures_unless_they_are_open(services):
    fence, long_ago = await take_over(services), time.time() - 15 * 86400
    old, outage, new = event_at(long_ago), event_at(long_ago, "offline", label=None), event_at(time.time())
    for event in (old, event_at(long_ago + 1, "end", closes=old.id), outage, new):
        await services.events.keep_pictures(event.id, b"jpeg", [])
        await services.events.record(fence, event, NOBODY)
    await services.events.expire()
    assert await listed(services) == [new, outage] and await services.events.snapshot(new.id) == b"jpeg"
    with pytest.raises(NotFoundError):
        await services.events.snapshot(old.id)


async def test_events_wait_with_their_true_times_while_the_database_is_away(services):
    published = []
    recorder = EventRecorder(services.events, "yard", NOBODY, published.append)
    await services.database.execute(text("ALTER TABLE fences RENAME TO away"))
    recording = asyncio.create_task(recorder.run())
    start = event_at(time.time() - 2)
    end = event_at(time.time() - 1, "end", closes=start.id)
    recorder.add(start, Pictures(b"jpeg", []))
    recorder.add(end)
    await until(lambda: recorder.problem)
    assert "database cannot be used" in recorder.problem and published == [start, end]
    await services.database.execute(text("ALTER TABLE away RENAME TO fences"))
    await until(lambda: recorder.is_idle and not recorder.problem)
    await cancel([recording])
    start.ended_at = end.time
    assert await listed(services) == [end, start] and published == [start, end]
    assert await services.events.snapshot(start.id) == b"jpeg"


async def test_an_event_does_not_wait_for_pictures_that_cannot_be_stored(services):
    await services.open()
    obstacle, published = services.settings.data_dir / "snapshots", []
    obstacle.touch()
    recorder = EventRecorder(services.events, "yard", NOBODY, published.append)
    recording = asyncio.create_task(recorder.run())
    recorder.add(start := event_at(time.time()), Pictures(b"jpeg", []))
    recorder.add(event_at(time.time(), "end", closes=start.id))
    await until(lambda: len(published) == 2)
    assert len(await listed(services)) == 2 and not recorder.is_idle
    obstacle.unlink()
    await until(lambda: recorder.is_idle)
    await cancel([recording])
    assert await services.events.snapshot(start.id) == b"jpeg"


async def test_an_unreadable_camera_stops_no_other_and_can_be_replaced(services, caplog):
    good = CameraSettings(url="rtsp://127.0.0.1/a")
    await services.cameras.put("good", good)
    await services.database.execute(insert(cameras).values(name="bad", settings='{"url": 5}', revision="1"))
    assert await services.cameras.all() == {"good": good} and "camera bad cannot be read" in caplog.text
    with pytest.raises(ConflictError):
        await services.cameras.get("bad")
    await services.cameras.put("bad", good)
    assert await services.cameras.all() == {"bad": good, "good": good}


async def test_the_oldest_clips_make_room_and_all_expire(services):
    clips, now = services.events.clips, time.time()
    clips.max_bytes = 100
    ids = [event_at(moment).id for moment in (now - 16 * 86400, now - 15 * 86400, now - 2, now - 1)]
    for id in ids[:3]:
        await clips.put(id, bytes(30))
    await clips.put(ids[2], bytes(60))
    await clips.put(ids[3], bytes(101))
    assert [await clips.exists(id) for id in ids] == [False, True, True, False]
    await services.events.expire()
    assert [await clips.exists(id) for id in ids] == [False, False, True, False]


async def test_a_removed_camera_has_no_open_trouble(services):
    fence = await take_over(services)
    for phase in ("behind", "offline"):
        await services.events.record(fence, Event(phase=phase, camera="yard"), NOBODY)
    await services.events.take_over(fence, "yard", NOBODY, removed=True)
    assert {event.phase for event in await listed(services) if event.closes} == {"caught_up", "online"}
    assert not await services.events.cameras_with_open()


async def test_a_mark_is_shown_on_its_event_and_follows_a_renamed_label(services):
    await services.cameras.put("yard", CameraSettings(url="rtsp://127.0.0.1/a", model="own", alert_on=["fall"]))
    start = event_at(time.time(), box=(0.1, 0.1, 0.5, 0.9))
    await services.events.keep_pictures(start.id, jpeg(picture(0)), [])
    await services.events.record(await take_over(services), start, NOBODY)
    for _ in range(2):
        await services.events.mark_wrong(start.id)
    await services.cameras.rename_label("own", "Fall", "tumble")
    assert [mark.label for mark in await services.events.marks.of("yard")] == ["tumble"]
    assert (await services.cameras.get("yard")).alert_on == ["tumble"] and (await listed(services))[0].wrong
    await services.events.unmark_wrong(start.id)
    assert await listed(services) == [start] and not await services.events.marks.of("yard")

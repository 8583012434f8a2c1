"""A camera's watcher in this process, where its surroundings can be made to fail."""

import asyncio
import threading
from contextlib import asynccontextmanager
from datetime import UTC, datetime

import pytest

from actiond.core.concurrency import cancel
from actiond.core.errors import UnavailableError
from actiond.live import health
from actiond.live.camera_settings import CameraSettings
from actiond.live.event_list import Event, EventFilter
from actiond.notify.outbox import Outbox
from actiond.recognition.pool import Priority
from actiond.services import Services
from actiond.worker.runner import Runner
from actiond.worker.watcher import CameraWatcher
from harness.drawing import jpeg, picture
from harness.quirks import HttpCamera

pytestmark = pytest.mark.anyio


@pytest.fixture
async def runner(vtn, settings):
    settings.allow_hosts, settings.workers = "127.0.0.1", 1
    async with Runner.alone(settings) as runner:
        yield runner


@asynccontextmanager
async def watching(services: Services, runner, **fields):
    with HttpCamera() as camera:
        settings = CameraSettings(url=f"{camera.url}/mjpeg", **fields)
        task = asyncio.create_task(CameraWatcher(services, runner, "yard", settings, "1").run())
        try:
            yield
        finally:
            await cancel([task])


async def newest(services, phase):
    async with asyncio.timeout(120):
        while not (listed := (await services.events.page(EventFilter(phase=phase))).items):
            await asyncio.sleep(0.1)
    return listed[0]


async def status_once(services, condition):
    async with asyncio.timeout(120):
        while not condition(status := (await services.cameras.statuses(["yard"]))[0]):
            await asyncio.sleep(0.1)
    return status


async def test_a_camera_whose_scoring_stalls_says_so(runner, monkeypatch):
    services, released = runner.services, threading.Event()
    async with watching(services, runner, armed=False, webhook_url="http://127.0.0.1/hook"):
        await status_once(services, lambda status: status.prediction)
        monkeypatch.setattr(health, "STALL_S", 2)
        monkeypatch.setattr(health, "BEHIND_S", 3)
        runner.engine.pool.run(Priority.LIVE, released.wait)
        try:
            behind = await newest(services, "behind")
            assert (await status_once(services, lambda status: status.lag_ms > 2500)).state == "behind"
        finally:
            released.set()
        caught_up = await newest(services, "caught_up")
    assert caught_up.closes == behind.id
    assert {behind.id, caught_up.id} <= {message.id for message in await Outbox(services.database, "webhook").due()}


async def test_no_alert_is_lost_when_marks_cannot_be_compared(runner, monkeypatch):
    async def unavailable():
        raise UnavailableError("SigLIP cannot be downloaded.")

    services = runner.services
    await services.cameras.put("yard", CameraSettings(url="rtsp://127.0.0.1/unused"))
    marked = Event(phase="start", camera="yard", label="running", time=datetime.now(UTC))
    await services.events.marks.add(marked, jpeg(picture(0)))
    monkeypatch.setattr(runner.engine.loader, "siglip", unavailable)
    async with watching(services, runner, sensitivity=1):
        assert (await newest(services, "start")).clip_url

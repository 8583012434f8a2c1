import asyncio
import shutil
from types import SimpleNamespace

import pytest

from actiond.core.errors import UnavailableError
from actiond.jobs.orders import ClassifyOrder, Input
from actiond.jobs.uploads import SWEEPS_BEFORE_DELETING, NoRoomError
from actiond.notify.outbox import Outbox
from actiond.schema.options import ClassifyOptions

pytestmark = pytest.mark.anyio


def order():
    return ClassifyOrder(input=Input(name="tape.mp4"), options=ClassifyOptions())


async def sweep(services):
    for _ in range(SWEEPS_BEFORE_DELETING):
        await services.uploads.sweep(set(await services.ledger.unfinished()))


async def test_only_the_latest_attempt_ends_a_job_and_it_is_told_once(services):
    ledger = services.ledger
    id = (await ledger.accept(order(), webhook_url="http://127.0.0.1/hook")).id
    stale, latest = await ledger.start(id), await ledger.start(id)
    await ledger.fail(stale, "stale")
    assert (await ledger.get(id)).status == "queued"
    await asyncio.gather(ledger.fail(latest, "latest"), ledger.fail(latest, "latest"))
    assert (await ledger.get(id)).error == "latest" and await ledger.start(id) is None
    (message,) = await Outbox(services.database, "webhook").due()
    assert message.id == id and "latest" in message.body


async def test_one_key_sent_several_times_at_once_makes_one_job(services):
    async def submit():
        async with services.uploads.create() as upload:
            upload.write(b"video")
            return (await services.ledger.accept(order(), upload, idempotency_key="tape-12")).id

    (id,) = set(await asyncio.gather(*(submit() for _ in range(4))))
    assert await services.ledger.unfinished() == [id] == await services.blobs.names("uploads")


async def test_an_upload_is_safe_however_long_its_job_takes_to_be_recorded(services):
    async with services.uploads.create() as upload:
        upload.write(b"video")
        async with services.uploads.keep(upload, "slow"):
            await sweep(services)
            assert await services.uploads.exists("slow")
    await sweep(services)  # no job was recorded after all
    assert not await services.uploads.exists("slow")


@pytest.mark.parametrize(
    ("free", "others", "size", "verdict"),
    [(0, 0, 500, "wait"), (300, 400, 500, "wait"), (300, 0, 500, "doubtful"), (0, 0, 950, "never")],
)
async def test_a_video_waits_for_room_only_if_that_could_help(services, monkeypatch, free, others, size, verdict):
    services.settings.min_free_disk = 100
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=1000, free=free))
    await services.blobs.put("uploads/others", bytes(others))
    async with services.uploads.create() as upload:
        with pytest.raises(UnavailableError) as refusal:
            upload.expect(size)
    error = refusal.value
    assert verdict == ("wait" if not isinstance(error, NoRoomError) else "never" if error.is_certain else "doubtful")

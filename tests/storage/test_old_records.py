"""Open a data folder that release 0.1 wrote. `harness/old_release.py` made it, and killed the server at the end.

It holds a done, a failed and three unfinished jobs; a camera with a password; five events, one still open, and their
pictures; their undelivered webhooks and MQTT messages; and two taught models, of which `bare` has lost its examples.
"""

import itertools
import json
import re
import shutil
import tarfile
from contextlib import suppress

import obstore
import pytest
from pydantic import SecretStr
from sqlalchemy import select
from standardwebhooks import Webhook

from actiond.live.event_list import EventFilter
from actiond.notify.outbox import Outbox
from actiond.schema.pages import Paging
from actiond.services import Services
from actiond.storage.blobs import Blobs
from actiond.storage.database import Database, Transaction
from actiond.storage.old_records import DETAIL_FOLDERS, MAIN_FOLDERS
from actiond.storage.tables.columns import metadata
from harness.cameras import RtspServer
from harness.drawing import draw
from harness.mocks import Site
from harness.old_release import ARCHIVE, SPEEDS
from harness.processes import wait_for
from harness.service import Actiond

pytestmark = pytest.mark.anyio


def unpack(folder):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    return folder


def stored(folder, pattern):
    return [json.loads(path.read_text()) for path in sorted(folder.glob(pattern))]


async def assert_holds_everything(services, old):
    """`old` is an untouched copy of the folder."""
    jobs = (await services.ledger.page(Paging())).items[::-1]
    assert [job.status for job in jobs] == ["done", "failed", "queued", "queued", "queued"]
    assert jobs[0].metadata == {"tape": 12} and "not a video" in jobs[1].error
    result, written = jobs[0].result.model_dump(mode="json", exclude_unset=True), stored(old, "outcomes/*/*.json")[0]
    assert written["result"].pop("video").items() <= result.pop("video").items() and result == written["result"]
    assert jobs[0].result.predictions[0].confidence is None
    assert all([await services.uploads.exists(job.id) for job in jobs[2:]])
    assert (await services.cameras.get("yard")).password == RtspServer.PASSWORD
    events = (await services.events.page(EventFilter())).items[::-1]
    written = [each["event"] for each in stored(old, "events/*/*.json")]
    assert [event.model_dump(mode="json", exclude_unset=True) for event in events] == written
    assert await services.events.cameras_with_open() == {"yard"}
    assert (await services.events.snapshot(events[-1].id))[:2] == b"\xff\xd8"
    bodies = {message.body for message in await Outbox(services.database, "webhook").due()}
    assert bodies == {webhook["body"] for webhook in stored(old, "outbox/webhooks/*")} and len(bodies) == 6
    assert [json.loads(message.body) for message in await services.events.mqtt_outbox.due()] == written
    assert await services.webhooks.secret() == (old / "webhook-secret").read_text()
    assert len(await services.examples.all("balls")) == 4
    assert await services.catalog.weights(await services.catalog.card("bare"))
    assert not [name for folder in MAIN_FOLDERS + DETAIL_FOLDERS for name in await services.blobs.names(folder)]


async def test_a_folder_is_taken_in_whole(services, tmp_path):
    unpack(services.settings.data_dir)
    await assert_holds_everything(services, unpack(tmp_path / "old"))


@pytest.mark.parametrize("service", ["s3"], indirect=True)
async def test_a_bucket_is_taken_in_whole(service, settings, tmp_path, monkeypatch):
    for name, value in service.s3.client_env.items():
        monkeypatch.setenv(name, value)
    settings.store_url, settings.database_url = "s3://actiond/old", SecretStr(service.postgres.new_database())
    services, old = Services(settings), unpack(tmp_path / "old")
    for path in filter(lambda path: path.is_file(), old.rglob("*")):
        await services.blobs.put(str(path.relative_to(old)), path.read_bytes())
    await assert_holds_everything(services, old)
    await services.close()


class Killed(Exception):
    pass


async def every_row(settings):
    """But for the cameras' revisions, which are random."""
    database = Database(settings, pooled=False)
    queries = [select(*(c for c in table.c if c.name != "revision")) for table in metadata.sorted_tables]
    return [sorted(await database.execute(query), key=repr) for query in queries]


async def test_a_start_that_dies_midway_is_finished_by_the_next(settings, monkeypatch):
    def dying(write, last):
        async def counted(*arguments):
            if next(writes) >= last:
                raise Killed
            return await write(*arguments)

        return counted

    unpack(settings.data_dir)
    whole = await every_row(settings)
    for last in range(1, 73, 7):
        shutil.rmtree(settings.data_dir)
        unpack(settings.data_dir)
        writes = itertools.count()
        with monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(obstore, "delete_async", dying(obstore.delete_async, last))
            patch.setattr(Transaction, "execute", dying(Transaction.execute, last))
            await Database(settings, pooled=False).open()
        assert await every_row(settings) == whole
    assert next(writes) <= last  # the last start was not killed, so every stage has been


async def test_unreadable_records_are_set_aside_and_reported(services, caplog):
    folder = unpack(services.settings.data_dir)
    damaged = [folder / "cameras/gate.json", min(folder.glob("events/*/*")), max(folder.glob("pending/*"))]
    for path in damaged:
        path.write_bytes(b'{"format": 1, "na\xff')
    assert list(await services.cameras.all()) == ["yard"]
    assert len((await services.events.page(EventFilter())).items) == 4
    assert "damaged" in (await services.ledger.get(damaged[2].stem)).error
    keys = sorted(str(path.relative_to(folder)) for path in damaged)
    assert await Blobs(services.settings).names("set-aside") == keys and all(key in caplog.text for key in keys)


def test_a_server_carries_on_where_the_release_stopped(vtn, tmp_path):
    old = unpack(tmp_path / "data")
    secret, (left_open,) = (old / "webhook-secret").read_text(), stored(old, "open/*/*")
    owed = {webhook["id"] for webhook in stored(old, "outbox/webhooks/*")}
    with Site() as site:
        site.pages = {"/jobs": b"", "/camera": b""}
        for path in old.rglob("*.json"):  # the receiver and the camera are gone, and their ports may be anyone's
            path.write_text(re.sub(r"127\.0\.0\.1:\d+", f"127.0.0.1:{site.server_port}", path.read_text()))
        with Actiond(tmp_path, allow_hosts="127.0.0.1") as server:
            jobs = server.http.get("/jobs").json()["items"]
            assert [server.finished(job["id"])["status"] for job in jobs] == ["done", "done", "done", "failed", "done"]
            wait_for(lambda: owed <= {headers["webhook-id"] for _, headers, _ in site.requests})
            headers, body = site.received("/jobs")[0]
            assert Webhook(secret).verify(body, dict(headers))["data"]["id"] == jobs[-1]["id"]
            wait_for(lambda: left_open["event"]["id"] in server.http.get("/events?phase=end").text)
            example = {"event": left_open["event"]["id"], "label": "none"}
            assert server.http.post("/models/from-event/examples", json=example).status_code == 201

            clip = draw(tmp_path / "rising.mp4", seconds=1, fps=6, speed=SPEEDS["rising"])
            again = server.upload("/jobs", clip, {"idempotency-key": "tape-12"})
            assert again.json()["id"] == jobs[-1]["id"]
            assert [server.classify(clip, model=name)["action"] for name in ("balls", "bare")] == ["rising"] * 2
            assert "bare is served as it was fitted" in (log := server.log.read_text()) and "balls is served" not in log

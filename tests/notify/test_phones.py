import asyncio
import json
import logging

import pytest
from pydantic import SecretStr
from sqlalchemy import select, update

from actiond.core.concurrency import cancel
from actiond.core.errors import InvalidError
from actiond.notify.phones import TRIES_WITH_PICTURE, Notice, Phones
from actiond.storage.database import Database
from actiond.storage.tables.outbox import outbox
from harness.mocks import Site

pytestmark = pytest.mark.anyio


async def picture(_):
    return b"\xff\xd8 a picture"


async def test_a_mistyped_url_is_refused_without_being_shown(settings, caplog):
    settings.notify_urls = SecretStr("json://127.0.0.1/a, telegramm://s3cret")
    with pytest.raises(InvalidError, match="URL 2 of") as refusal:
        await Phones(settings, Database(settings), picture).check()
    assert "s3cret" not in str(refusal.value) + caplog.text


async def test_each_target_is_tried_until_it_takes_a_notice_if_need_be_without_the_picture(settings, caplog):
    caplog.set_level(logging.INFO)
    with Site() as site:
        site.pages = {"/good-s3cret": b"", "/fussy-s3cret": [(400, {}), b""]}
        settings.notify_urls = SecretStr(" ".join(site.url.replace("http", "json") + path for path in site.pages))
        database = Database(settings)
        phones = Phones(settings, database, picture)
        async with database.transaction() as transaction:
            await phones.queue(transaction, "1", Notice(title="a", text="<b> & c", kind="info", has_picture=True))
        await database.execute(update(outbox).values(attempts=TRIES_WITH_PICTURE))
        assert "s3cret" not in str((await database.execute(select(outbox))).all())
        sending = asyncio.create_task(phones.sender.run())
        async with asyncio.timeout(60):
            while (await database.execute(select(outbox))).all():
                await asyncio.sleep(0.1)
        await cancel([sending])
        await database.close()
    sent = {path: [json.loads(body) for _, body in site.received(path)] for path in site.pages}
    assert [[len(notice["attachments"]) for notice in notices] for notices in sent.values()] == [[1], [1, 0]]
    assert sent["/good-s3cret"][0]["message"] == "<b> & c" and "s3cret" not in caplog.text

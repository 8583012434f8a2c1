"""Move the records that release 0.1 kept as files into the database. Bytes stay where they are.

Everything is copied before anything is deleted, and copying a record twice changes nothing. So a start that is killed
at any point is finished by the next. No process uses the database until this has returned.
"""

import json
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Any, TypeVar

from pydantic import ValidationError
from sqlalchemy import Table
from ulid import ULID

from actiond.core.concurrency import map_limited
from actiond.core.labels import same_key
from actiond.storage import old_formats as old
from actiond.storage.blobs import Blobs, dated
from actiond.storage.tables.cameras import cameras, events
from actiond.storage.tables.jobs import jobs
from actiond.storage.tables.models import examples, models
from actiond.storage.tables.outbox import new_message, outbox

Row = dict[str, Any]
Insert = Callable[[Table, Sequence[Row]], Awaitable[None]]
Old = TypeVar("Old", bound=old.OldRecord)

MAIN_FOLDERS = ("jobs", "events", "cameras", "cards", "examples", "outbox")
DETAIL_FOLDERS = ("outcomes", "pending", "attempts", "idempotency", "open")
"""Deleted last, so that a main record is never read again without them."""
SET_ASIDE = "set-aside"
BATCH = 500

log = logging.getLogger(__name__)


async def take_in(blobs: Blobs, insert_new: Insert) -> None:
    """`insert_new` commits rows to a table, skipping those that it has."""
    present = await blobs.subfolders()
    folders = [folder for folder in MAIN_FOLDERS + DETAIL_FOLDERS if folder in present]
    keys = {folder: await _record_keys(blobs, folder) for folder in folders}
    if count := sum(map(len, keys.values())):
        log.info("Moving %d files of records into the database", count)
        await _Copier(blobs, insert_new, [key for some in keys.values() for key in some]).copy_all()
    for folder in folders:
        await blobs.delete(*keys[folder])
        blobs.prune(folder)


async def _record_keys(blobs: Blobs, folder: str) -> list[str]:
    names = await blobs.names(folder)
    return [f"{folder}/{name}" for name in names if name.endswith(".json") or folder == "attempts"]


class _Copier:
    def __init__(self, blobs: Blobs, insert_new: Insert, keys: list[str]) -> None:
        self._blobs, self._insert_new, self._keys = blobs, insert_new, set(keys)
        self._closed: set[str | None] = set()
        self._unsent: list[Row] = []

    async def copy_all(self) -> None:
        await self._copy("cameras", cameras, self._camera)
        await self._copy("cards", models, self._model)
        await self._copy("examples", examples, self._example)
        await self._copy("outbox/webhooks", outbox, self._webhook)
        await self._copy("outbox/mqtt", outbox, self._mqtt_message)
        await self._copy("jobs", jobs, self._job)
        if self._unsent:
            await self._insert_new(outbox, self._unsent)
        await self._copy("events", events, self._event)
        await self._copy("open", events, partial(self._event, is_marker=True))

    async def _copy(self, folder: str, table: Table, convert: Callable[[str], Awaitable[Row | None]]) -> None:
        keys = sorted(key for key in self._keys if key.startswith(f"{folder}/"))
        for start in range(0, len(keys), BATCH):
            converted = await map_limited(convert, keys[start : start + BATCH], limit=16)
            if rows := [row for row in converted if row]:
                await self._insert_new(table, rows)

    async def _read(self, key: str, kind: type[Old]) -> Old | None:
        if key not in self._keys:
            return None
        try:
            return kind.model_validate_json(await self._blobs.get(key) or b"")
        except ValidationError:
            await self._set_aside(key)
            return None

    async def _set_aside(self, key: str) -> None:
        await self._blobs.put(f"{SET_ASIDE}/{key}", await self._blobs.get(key) or b"")
        log.warning("The record %s cannot be read. It was set aside as %s/%s.", key, SET_ASIDE, key)

    async def _camera(self, key: str) -> Row | None:
        if camera := await self._read(key, old.OldCamera):
            return {"name": camera.name, "settings": camera.settings.model_dump_json(), "revision": str(ULID())}
        return None

    async def _model(self, key: str) -> Row | None:
        if card := await self._read(key, old.OldCard):
            weights_key = f"weights/{card.name}/{card.weights}"
            return {"name": card.name, "card": card.model_dump_json(), "weights_key": weights_key}
        return None

    async def _example(self, key: str) -> Row | None:
        if stored := await self._read(key, old.OldExample):
            model = PurePosixPath(key).parent.name
            return {"model": model, "id": stored.example.id, "record": stored.example.model_dump_json()}
        return None

    async def _webhook(self, key: str) -> Row | None:
        if webhook := await self._read(key, old.OldWebhook):
            return new_message("webhook", webhook.url, webhook.id, webhook.body, webhook.created_at)
        return None

    async def _mqtt_message(self, key: str) -> Row | None:
        if stored := await self._read(key, old.OldEvent):
            event = stored.event
            body = event.model_dump_json(exclude_unset=True)
            return new_message("mqtt", f"actiond/{event.camera}/events", event.id, body, event.time.timestamp())
        return None

    async def _event(self, key: str, *, is_marker: bool = False) -> Row | None:
        """An event that has a marker in `open` is copied from that, once it is known whether it was closed."""
        id, _, camera = PurePosixPath(key).stem.partition(".")
        marker = f"open/{camera}/{id}.json"
        if not is_marker and await self._read(marker, old.OldEvent):
            return None
        if (stored := await self._read(key, old.OldEvent)) is None:
            return None
        event = stored.event
        if f"open/{event.camera}/{event.closes}.json" in self._keys:
            self._closed.add(event.closes)
        return {
            "id": event.id,
            "camera": event.camera,
            "phase": event.phase,
            "label_key": same_key(event.label or ""),
            "record": event.model_dump_json(exclude_unset=True),
            "has_files": event.phase == "start",
            "seen_at": event.time.timestamp() if is_marker and event.id not in self._closed else None,
        }

    async def _job(self, key: str) -> Row | None:
        id = PurePosixPath(key).stem
        try:
            created_at = ULID.from_str(id).datetime
        except ValueError:
            await self._set_aside(key)
            return None
        job = await self._read(key, old.OldJob) or old.OldJob(format=1, source="unknown")
        pending = await self._read(f"pending/{id}.json", old.OldPending)
        outcome = await self._read(dated("outcomes", f"{id}.json"), old.OldOutcome)
        row: Row = dict.fromkeys(jobs.c.keys())
        row.update(id=id, status="queued", source=job.source, metadata=json.dumps(job.metadata), attempts=0)
        if job.idempotency:
            row.update(idempotency_key=PurePosixPath(job.idempotency).stem)
        if outcome:
            result = outcome.result and json.dumps(outcome.result)
            row.update(status=outcome.status, result=result, error=outcome.error)
            row.update(finished_at=outcome.finished_at.timestamp())
        elif pending:
            row.update(work=json.dumps(pending.order), webhook_url=pending.webhook_url)
        else:
            error = f"This job's record was damaged; see {SET_ASIDE} in the data folder or bucket. Send it again."
            row.update(status="failed", error=error, finished_at=time.time())
        if outcome and pending and pending.webhook_url:  # the old process died before it had queued the webhook
            data = outcome.model_dump(mode="json", exclude={"format"})
            data.update(id=id, progress=float(outcome.status == "done"), source=job.source, metadata=job.metadata)
            data.update(created_at=created_at.isoformat())
            body = json.dumps({"type": f"job.{outcome.status}", "timestamp": data["finished_at"], "data": data})
            self._unsent.append(new_message("webhook", pending.webhook_url, id, body, time.time()))
        return row

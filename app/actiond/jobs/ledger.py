"""Accepted jobs. The store is the truth, and the queue is rebuilt from it whenever they disagree.

pending/ID.json     what to do, passwords and all; deleted when everything about the job is settled
jobs/../ID.json     that it was accepted
outcomes/../ID.json how it ended; the first one written wins
attempts/ID/N       one for each start that did not end
"""

import hashlib
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, JsonValue
from ulid import ULID

from actiond.core import metrics
from actiond.core.errors import BusyError, ConflictError, NotFoundError, UnavailableError
from actiond.core.settings import Settings
from actiond.jobs.orders import ClassifyOrder
from actiond.jobs.uploads import Upload, Uploads
from actiond.notify.webhooks import Webhooks
from actiond.schema.results import Documented, Result
from actiond.storage.broker import Broker
from actiond.storage.broker.leases import lease_key
from actiond.storage.store import Store, dated, is_id

JOBS = "queue:jobs"
ACCEPTING_S = 600
"""A pending order with no record after this long was never accepted: its API died halfway."""

Status = Literal["queued", "running", "done", "failed", "cancelled"]


class Job(Documented):
    id: str
    status: Status
    progress: float
    result: Result | None = None
    error: str | None = None
    source: str
    metadata: JsonValue = None
    created_at: datetime
    finished_at: datetime | None = None


class Pending(BaseModel):
    format: Literal[1] = 1
    order: ClassifyOrder
    webhook_url: str | None = None


class Accepted(BaseModel):
    format: Literal[1] = 1
    source: str
    metadata: JsonValue = None
    idempotency: str | None = None


class Outcome(BaseModel):
    format: Literal[1] = 1
    status: Literal["done", "failed", "cancelled"]
    result: Result | None = None
    error: str | None = None
    finished_at: datetime


class Claim(BaseModel):
    """An `Idempotency-Key`, and the request that first used it."""

    format: Literal[1] = 1
    id: str
    fingerprint: str


class Ledger:
    def __init__(self, settings: Settings, store: Store, broker: Broker, uploads: Uploads, webhooks: Webhooks) -> None:
        self._settings, self._store, self._broker = settings, store, broker
        self._uploads, self._webhooks = uploads, webhooks

    async def check_room(self) -> None:
        with suppress(UnavailableError):  # the store can accept a job while Redis is away
            if await self._broker.depth(JOBS) >= self._settings.max_jobs:
                raise BusyError(f"{self._settings.max_jobs} jobs are queued already. Try again when some have ended.")

    async def accept(self, pending: Pending, upload: Upload | None, metadata: JsonValue, key: str | None) -> Job:
        id, record = str(ULID()), Accepted(source=pending.order.input.name, metadata=metadata)
        if key:
            record.idempotency = f"idempotency/{_digest(key)}.json"
            id = await self._claim(
                record.idempotency,
                Claim(id=id, fingerprint=_digest(f"{pending.model_dump_json()}{record.model_dump_json()}")),
            )
            if job := await self.find(id):
                return job
        pending.order.input.upload = id if upload else None
        await self._store.put(f"pending/{id}.json", pending)
        if upload:
            await self._uploads.keep(upload, id)
        await self._store.put(dated("jobs", f"{id}.json"), record)
        with suppress(UnavailableError):
            await self._broker.enqueue(JOBS, id)
        return _job(id, record, None, None)

    async def find(self, id: str) -> Job | None:
        record = await self._store.read(dated("jobs", f"{id}.json"), Accepted) if is_id(id) else None
        if record is None:
            return None
        progress = None
        with suppress(UnavailableError):  # asked first: a job that ends in between must not look queued again
            lease, share = await self._broker.get_many([lease_key(id), f"progress:{id}"])
            progress = None if lease is None else float(share or 0)
        return _job(id, record, await self._outcome(id), progress)

    async def get(self, id: str) -> Job:
        if job := await self.find(id):
            return job
        days = self._settings.job_retention_days
        raise NotFoundError(f"There is no such job. Finished jobs are kept for {days:g} days; see GET /jobs.")

    async def newest_first(self, before: str | None) -> AsyncIterator[Job]:
        async for name in self._store.newest_first("jobs", before=before or "~"):
            if job := await self.find(name.removesuffix(".json")):
                yield job

    async def cancel_or_remove(self, id: str) -> Job:
        job = await self.get(id)
        if job.finished_at:
            await self._remove(id)
            return job
        await self.finish(id, "cancelled")
        with suppress(UnavailableError):
            await self._broker.withdraw(JOBS, id)
        return await self.get(id)

    async def pending(self, id: str) -> Pending | None:
        """What is left to run, if the job was accepted and has not ended."""
        if await self._outcome(id):
            await self._settle(id)
        elif await self._store.exists(dated("jobs", f"{id}.json")):
            return await self._store.read(f"pending/{id}.json", Pending)
        elif time.time() - ULID.from_str(id).timestamp > ACCEPTING_S:
            await self._store.delete(f"pending/{id}.json")
        return None

    async def unfinished(self) -> list[str]:
        return [name.removesuffix(".json") for name in await self._store.names("pending")]

    async def start_attempt(self, id: str) -> int:
        number = len(await self._store.names(f"attempts/{id}")) + 1
        await self._store.put(f"attempts/{id}/{number}", b"")
        return number

    async def forgive_attempt(self, id: str, number: int) -> None:
        await self._store.delete(f"attempts/{id}/{number}")

    async def report(self, id: str, progress: float) -> bool:
        """Publish a running job's progress, and say whether it should go on."""
        await self._broker.set(f"progress:{id}", b"%.4f" % progress, 60)
        return await self._store.exists(f"pending/{id}.json")

    async def finish(
        self,
        id: str,
        status: Literal["done", "failed", "cancelled"],
        result: Result | None = None,
        error: str | None = None,
    ) -> None:
        outcome = Outcome(status=status, result=result, error=error, finished_at=datetime.now(UTC))
        if await self._store.create(dated("outcomes", f"{id}.json"), outcome):
            metrics.JOBS.labels(status).inc()
        await self._settle(id)

    async def reconcile(self) -> None:
        """Queue every unfinished job that no worker holds."""
        ids = await self.unfinished()
        leases = await self._broker.get_many([lease_key(id) for id in ids])
        await self._broker.enqueue(JOBS, *(id for id, lease in zip(ids, leases, strict=True) if lease is None))

    async def expire(self) -> None:
        cutoff = time.time() - self._settings.job_retention_days * 86400
        async for name in self._store.newest_first("outcomes", before=str(ULID.from_timestamp(cutoff))):
            id = name.removesuffix(".json")
            if (outcome := await self._outcome(id)) and outcome.finished_at.timestamp() < cutoff:
                await self._remove(id)

    async def _claim(self, key: str, claim: Claim) -> str:
        await self._store.create(key, claim)
        first = await self._store.read(key, Claim) or claim
        if first.fingerprint != claim.fingerprint:
            raise ConflictError("This Idempotency-Key was used for a different request. Use a new key for each job.")
        return first.id

    async def _outcome(self, id: str) -> Outcome | None:
        return await self._store.read(dated("outcomes", f"{id}.json"), Outcome)

    async def _settle(self, id: str) -> None:
        """Everything that follows an outcome. Safe to repeat, since a process may die at any line."""
        await self._uploads.discard(id)
        if pending := await self._store.read(f"pending/{id}.json", Pending):
            if pending.webhook_url and (job := await self.find(id)):
                await self._webhooks.send(id, pending.webhook_url, f"job.{job.status}", job)
            await self._store.clear(f"attempts/{id}")
            await self._store.delete(f"pending/{id}.json")

    async def _remove(self, id: str) -> None:
        await self._settle(id)
        record = await self._store.read(dated("jobs", f"{id}.json"), Accepted)
        keys = [record.idempotency] if record and record.idempotency else []
        await self._store.delete(*keys, dated("jobs", f"{id}.json"), dated("outcomes", f"{id}.json"))


def _job(id: str, record: Accepted, outcome: Outcome | None, progress: float | None) -> Job:
    job = Job(
        id=id,
        status="queued" if progress is None else "running",
        progress=progress or 0,
        source=record.source,
        metadata=record.metadata,
        created_at=ULID.from_str(id).datetime,
    )
    if outcome is None:
        return job
    ended = {name: value for name, value in outcome if name != "format"}
    return job.model_copy(update={**ended, "progress": float(outcome.status == "done")})


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()

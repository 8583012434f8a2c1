"""Accepted jobs. The database is the truth, and the queue is rebuilt from it whenever they disagree."""

import asyncio
import hashlib
import json
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import JsonValue, TypeAdapter, ValidationError
from sqlalchemy import Row, delete, func, select, update
from ulid import ULID

from actiond.core import metrics
from actiond.core.errors import BusyError, ConflictError, NotFoundError, UnavailableError
from actiond.core.settings import Settings
from actiond.jobs.orders import JobOrder, JobResult
from actiond.jobs.uploads import Upload, Uploads
from actiond.notify.webhooks import Webhooks
from actiond.schema.pages import Page, Paging
from actiond.schema.results import Documented
from actiond.storage.broker import Broker
from actiond.storage.broker.leases import lease_key
from actiond.storage.database import Database
from actiond.storage.tables.jobs import jobs

JOBS = "queue:jobs"
BROKER_WAIT_S = 2
EXPIRY_BATCH = 1000

Ending = Literal["done", "failed", "cancelled"]

_ORDER: TypeAdapter[JobOrder] = TypeAdapter(JobOrder)
_RESULT: TypeAdapter[JobResult] = TypeAdapter(JobResult)
_UNFINISHED = jobs.c.finished_at.is_(None)
_SHOWN = select(*jobs.c["id", "status", "source", "metadata", "result", "error", "finished_at"])


class Job(Documented):
    id: str
    status: Literal["queued", "running", "done", "failed", "cancelled"]
    progress: float
    result: JobResult | None = None
    error: str | None = None
    source: str
    metadata: JsonValue = None
    created_at: datetime
    finished_at: datetime | None = None


@dataclass(frozen=True)
class Attempt:
    """One start of a job on a worker."""

    job_id: str
    holder: str
    """Only the latest attempt can end the job."""
    number: int
    order: JobOrder


class Ledger:
    def __init__(
        self, settings: Settings, database: Database, broker: Broker, uploads: Uploads, webhooks: Webhooks
    ) -> None:
        self._settings, self._database, self._broker = settings, database, broker
        self._uploads, self._webhooks = uploads, webhooks

    async def check_room(self) -> None:
        waiting = await self._database.execute(select(func.count()).where(_UNFINISHED, jobs.c.attempts == 0))
        if waiting.scalar_one() >= self._settings.max_jobs:
            raise BusyError(f"{self._settings.max_jobs} jobs are queued already. Try again when some have ended.")

    async def accept(
        self,
        order: JobOrder,
        upload: Upload | None = None,
        *,
        webhook_url: str | None = None,
        metadata: JsonValue = None,
        idempotency_key: str | None = None,
    ) -> Job:
        """The job exists only once its upload is safe, however long that takes."""
        id = str(ULID())
        row = {"id": id, "source": order.input.name, "metadata": json.dumps(metadata), "webhook_url": webhook_url}
        if idempotency_key:
            request = [order.model_dump_json(exclude_defaults=True), webhook_url, metadata]
            row.update(idempotency_key=_digest(idempotency_key), fingerprint=_digest(json.dumps(request)))
            if earlier := await self._repeated(row):
                return earlier
        order.input.upload = id if upload else None
        async with self._uploads.keep(upload, id) if upload else nullcontext(), self._database.transaction() as writing:
            insert = writing.insert(jobs).values(**row, status="queued", work=order.model_dump_json())
            is_first = (await writing.execute(insert.on_conflict_do_nothing())).rowcount
        if not is_first:  # the same key arrived twice at once
            await self._uploads.discard(id)
            return await self._repeated(row) or await self.get(id)
        async with _if_broker_answers():
            await self._broker.enqueue(JOBS, id)
        created_at = ULID.from_str(id).datetime
        return Job(
            id=id, status="queued", progress=0, source=order.input.name, metadata=metadata, created_at=created_at
        )

    async def get(self, id: str) -> Job:
        progress = await self._progress([id])  # asked first: a job that ends in between must not look queued again
        if row := (await self._database.execute(_SHOWN.where(jobs.c.id == id))).first():
            return _job(row, progress.get(id))
        days = self._settings.job_retention_days
        raise NotFoundError(f"There is no such job. Finished jobs are kept for {days:g} days; see GET /jobs.")

    async def page(self, paging: Paging) -> Page[Job]:
        """Newest first."""
        query = _SHOWN.where(jobs.c.id < paging.cursor) if paging.cursor else _SHOWN
        rows = (await self._database.execute(query.order_by(jobs.c.id.desc()).limit(paging.limit + 1))).all()
        progress = await self._progress([row.id for row in rows if row.finished_at is None])
        items = [_job(row, progress.get(row.id)) for row in rows[: paging.limit]]
        return Page(items=items, next=items[-1].id if len(rows) > paging.limit else None)

    async def cancel_or_remove(self, id: str) -> Job:
        job = await self.get(id)
        if job.finished_at:
            await self._database.execute(delete(jobs).where(jobs.c.id == id))
            return job
        await self._end(id, "cancelled")
        async with _if_broker_answers():
            await self._broker.withdraw(JOBS, id)
        return await self.get(id)

    async def start(self, id: str) -> Attempt | None:
        """Begin an attempt, unless the job has ended."""
        holder = str(ULID())
        start = update(jobs).where(jobs.c.id == id, _UNFINISHED).values(holder=holder, attempts=jobs.c.attempts + 1)
        row = (await self._database.execute(start.returning(jobs.c.attempts, jobs.c.work))).first()
        if row is None:
            return None
        try:
            return Attempt(id, holder, row.attempts, _ORDER.validate_json(row.work))
        except ValidationError:
            await self._end(id, "failed", error="This job's stored options cannot be read. Send it again.")
            return None

    async def forgive(self, attempt: Attempt) -> None:
        """Do not count an attempt that stopped through no fault of the job's."""
        counted = update(jobs).where(jobs.c.id == attempt.job_id, jobs.c.attempts > 0)
        await self._database.execute(counted.values(attempts=jobs.c.attempts - 1))

    async def succeed(self, attempt: Attempt, result: JobResult) -> None:
        await self._end(attempt.job_id, "done", holder=attempt.holder, result=result.model_dump_json())

    async def fail(self, attempt: Attempt, error: str) -> None:
        await self._end(attempt.job_id, "failed", holder=attempt.holder, error=error)

    async def report(self, id: str, progress: float) -> bool:
        """Publish a running job's progress, and say whether it should go on."""
        await self._broker.set(f"progress:{id}", b"%.4f" % progress, 60)
        found = await self._database.execute(select(jobs.c.id).where(jobs.c.id == id, _UNFINISHED))
        return found.first() is not None

    async def unfinished(self) -> list[str]:
        """Oldest first. They are sorted here, or the database might walk through every job in order."""
        return sorted((await self._database.execute(select(jobs.c.id).where(_UNFINISHED))).scalars())

    async def reconcile(self) -> None:
        """Queue every unfinished job that no worker holds."""
        ids = await self.unfinished()
        leases = await self._broker.get_many([lease_key(id) for id in ids])
        await self._broker.enqueue(JOBS, *(id for id, lease in zip(ids, leases, strict=True) if lease is None))

    async def expire(self) -> None:
        cutoff = time.time() - self._settings.job_retention_days * 86400
        old = select(jobs.c.id).where(jobs.c.finished_at < cutoff).order_by(jobs.c.finished_at).limit(EXPIRY_BATCH)
        while (await self._database.execute(delete(jobs).where(jobs.c.id.in_(old)))).rowcount:
            await asyncio.sleep(0.05)  # let other writers in

    async def _end(
        self, id: str, status: Ending, *, holder: str | None = None, result: str | None = None, error: str | None = None
    ) -> None:
        """The first ending wins. With a `holder`, it counts only if that is the job's latest attempt."""
        conditions = [jobs.c.id == id, _UNFINISHED, *([jobs.c.holder == holder] if holder else [])]
        async with self._database.transaction() as transaction:
            found = await transaction.execute(select(jobs.c.webhook_url).where(*conditions).with_for_update())
            if (unfinished := found.first()) is None:
                return
            ended = update(jobs).values(status=status, result=result, error=error, finished_at=time.time())
            await transaction.execute(ended.values(work=None, webhook_url=None).where(jobs.c.id == id))
            if unfinished.webhook_url:
                job = _job((await transaction.execute(_SHOWN.where(jobs.c.id == id))).one(), None)
                await self._webhooks.queue(transaction, id, unfinished.webhook_url, f"job.{status}", job)
        metrics.JOBS.labels(status).inc()
        with suppress(UnavailableError):  # if not now, then by the next sweep
            await self._uploads.discard(id)

    async def _repeated(self, new: dict[str, Any]) -> Job | None:
        """The job that was accepted under the same `Idempotency-Key`."""
        query = select(jobs.c.id, jobs.c.fingerprint).where(jobs.c.idempotency_key == new["idempotency_key"])
        if (first := (await self._database.execute(query)).first()) is None:
            return None
        if first.fingerprint not in (None, new["fingerprint"]):  # jobs from release 0.1 have none
            raise ConflictError("This Idempotency-Key was used for a different request. Use a new key for each job.")
        return await self.get(first.id)

    async def _progress(self, ids: Sequence[str]) -> dict[str, float]:
        """Of those among `ids` that a worker holds."""
        async with _if_broker_answers():
            values = await self._broker.get_many([key for id in ids for key in (lease_key(id), f"progress:{id}")])
            states = zip(ids, values[::2], values[1::2], strict=True)
            return {id: float(share or 0) for id, lease, share in states if lease is not None}
        return {}


@asynccontextmanager
async def _if_broker_answers() -> AsyncIterator[None]:
    """Jobs can be accepted, read and cancelled while Redis is away."""
    with suppress(UnavailableError, TimeoutError):
        async with asyncio.timeout(BROKER_WAIT_S):
            yield


def _job(row: Row[Any], progress: float | None) -> Job:
    job = Job(
        id=row.id,
        status=row.status,
        progress=float(row.status == "done"),
        error=row.error,
        source=row.source,
        metadata=json.loads(row.metadata),
        created_at=ULID.from_str(row.id).datetime,
    )
    if row.finished_at is not None:
        job.finished_at = datetime.fromtimestamp(row.finished_at, UTC)
    elif progress is not None:
        job.status, job.progress = "running", progress
    try:
        job.result = _RESULT.validate_json(row.result) if row.result else None
    except ValidationError:
        job.status, job.error = "failed", "This job's stored result cannot be read. Send it again."
    return job


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()

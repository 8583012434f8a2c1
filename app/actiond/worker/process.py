"""A worker: takes requests, jobs, streams and cameras from the broker, and runs them on this machine's engine."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from pydantic import BaseModel
from ulid import ULID

from actiond.core import metrics
from actiond.core.concurrency import cancel, every, surviving
from actiond.core.errors import ActiondError, CrashError, UnavailableError
from actiond.core.logs import request_id
from actiond.jobs.dispatch import MAX_TRIES, READY, REQUESTS, STREAMS, WORKERS, Assignment, take
from actiond.jobs.ledger import JOBS
from actiond.jobs.orders import ClassifyOrder, ExampleOrder, QueuedRequest
from actiond.recognition.engine import Engine
from actiond.recognition.pool import Priority
from actiond.schema.options import Options
from actiond.services import Services
from actiond.storage.broker.leases import LEASE_S, exclusively
from actiond.worker.fleet import Fleet
from actiond.worker.mqtt import Bridge
from actiond.worker.runner import Runner
from actiond.worker.streams import serve_stream

MAX_ATTEMPTS = 5
"""Starts of one job. A job that kills its decoder is tried `MAX_TRIES` times; the rest allow for restarts."""

log = logging.getLogger(__name__)


@asynccontextmanager
async def working(services: Services) -> AsyncIterator[None]:
    """Work for as long as the block runs; then finish what can be finished in `drain_s`, and hand back the rest."""
    async with Engine.start(services.settings, services.catalog) as engine:
        worker = Worker(services, Runner(services, engine))
        duties = [asyncio.create_task(duty) for duty in worker.duties()]
        try:
            yield
        finally:
            await cancel(duties)
            if worker.running:
                log.info("Finishing %d running requests and jobs", len(worker.running))
                await asyncio.wait(worker.running, timeout=services.settings.drain_s)
            await cancel(worker.running | worker.streams)


class Worker:
    def __init__(self, services: Services, runner: Runner) -> None:
        self._services, self._broker, self._runner = services, services.broker, runner
        self._cores = runner.engine.pool.count
        self._name = f"{ULID()}/{self._cores}"
        self.running: set[asyncio.Task[None]] = set()
        self.streams: set[asyncio.Task[None]] = set()

    def duties(self) -> list[Coroutine[Any, Any, None]]:
        services, broker = self._services, self._broker
        stream = partial(serve_stream, services, self._runner)
        duties = [
            every(1, lambda: broker.announce(WORKERS, self._name, LEASE_S)),
            every(5, self._get_ready),
            # More requests than cores, so that some decode while others are encoded.
            self._consume(REQUESTS, 2 * self._cores + 1, self.running, lambda id: take(broker, id, self._answer)),
            self._consume(JOBS, self._cores + 1, self.running, self._take_job),
            self._consume(STREAMS, services.settings.max_streams, self.streams, lambda id: take(broker, id, stream)),
            Fleet(services, self._runner, self._name).run(),
            self._lead("reconciler", 3, services.ledger.reconcile),
            self._lead("webhook-sender", 1, services.webhooks.deliver),
            self._lead("janitor", 600, self._expire),
        ]
        return [*duties, self._lead("mqtt", 2, Bridge(services).run)] if services.settings.mqtt_url else duties

    async def _get_ready(self) -> None:
        await self._runner.engine.decoders.warm()
        await self._runner.engine.prepare(Options(), Priority.JOB)
        log.info("Ready, with %d workers", self._cores)
        await every(1, lambda: self._broker.announce(READY, self._name, LEASE_S))

    async def _lead(self, role: str, interval_s: float, chore: Callable[[], Awaitable[None]]) -> None:
        """Do a chore that one worker does for all."""
        await every(1, lambda: exclusively(self._broker, role, lambda: every(interval_s, chore)))

    async def _expire(self) -> None:
        await self._services.ledger.expire()
        await self._services.events.expire()

    async def _consume(
        self, queue: str, slots: int, tasks: set[asyncio.Task[None]], handle: Callable[[str], Awaitable[None]]
    ) -> None:
        free = asyncio.Semaphore(slots)

        async def run(id: str) -> None:
            try:
                with surviving():
                    await handle(id)
            finally:
                free.release()

        async def drain() -> None:
            while True:
                async with free:  # wait for a slot before taking anything off the queue
                    id = await self._broker.dequeue(queue, 2)
                if id:
                    await free.acquire()
                    task = asyncio.create_task(run(id))
                    tasks.add(task)
                    task.add_done_callback(tasks.discard)

        await every(0.5, drain)

    async def _answer(self, assignment: Assignment) -> None:
        request = QueuedRequest.model_validate_json(assignment.payload)
        order, waited_s = request.order, max(time.time() - request.queued_at, 0)
        request_id.set(request.request_id)
        metrics.QUEUE_WAIT.labels("requests").observe(waited_s)
        answer: BaseModel
        if isinstance(order, ClassifyOrder):
            try:
                answer = await self._runner.classify(order, Priority.REQUEST)
            except ActiondError:
                if order.input.upload and not await self._services.uploads.exists(order.input.upload):
                    return  # its sender hung up; anyone sharing the request will offer their own copy
                raise
            answer.timing_ms.queue = round(waited_s * 1000)
        elif isinstance(order, ExampleOrder):
            answer = await self._runner.add_example(order)
        else:
            answer = await self._runner.teacher.fit(order.model)
        await assignment.reply(answer.model_dump_json().encode())

    async def _take_job(self, id: str) -> None:
        request_id.set(id)
        progress = [0.0]
        ledger = self._services.ledger
        await exclusively(
            self._broker, id, lambda: self._run_job(id, progress), wanted=lambda: ledger.report(id, progress[0])
        )

    async def _run_job(self, id: str, progress: list[float]) -> None:
        ledger = self._services.ledger
        if (pending := await ledger.pending(id)) is None:
            return None
        waited_s = max(time.time() - ULID.from_str(id).timestamp, 0)
        metrics.QUEUE_WAIT.labels("jobs").observe(waited_s)
        while (attempt := await ledger.start_attempt(id)) <= MAX_ATTEMPTS:
            try:
                result = await self._runner.classify(pending.order, Priority.JOB, partial(progress.__setitem__, 0))
            except (asyncio.CancelledError, UnavailableError):  # not the job's fault: it will be queued again
                await ledger.forgive_attempt(id, attempt)
                raise
            except ActiondError as error:
                if not isinstance(error, CrashError) or attempt >= MAX_TRIES:
                    return await ledger.finish(id, "failed", error=str(error))
            except Exception:
                await ledger.finish(id, "failed", error="The worker failed; its log has the details.")
                raise
            else:
                result.id, result.timing_ms.queue = id, round(waited_s * 1000)
                return await ledger.finish(id, "done", result)
        error_text = f"A worker died each of the {MAX_ATTEMPTS} times that this job ran. Give workers more memory."
        return await ledger.finish(id, "failed", error=error_text)

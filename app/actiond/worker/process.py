"""A worker: takes requests, jobs, streams and cameras from the broker, and runs them on this machine's engine."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from typing import Any

from ulid import ULID

from actiond.core.concurrency import cancel, every, surviving
from actiond.jobs.dispatch import READY, REQUESTS, STREAMS, WORKERS, take
from actiond.jobs.ledger import JOBS
from actiond.recognition.engine import Engine
from actiond.recognition.pool import Priority
from actiond.schema.options import Options
from actiond.services import Services
from actiond.storage.broker.leases import LEASE_S, exclusively
from actiond.worker import capacity
from actiond.worker.fleet import Fleet
from actiond.worker.jobs import RunningJob
from actiond.worker.mqtt import Bridge
from actiond.worker.requests import Requests
from actiond.worker.runner import Runner
from actiond.worker.streams import serve_stream

Handler = Callable[[str, Callable[[], None]], Awaitable[None]]
"""Takes an id from a queue, and a function that frees its slot early."""

log = logging.getLogger(__name__)


@asynccontextmanager
async def working(services: Services) -> AsyncIterator[None]:
    """Work for as long as the block runs; then finish what can be finished in `drain_s`, and hand back the rest."""
    async with Engine.start(services.settings, services.catalog) as engine:
        runner = Runner(services.settings, engine, services.broker, services.uploads, services)
        worker = Worker(services, runner)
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
        self._request_slots = 2 * self._cores + 1  # more than cores, so that some decode while others are encoded
        self._requests = Requests(services, runner, long_slots=self._request_slots)
        self.running: set[asyncio.Task[None]] = set()
        self.streams: set[asyncio.Task[None]] = set()

    def duties(self) -> list[Coroutine[Any, Any, None]]:
        services = self._services
        duties = [
            every(1, lambda: self._broker.announce(WORKERS, self._name, LEASE_S)),
            every(5, self._get_ready),
            self._consume(REQUESTS, self._request_slots, self.running, self._take_request),
            self._consume(JOBS, self._cores + 1, self.running, self._take_job),
            self._consume(STREAMS, services.settings.max_streams, self.streams, self._take_stream),
            Fleet(services, self._runner, self._name).run(),
            self._lead("reconciler", 3, services.ledger.reconcile),
            self._lead("webhook-sender", 1, services.webhooks.sender.run),
            self._lead("janitor", 600, self._expire),
            self._lead("event-indexer", 3, self._runner.library.index_events),
            self._lead("library-upkeep", 5, self._runner.library.keep_up),
        ]
        if services.settings.notify_urls:
            duties.append(self._lead("notifier", 1, services.events.phones.sender.run))
        if services.settings.mqtt_url:
            duties.append(self._lead("mqtt", 2, Bridge(services).run))
        return duties

    async def _get_ready(self) -> None:
        await self._runner.engine.decoders.warm()
        model, _ = await self._runner.engine.prepare(Options(), Priority.JOB)
        room = await self._runner.engine.pool.run(Priority.JOB, capacity.measure, model, self._cores)
        log.info("Ready, with %d workers. %s.", self._cores, room)
        await every(1, lambda: self._broker.announce(READY, self._name, LEASE_S))

    async def _lead(self, role: str, interval_s: float, chore: Callable[[], Awaitable[None]]) -> None:
        """Do a chore that one worker does for all."""
        await every(1, lambda: exclusively(self._broker, role, lambda: every(interval_s, chore)))

    async def _expire(self) -> None:
        await self._services.ledger.expire()
        await self._services.events.expire()
        await self._services.videos.remove_stray_files()

    async def _consume(self, queue: str, slots: int, tasks: set[asyncio.Task[None]], handle: Handler) -> None:
        free = asyncio.Semaphore(slots)

        async def run(id: str) -> None:
            with ExitStack() as slot, surviving():
                slot.callback(free.release)
                await handle(id, slot.close)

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

    async def _take_request(self, id: str, free_slot: Callable[[], None]) -> None:
        await take(self._broker, id, partial(self._requests.answer, free_slot=free_slot))

    async def _take_job(self, id: str, _: Callable[[], None]) -> None:
        await RunningJob(self._services, self._runner, id).run()

    async def _take_stream(self, id: str, _: Callable[[], None]) -> None:
        await take(self._broker, id, partial(serve_stream, self._services, self._runner))

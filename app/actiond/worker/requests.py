"""Answer the requests that callers are waiting for, without letting long ones hold up short ones."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from pydantic import BaseModel

from actiond.core import metrics
from actiond.core.concurrency import cancel
from actiond.core.errors import ActiondError, BusyError
from actiond.core.logs import request_id
from actiond.jobs.dispatch import Assignment
from actiond.jobs.orders import ClassifyOrder, ExampleOrder, FitOrder, QueuedRequest, SearchOrder
from actiond.recognition.pool import Priority
from actiond.services import Services
from actiond.worker.runner import Runner

SHORT_S = 0.3
"""After this, a request that is fetching a URL, fitting, or part of the way through a video counts as long."""
LONG_S = 5
"""After this, any request does."""


class Requests:
    """Every request starts in one of the worker's slots. One that proves long moves to a slot of a second set."""

    def __init__(self, services: Services, runner: Runner, long_slots: int) -> None:
        self._services, self._runner = services, runner
        self._long_slots = asyncio.Semaphore(long_slots)
        self._waiting = 0

    async def answer(self, assignment: Assignment, free_slot: Callable[[], None]) -> None:
        request = QueuedRequest.model_validate_json(assignment.payload)
        request_id.set(request.request_id)
        metrics.QUEUE_WAIT.labels("requests").observe(_waited_s(request))
        seems_long = asyncio.Event()
        if isinstance(request.order, FitOrder) or (request.order.input and request.order.input.link):
            seems_long.set()
        work = asyncio.create_task(self._carry_out(request, seems_long))
        try:
            if await _proves_long(work, seems_long):
                free_slot()
                answer = await self._finish_long(request, work)
            else:
                answer = await work
        finally:
            await cancel([work])
        if answer is not None:
            await assignment.reply(answer.model_dump_json().encode())

    async def _finish_long(self, request: QueuedRequest, work: "asyncio.Task[BaseModel | None]") -> BaseModel | None:
        if not self._long_slots.locked():
            async with self._long_slots:
                return await work
        await cancel([work])  # it has barely begun, and must not hold a decoder while it waits
        if self._waiting >= self._services.settings.max_requests:
            raise BusyError(f"{self._waiting} long requests are waiting already. Try again shortly, or use /jobs.")
        self._waiting += 1
        try:
            await self._long_slots.acquire()
        finally:
            self._waiting -= 1
        try:
            return await self._carry_out(request, asyncio.Event())
        finally:
            self._long_slots.release()

    async def _carry_out(self, request: QueuedRequest, seems_long: asyncio.Event) -> BaseModel | None:
        order, waited_s = request.order, _waited_s(request)
        if isinstance(order, FitOrder):
            return await self._runner.teacher.fit(order.model)
        if isinstance(order, SearchOrder):
            return await self._runner.search(order)
        if isinstance(order, ExampleOrder):
            return await self._runner.add_example(order)
        return await self._classify(order, waited_s, seems_long)

    async def _classify(self, order: ClassifyOrder, waited_s: float, seems_long: asyncio.Event) -> BaseModel | None:
        def on_progress(share: float) -> None:
            if share < 0.5:
                seems_long.set()

        try:
            result = await self._runner.classify(order, Priority.REQUEST, on_progress)
        except ActiondError:
            if order.input.upload and not await self._services.uploads.exists(order.input.upload):
                return None  # its sender hung up; anyone sharing the request will offer their own copy
            raise
        result.timing_ms.queue = round(waited_s * 1000)
        return result


async def _proves_long(work: "asyncio.Task[BaseModel | None]", seems_long: asyncio.Event) -> bool:
    """Wait until `work` is done or counts as long."""
    work.add_done_callback(lambda _: seems_long.set())
    await asyncio.wait([work], timeout=SHORT_S)
    with suppress(TimeoutError):
        async with asyncio.timeout(LONG_S - SHORT_S):
            await seems_long.wait()
    return not work.done()


def _waited_s(request: QueuedRequest) -> float:
    return max(time.time() - request.queued_at, 0)

"""Hand an order to a worker for as long as someone is waiting for it.

The caller listens on the order's channel and queues the order again whenever no worker holds its lease. A worker
drops an order as soon as nobody listens. So a death on either side, or of Redis, needs no cleaning up.
"""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from actiond.core.concurrency import cancel
from actiond.core.errors import ActiondError, BusyError, UnavailableError, from_status
from actiond.storage.broker import Broker, Inbox
from actiond.storage.broker.leases import exclusively, lease_key

REQUESTS, STREAMS = "queue:requests", "queue:streams"
WORKERS, READY = "workers", "workers:ready"
"""The groups that running workers, and those with the default model loaded, announce themselves in."""
MAX_TRIES = 3
PATIENCE_S = 10
"""How long an order waits while there is no worker at all, or no Redis."""

_TAKEN, _MESSAGE, _ERROR = b"t", b"m", b"e"


class Replies:
    """What the worker says about one order."""

    def __init__(self, inbox: Inbox, tries: int) -> None:
        self._inbox, self._tries_left = inbox, tries

    async def next(self) -> bytes:
        while True:
            packet = await self._inbox.get()
            if packet[:1] == _MESSAGE:
                return packet[1:]
            if packet[:1] == _ERROR:
                raise from_status(*json.loads(packet[1:]))
            self._tries_left -= 1
            if self._tries_left < 0:
                raise UnavailableError("The worker was lost while doing this. Try again.")


@asynccontextmanager
async def offer(
    broker: Broker, queue: str, id: str, order: BaseModel, *, most_waiting: int, tries: int = MAX_TRIES
) -> AsyncIterator[Replies]:
    """Callers that use the same `id` share one worker's replies."""
    payload = order.model_dump_json().encode()

    async def post() -> None:
        if await broker.get(lease_key(id)) is None:
            await broker.set(f"order:{id}", payload, 30)
            await broker.enqueue(queue, id)

    async def keep_posted() -> None:
        alone_s = 0
        while alone_s < PATIENCE_S:
            await asyncio.sleep(1)
            alone_s += 1
            with suppress(UnavailableError):
                await post()
                alone_s *= not await broker.members(WORKERS)
        inbox.deliver(_failure(UnavailableError("No worker is running. Start one with `actiond worker`.")))

    if await broker.depth(queue) >= most_waiting:
        raise BusyError(f"{most_waiting} requests are waiting already. Try again shortly, or use /jobs.")
    async with broker.subscribe(id) as inbox:
        await post()
        posting = asyncio.create_task(keep_posted())
        try:
            yield Replies(inbox, tries)
        finally:
            await cancel([posting])


@dataclass(frozen=True)
class Assignment:
    """An order, as the worker that holds it sees it."""

    broker: Broker
    id: str
    payload: bytes

    async def reply(self, message: bytes) -> None:
        await self.broker.publish(self.id, _MESSAGE + message)


async def take(broker: Broker, id: str, handle: Callable[[Assignment], Coroutine[Any, Any, None]]) -> None:
    async def wanted() -> bool:
        return await broker.listeners(id) > 0

    async def work() -> None:
        payload = await broker.get(f"order:{id}")
        await broker.delete(f"order:{id}")  # it may hold a password
        if payload and await wanted():
            await broker.publish(id, _TAKEN)
            try:
                await handle(Assignment(broker, id, payload))
            except ActiondError as error:
                await broker.publish(id, _failure(error))
            except Exception:
                await broker.publish(id, _failure(ActiondError("The worker failed; its log has the details.")))
                raise

    await exclusively(broker, id, work, wanted=wanted)


def _failure(error: ActiondError) -> bytes:
    return _ERROR + json.dumps([error.status, str(error)]).encode()

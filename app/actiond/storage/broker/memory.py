"""The broker of the embedded default, where the API and the workers share a process."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from weakref import WeakValueDictionary

from cachetools import TLRUCache

from actiond.storage.broker.base import Broker, Inbox

CACHE_BYTES = 64 << 20

_Expiring = tuple[bytes, float]


class MemoryBroker(Broker):
    def __init__(self) -> None:
        self._values: TLRUCache[str, _Expiring] = TLRUCache(
            CACHE_BYTES, lambda _, item, now: now + item[1], getsizeof=lambda item: len(item[0]) + 400
        )
        self._groups: dict[str, dict[str, float]] = {}
        self._queues: dict[str, dict[str, None]] = {}
        self._pipes: dict[str, deque[bytes]] = {}
        self._inboxes: dict[str, list[Inbox]] = {}
        self._arrivals: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()

    async def get_many(self, keys: Sequence[str]) -> list[bytes | None]:
        return [item[0] if (item := self._values.get(key)) else None for key in keys]

    async def set(self, key: str, value: bytes, ttl_s: float) -> None:
        self._values[key] = value, ttl_s

    async def delete(self, key: str) -> None:
        self._values.pop(key, None)
        self._pipes.pop(key, None)

    async def claim(self, key: str, owner: str, ttl_s: float) -> bool:
        if await self.get(key) not in (None, owner.encode()):
            return False
        await self.set(key, owner.encode(), ttl_s)
        return True

    async def release(self, key: str, owner: str) -> None:
        if await self.get(key) == owner.encode():
            await self.delete(key)

    async def announce(self, group: str, member: str, ttl_s: float) -> None:
        self._groups.setdefault(group, {})[member] = time.monotonic() + ttl_s

    async def members(self, group: str) -> list[str]:
        return [member for member, until in self._groups.get(group, {}).items() if until > time.monotonic()]

    async def enqueue(self, queue: str, *ids: str) -> None:
        self._queues.setdefault(queue, {}).update(dict.fromkeys(ids))
        self._wake(queue)

    async def dequeue(self, queue: str, wait_s: float) -> str | None:
        waiting = self._queues.setdefault(queue, {})
        await self._until(lambda: bool(waiting), queue, wait_s)
        if (id := next(iter(waiting), None)) is not None:
            del waiting[id]
        return id

    async def withdraw(self, queue: str, id: str) -> None:
        self._queues.get(queue, {}).pop(id, None)

    async def depth(self, queue: str) -> int:
        return len(self._queues.get(queue, ()))

    async def publish(self, channel: str, message: bytes) -> None:
        for inbox in self._inboxes.get(channel, ()):
            inbox.deliver(message)

    @asynccontextmanager
    async def subscribe(self, channel: str) -> AsyncIterator[Inbox]:
        inbox, inboxes = Inbox(), self._inboxes.setdefault(channel, [])
        inboxes.append(inbox)
        try:
            yield inbox
        finally:
            inboxes.remove(inbox)
            if not inboxes:
                del self._inboxes[channel]

    async def listeners(self, channel: str) -> int:
        return len(self._inboxes.get(channel, ()))

    async def push(self, pipe: str, chunk: bytes, limit: int) -> bool:
        chunks = self._pipes.setdefault(pipe, deque())
        if len(chunks) >= limit:
            return False
        chunks.append(chunk)
        self._wake(pipe)
        return True

    async def pull(self, pipe: str, wait_s: float) -> bytes | None:
        await self._until(lambda: bool(self._pipes.get(pipe)), pipe, wait_s)
        return chunks.popleft() if (chunks := self._pipes.get(pipe)) else None

    async def close(self) -> None:
        self._values.clear()

    def _wake(self, name: str) -> None:
        if arrival := self._arrivals.pop(name, None):
            arrival.set()

    async def _until(self, ready: Callable[[], bool], name: str, wait_s: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(wait_s):
                while not ready():
                    await self._arrivals.setdefault(name, asyncio.Event()).wait()

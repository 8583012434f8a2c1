"""What processes coordinate through. Everything in it can be lost at any moment and rebuilt from the database."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager

INBOX_SIZE = 256


class Inbox(asyncio.Queue[bytes]):
    """A subscriber's messages. A slow reader loses the oldest instead of growing memory."""

    def deliver(self, message: bytes) -> None:
        if self.qsize() >= INBOX_SIZE:
            self.get_nowait()
        self.put_nowait(message)


class Broker(ABC):
    """Every method raises `UnavailableError`, within seconds, while the back end cannot be reached."""

    async def get(self, key: str) -> bytes | None:
        return (await self.get_many([key]))[0]

    @abstractmethod
    async def get_many(self, keys: Sequence[str]) -> list[bytes | None]: ...

    @abstractmethod
    async def set(self, key: str, value: bytes, ttl_s: float) -> None: ...

    @abstractmethod
    async def delete(self, key: str) -> None: ...

    @abstractmethod
    async def claim(self, key: str, owner: str, ttl_s: float) -> bool:
        """Take or renew a lease, which `get` shows the owner of. False if someone else holds it."""

    @abstractmethod
    async def release(self, key: str, owner: str) -> None: ...

    @abstractmethod
    async def announce(self, group: str, member: str, ttl_s: float) -> None:
        """Count `member` as present for `ttl_s`."""

    @abstractmethod
    async def members(self, group: str) -> list[str]: ...

    @abstractmethod
    async def enqueue(self, queue: str, *ids: str) -> None:
        """Add to the back of a queue. An id that is already waiting keeps its place."""

    @abstractmethod
    async def dequeue(self, queue: str, wait_s: float) -> str | None: ...

    @abstractmethod
    async def withdraw(self, queue: str, id: str) -> None: ...

    @abstractmethod
    async def depth(self, queue: str) -> int: ...

    @abstractmethod
    async def publish(self, channel: str, message: bytes) -> None: ...

    @abstractmethod
    def subscribe(self, channel: str) -> AbstractAsyncContextManager[Inbox]: ...

    @abstractmethod
    async def listeners(self, channel: str) -> int: ...

    @abstractmethod
    async def push(self, pipe: str, chunk: bytes, limit: int) -> bool:
        """Append to an ordered pipe of bytes. False, with nothing added, if `limit` chunks are waiting."""

    @abstractmethod
    async def pull(self, pipe: str, wait_s: float) -> bytes | None: ...

    @abstractmethod
    async def close(self) -> None: ...

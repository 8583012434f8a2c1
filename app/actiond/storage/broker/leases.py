"""Work that exactly one process does at a time, and that another takes up if it dies."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any

from ulid import ULID

from actiond.core.concurrency import race
from actiond.core.errors import UnavailableError
from actiond.storage.broker.base import Broker

LEASE_S = 6.0
RENEW_S = 0.5


def lease_key(name: str) -> str:
    return f"lease:{name}"


async def exclusively(
    broker: Broker,
    name: str,
    work: Callable[[], Coroutine[Any, Any, None]],
    *,
    wanted: Callable[[], Awaitable[bool]] | None = None,
) -> None:
    """Do `work` unless another process is doing it. It is cancelled if the lease is lost or it is not `wanted`."""
    key, owner = lease_key(name), str(ULID())

    async def hold() -> None:
        while True:
            await asyncio.sleep(RENEW_S if wanted else LEASE_S / 4)
            with suppress(UnavailableError):  # while the broker is away, nobody else can take the lease either
                if not await broker.claim(key, owner, LEASE_S) or (wanted and not await wanted()):
                    return

    if await broker.claim(key, owner, LEASE_S):
        try:
            await race(work(), hold())
        finally:
            with suppress(UnavailableError):
                await broker.release(key, owner)

"""The broker on Redis, for APIs and workers in separate processes. It holds plain data only."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

import redis.asyncio as redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from actiond.core.concurrency import cancel
from actiond.core.errors import InvalidError, UnavailableError
from actiond.storage.broker.base import Broker, Inbox

PREFIX = "actiond:"
PIPE_TTL_S = 3600

_CLAIM = """
local holder = redis.call('get', KEYS[1])
if holder and holder ~= ARGV[1] then return 0 end
redis.call('set', KEYS[1], ARGV[1], 'px', ARGV[2])
return 1"""
_RELEASE = "if redis.call('get', KEYS[1]) == ARGV[1] then redis.call('del', KEYS[1]) end"
_PUSH = """
if redis.call('llen', KEYS[1]) >= tonumber(ARGV[2]) then return 0 end
redis.call('rpush', KEYS[1], ARGV[1])
return redis.call('expire', KEYS[1], ARGV[3])"""
# Members expire by Redis's clock, so that machines need not agree on the time.
_ANNOUNCE = """
local time = redis.call('time')
local now = time[1] + time[2] / 1e6
if ARGV[1] then redis.call('zadd', KEYS[1], now + ARGV[2], ARGV[1]) end
redis.call('zremrangebyscore', KEYS[1], 0, now)
return redis.call('zrange', KEYS[1], 0, -1)"""


class RedisBroker(Broker):
    def __init__(self, url: str) -> None:
        try:
            self._redis: Any = redis.from_url(
                url, socket_timeout=5, socket_connect_timeout=2, retry=Retry(NoBackoff(), 1), max_connections=10_000
            )
        except ValueError:
            raise InvalidError("ACTIOND_REDIS_URL is not a URL such as redis://localhost:6379/0.") from None
        # Channels, unlike keys, are shared by all of a server's databases.
        self._channels = f"{PREFIX}{self._redis.connection_pool.connection_kwargs.get('db', 0)}:"

    async def get_many(self, keys: Sequence[str]) -> list[bytes | None]:
        return list(await _call(self._redis.mget([PREFIX + key for key in keys]))) if keys else []

    async def set(self, key: str, value: bytes, ttl_s: float) -> None:
        await _call(self._redis.set(PREFIX + key, value, px=round(ttl_s * 1000)))

    async def delete(self, key: str) -> None:
        await _call(self._redis.delete(PREFIX + key))

    async def claim(self, key: str, owner: str, ttl_s: float) -> bool:
        return bool(await self._script(_CLAIM, key, owner, round(ttl_s * 1000)))

    async def release(self, key: str, owner: str) -> None:
        await self._script(_RELEASE, key, owner)

    async def announce(self, group: str, member: str, ttl_s: float) -> None:
        await self._script(_ANNOUNCE, group, member, ttl_s)

    async def members(self, group: str) -> list[str]:
        return [member.decode() for member in await self._script(_ANNOUNCE, group)]

    async def enqueue(self, queue: str, *ids: str) -> None:
        if ids:
            await _call(self._redis.zadd(PREFIX + queue, dict.fromkeys(ids, time.time()), nx=True))

    async def dequeue(self, queue: str, wait_s: float) -> str | None:
        popped = await _call(self._redis.bzpopmin(PREFIX + queue, timeout=wait_s))
        return popped[1].decode() if popped else None

    async def withdraw(self, queue: str, id: str) -> None:
        await _call(self._redis.zrem(PREFIX + queue, id))

    async def depth(self, queue: str) -> int:
        return int(await _call(self._redis.zcard(PREFIX + queue)))

    async def publish(self, channel: str, message: bytes) -> None:
        await _call(self._redis.publish(self._channels + channel, message))

    @asynccontextmanager
    async def subscribe(self, channel: str) -> AsyncIterator[Inbox]:
        inbox = Inbox()
        async with self._redis.pubsub() as subscription:
            await _call(subscription.subscribe(self._channels + channel))
            await _call(subscription.get_message(timeout=5))  # the confirmation: from here on nothing is missed
            pump = asyncio.create_task(_pump(subscription, inbox))
            try:
                yield inbox
            finally:
                await cancel([pump])

    async def listeners(self, channel: str) -> int:
        return int((await _call(self._redis.pubsub_numsub(self._channels + channel)))[0][1])

    async def push(self, pipe: str, chunk: bytes, limit: int) -> bool:
        return bool(await self._script(_PUSH, pipe, chunk, limit, PIPE_TTL_S))

    async def pull(self, pipe: str, wait_s: float) -> bytes | None:
        popped = await _call(self._redis.blpop(PREFIX + pipe, timeout=wait_s))
        return popped[1] if popped else None

    async def close(self) -> None:
        await self._redis.aclose()

    async def _script(self, script: str, key: str, *args: object) -> Any:
        return await _call(self._redis.eval(script, 1, PREFIX + key, *args))


async def _call(command: Awaitable[Any]) -> Any:
    try:
        return await command
    except (redis.RedisError, OSError) as error:
        raise UnavailableError(f"Redis cannot be used ({type(error).__name__}). Try again shortly.") from None


async def _pump(subscription: Any, inbox: Inbox) -> None:
    """Move messages to `inbox`. The client subscribes again by itself when it reconnects."""
    while True:
        with suppress(UnavailableError):
            while True:
                if message := await _call(subscription.get_message(ignore_subscribe_messages=True, timeout=30)):
                    inbox.deliver(message["data"])
        await asyncio.sleep(0.2)

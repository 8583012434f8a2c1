"""Deliver an outbox at least once: each destination's messages oldest first, and none waiting for another's."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from enum import Enum, auto

from prometheus_client import Counter

from actiond.core.concurrency import every, surviving
from actiond.notify.outbox import Message, Outbox

POLL_S = 0.25
MOST_DESTINATIONS = 128
"""How many are sent to at once."""
MAX_PAUSE_S = 3600
GIVE_UP_AFTER_S = 24 * 3600

log = logging.getLogger(__name__)


class Outcome(Enum):
    DELIVERED = auto()
    REFUSED = auto()
    """This message is tried again later."""
    UNREACHABLE = auto()
    """So are the destination's others, without a timeout each."""
    UNWANTED = auto()
    """It is not tried again."""


class Sender:
    def __init__(self, outbox: Outbox, send: Callable[[Message], Awaitable[Outcome]], attempts: Counter) -> None:
        """`send` makes one attempt. `attempts` counts them by `outcome`."""
        self._outbox, self._send, self._attempts = outbox, send, attempts
        self._serving: set[str] = set()

    async def run(self) -> None:
        """Deliver for ever. One worker does so for all."""

        async def start_due() -> None:
            for key in await self._outbox.due_destinations():
                if key not in self._serving and len(self._serving) < MOST_DESTINATIONS:
                    self._serving.add(key)
                    tasks.create_task(self._serve(key))

        self._serving.clear()
        async with asyncio.TaskGroup() as tasks:
            await every(POLL_S, start_due)

    async def _serve(self, destination_key: str) -> None:
        outcome = None
        with surviving():
            for message in await self._outbox.due(destination_key):
                if outcome is not Outcome.UNREACHABLE:
                    outcome = await self._attempt(message)
                await self._settle(message, outcome)
        self._serving.remove(destination_key)

    async def _attempt(self, message: Message) -> Outcome:
        with surviving():
            return await self._send(message)
        return Outcome.REFUSED

    async def _settle(self, message: Message, outcome: Outcome) -> None:
        if outcome is Outcome.DELIVERED:
            self._attempts.labels("delivered").inc()
            await self._outbox.remove(message)
        elif outcome is Outcome.UNWANTED or time.time() - message.created_at > GIVE_UP_AFTER_S:
            log.warning("Gave up on %s %s", self._outbox.channel, message.id)
            self._attempts.labels("abandoned").inc()
            await self._outbox.remove(message)
        else:
            self._attempts.labels("failed").inc()
            await self._outbox.postpone(message, min(2 ** (message.attempts + 1), MAX_PAUSE_S))

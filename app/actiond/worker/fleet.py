"""A worker's share of the cameras, each watched under a lease."""

import asyncio
import math
import random
import time
from collections.abc import Iterable
from functools import partial

from actiond.core.concurrency import cancel, every
from actiond.core.errors import UnavailableError
from actiond.jobs.dispatch import READY
from actiond.live.camera_settings import CameraSettings
from actiond.live.cameras import channel_of
from actiond.live.events import Audience
from actiond.services import Services
from actiond.storage.broker.leases import LEASE_S, exclusively, lease_key
from actiond.storage.fences import Fence
from actiond.worker.runner import Runner
from actiond.worker.watcher import CameraWatcher

ROUND_S = 0.5
ROUNDS_PER_TIDYING = 10


class Fleet:
    def __init__(self, services: Services, runner: Runner, worker: str) -> None:
        """`worker` is this one's name among the ready workers, each of which ends in `/` and its cores."""
        self._services, self._runner, self._worker = services, runner, worker
        self._watchers: dict[str, tuple[CameraWatcher, asyncio.Task[None]]] = {}
        self._rounds = 0
        self._trust_broker_at = 0.0

    async def run(self) -> None:
        try:
            await every(ROUND_S, self._rebalance)
        finally:
            await self._stop(self._watchers)

    async def _rebalance(self) -> None:
        cameras = await self._services.cameras.all()
        revisions = self._services.cameras.revisions
        for name, (watcher, _) in self._watchers.items():
            if name in cameras:
                watcher.update(cameras[name], revisions[name])
            else:
                watcher.is_removed = True
        await self._stop(name for name, (watcher, task) in self._watchers.items() if task.done() or watcher.is_removed)
        survey = await self._survey(cameras)
        if survey is None:
            return
        spare, unwatched = survey
        for name in random.sample(unwatched, min(max(spare, 0), len(unwatched))):  # so that workers seldom collide
            watcher = CameraWatcher(self._services, self._runner, name, cameras[name], revisions[name])
            self._watchers[name] = watcher, asyncio.create_task(watcher.run())
        self._rounds += 1
        if self._rounds % ROUNDS_PER_TIDYING == 0:
            # Seldom, so that a moment in which other workers have not yet announced themselves moves nothing.
            quiet = [name for name, (watcher, _) in self._watchers.items() if watcher.is_quiet]
            await self._stop(quiet[: max(-spare, 0)])
            await self._close_events_of_removed(cameras)

    async def _survey(self, cameras: dict[str, CameraSettings]) -> tuple[int, list[str]] | None:
        """How many more cameras this worker should have, and those that nobody watches; or None, to change nothing.

        Leases lapse while Redis is frozen or away. When it is back, their holders get time to renew them.
        """
        broker, asked_at = self._services.broker, time.monotonic()
        try:
            cores = {worker: int(worker.rpartition("/")[2]) for worker in await broker.members(READY)}
            share = math.ceil(len(cameras) * cores.get(self._worker, 0) / max(sum(cores.values()), 1))
            spare = share - len(self._watchers)
            others = [name for name in cameras if name not in self._watchers] if spare > 0 else []
            leases = await broker.get_many([lease_key(channel_of(name)) for name in others])
        except UnavailableError:
            self._trust_broker_at = time.monotonic() + LEASE_S
            raise
        if time.monotonic() - asked_at > LEASE_S / 2:
            self._trust_broker_at = time.monotonic() + LEASE_S
        if self._worker not in cores or time.monotonic() < self._trust_broker_at:
            return None
        return spare, [name for name, lease in zip(others, leases, strict=True) if lease is None]

    async def _close_events_of_removed(self, cameras: dict[str, CameraSettings]) -> None:
        events = self._services.events
        for name in await events.cameras_with_open() - set(cameras):
            close = partial(events.take_over, Fence(channel_of(name)), name, Audience(), removed=True)
            await exclusively(self._services.broker, channel_of(name), close)

    async def _stop(self, names: Iterable[str]) -> None:
        await cancel([self._watchers.pop(name)[1] for name in list(names)])

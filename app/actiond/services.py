"""The state that an API or a worker shares with all the others."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from actiond.broker import connect
from actiond.concurrency import cancel, every
from actiond.jobs.ledger import Ledger
from actiond.jobs.uploads import Uploads
from actiond.jobs.webhooks import Webhooks
from actiond.live.cameras import Cameras
from actiond.live.events import Events
from actiond.network.guard import Guard
from actiond.recognition.catalog import Catalog
from actiond.settings import Settings
from actiond.store import Store
from actiond.teaching.examples import Examples


class Services:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings)
        self.broker = connect(settings)
        self.guard = Guard(settings.allow_hosts)
        self.catalog = Catalog(settings, self.store)
        self.uploads = Uploads(settings, self.store, self.broker)
        self.webhooks = Webhooks(settings, self.store, self.broker, self.guard)
        self.ledger = Ledger(settings, self.store, self.broker, self.uploads, self.webhooks)
        self.cameras = Cameras(self.store, self.broker)
        self.events = Events(settings, self.store, self.broker, self.webhooks)
        self.examples = Examples(self.store)

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        """Look after this machine's uploads for as long as the block runs."""

        async def sweep() -> None:
            await self.uploads.sweep(set(await self.ledger.unfinished()))

        chores = [asyncio.create_task(every(1, self.uploads.renew)), asyncio.create_task(every(4, sweep))]
        try:
            yield
        finally:
            await cancel(chores)
            await self.broker.close()

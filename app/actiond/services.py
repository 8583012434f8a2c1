"""The state that an API or a worker shares with all the others."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from actiond.core.concurrency import cancel, every
from actiond.core.settings import Settings
from actiond.jobs.ledger import Ledger
from actiond.jobs.uploads import Uploads
from actiond.live.cameras import Cameras
from actiond.live.events import Events
from actiond.models.catalog import Catalog
from actiond.models.loader import Loader
from actiond.network.guard import Guard
from actiond.notify.webhooks import Webhooks
from actiond.storage.broker import connect
from actiond.storage.store import Store
from actiond.teaching.examples import Examples


class Services:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings)
        self.broker = connect(settings)
        self.guard = Guard(settings.allow_hosts)
        self.catalog = Catalog(self.store)
        self.loader = Loader(settings, self.catalog)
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

"""The state that an API or a worker shares with all the others."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from actiond.core.concurrency import cancel, every
from actiond.core.settings import Settings
from actiond.jobs.ledger import Ledger
from actiond.jobs.uploads import SWEEP_EVERY_S, Uploads
from actiond.library.clips import Clips
from actiond.library.originals import Originals
from actiond.library.videos import Videos
from actiond.live.cameras import Cameras
from actiond.live.events import Events
from actiond.models.catalog import Catalog
from actiond.models.loader import Loader
from actiond.network.guard import Guard
from actiond.notify.webhooks import Webhooks
from actiond.storage.blobs import Blobs
from actiond.storage.broker import connect
from actiond.storage.database import Database
from actiond.teaching.examples import Examples


class Services:
    """Making one touches nothing: each store is opened when it is first used."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.blobs = Blobs(settings)
        self.broker = connect(settings)
        self.guard = Guard(settings.allow_hosts)
        self.catalog = Catalog(settings, self.database)
        self.loader = Loader(settings, self.catalog)
        self.uploads = Uploads(settings, self.blobs, self.broker)
        self.webhooks = Webhooks(settings, self.database, self.blobs, self.guard)
        self.ledger = Ledger(settings, self.database, self.broker, self.uploads, self.webhooks)
        self.cameras = Cameras(self.database, self.broker)
        self.events = Events(settings, self.database, self.blobs, self.webhooks)
        self.examples = Examples(self.database, self.blobs)
        self.videos = Videos(self.database, Originals(settings, self.database, self.blobs))
        self.clips = Clips(settings, self.videos)

    async def open(self) -> None:
        """Refuse to start, with the reason, if the data folder, the bucket or the database cannot be used."""
        self.uploads.make_folder()
        await self.database.open()
        await self.events.phones.check()

    async def close(self) -> None:
        await self.broker.close()
        await self.database.close()

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        """Look after this machine's uploads and cut clips for as long as the block runs."""

        async def sweep() -> None:
            await self.uploads.sweep(set(await self.ledger.unfinished()))

        await self.open()
        schedule = (1, self.uploads.renew), (SWEEP_EVERY_S, sweep), (60, self.videos.originals.sweep)
        chores = [asyncio.create_task(every(interval_s, chore)) for interval_s, chore in schedule]
        try:
            yield
        finally:
            await cancel(chores)
            await self.close()

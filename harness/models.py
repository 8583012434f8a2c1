"""Models in this process."""

import asyncio
import tempfile
from concurrent.futures import ThreadPoolExecutor

from actiond.core.settings import Settings
from actiond.models.catalog import Catalog
from actiond.models.loader import Loader


def load_model(name):
    """A model in this process, downloaded and built first if need be."""

    async def load():
        with tempfile.TemporaryDirectory() as folder:
            settings = Settings(data_dir=folder, store_url=None)
            catalog = Catalog(settings)
            return await Loader(settings, catalog).load(await catalog.card(name))

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, load()).result()

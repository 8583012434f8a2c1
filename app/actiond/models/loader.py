"""Models in memory, fetched and built when they are first needed."""

import asyncio
import importlib
import tempfile
from pathlib import Path
from types import ModuleType
from typing import cast

from cachetools import LRUCache

from actiond.core.settings import Settings
from actiond.models.base import Model
from actiond.models.cards import Card, shipped_cards
from actiond.models.catalog import Catalog
from actiond.models.install import folder_of, install

MOST_LOADED = 16


def family_of(card: Card) -> ModuleType:
    """It has `load(card, folder)`; or, if the family shares a base's encoder, `attach(card, weights, base)`."""
    return importlib.import_module(f"actiond.models.{card.family}.model")


class Loader:
    def __init__(self, settings: Settings, catalog: Catalog) -> None:
        self._settings = settings
        self._catalog = catalog
        self._loaded: LRUCache[str, asyncio.Task[Model]] = LRUCache(MOST_LOADED)

    def is_installed(self, card: Card) -> bool:
        return folder_of(shipped_cards()[card.base] if card.base else card, self._settings).exists()

    async def load(self, card: Card) -> Model:
        """The model, fetched and built first if need be. Callers that ask together share the work."""
        task = self._loaded.get(card.digest)
        # A model may open more of its files later, so one whose folder was deleted is built again.
        if task is None or (task.done() and (task.cancelled() or task.exception() or not self.is_installed(card))):
            task = self._loaded[card.digest] = asyncio.create_task(self._load(card))
        return await asyncio.shield(task)

    async def _load(self, card: Card) -> Model:
        family = await asyncio.to_thread(family_of, card)
        if card.base:
            base = await self.load(await self._catalog.card(card.base))
            return cast(Model, family.attach(card, await self._catalog.weights(card), base))
        folder = folder_of(card, self._settings)
        if not folder.exists():
            with tempfile.NamedTemporaryFile() as file:
                weights = Path(file.name) if card.weights else None
                if weights:
                    weights.write_bytes(await self._catalog.weights(card))
                await asyncio.to_thread(install, card, weights, self._settings)
        return cast(Model, await asyncio.to_thread(family.load, card, folder))

"""Models in memory, fetched and built when they are first needed."""

import asyncio
import importlib
import tempfile
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, cast

from cachetools import LRUCache

from actiond.core.settings import Settings
from actiond.models.base import Model
from actiond.models.cards import SHIPPED, Card, Manifest, shipped_cards, shipped_encoders
from actiond.models.catalog import Catalog
from actiond.models.install import folder_of, install

if TYPE_CHECKING:
    from actiond.models.siglip.model import Siglip

MOST_LOADED = 16


def family_of(card: Manifest) -> ModuleType:
    """The module that loads the model. It has one of:

    - `load(card, folder)`, for a model with graphs of its own;
    - `attach(card, weights, base)`, for one that shares its `base`'s encoder;
    - `combine(card, weights, *parts)`, for one that `uses` others. `weights` is None if the card names none.
    """
    return importlib.import_module(f"actiond.models.{card.family}.model")


class Loader:
    def __init__(self, settings: Settings, catalog: Catalog) -> None:
        self._settings = settings
        self._catalog = catalog
        self._loaded: LRUCache[str, asyncio.Task[Any]] = LRUCache(MOST_LOADED)

    def is_installed(self, card: Manifest) -> bool:
        if parts := _parts_of(card):
            return all(self.is_installed(part) for part in parts)
        return folder_of(card, self._settings).exists()

    async def load(self, card: Card) -> Model:
        """The model, fetched and built first if need be. Callers that ask together share the work."""
        return cast(Model, await self._shared(card))

    async def siglip(self) -> "Siglip":
        return cast("Siglip", await self._shared(shipped_encoders()["siglip"]))

    async def pull(self, name: str) -> None:
        """Fetch and build a model or an encoder."""
        await self._shared(shipped_encoders().get(name) or await self._catalog.card(name))

    async def _shared(self, card: Manifest) -> Any:
        task = self._loaded.get(card.digest)
        if task is None or self._is_stale(task, card):
            task = self._loaded[card.digest] = asyncio.create_task(self._load(card))
        return await asyncio.shield(task)

    def _is_stale(self, task: "asyncio.Task[Any]", card: Manifest) -> bool:
        if not task.done():
            return False
        if task.cancelled() or task.exception():
            return True
        # A model may open more of its files later, so one whose folder was deleted is built again.
        return not self.is_installed(card)

    async def _load(self, card: Manifest) -> Any:
        family = await asyncio.to_thread(family_of, card)
        parts = [await self._shared(part) for part in _parts_of(card)]
        if isinstance(card, Card) and card.base:
            return family.attach(card, await self._weights(card), *parts)
        if parts:
            return await asyncio.to_thread(family.combine, card, await self._weights(card), *parts)
        folder = folder_of(card, self._settings)
        if not folder.exists():
            await self._install(card)
        return await asyncio.to_thread(family.load, card, folder)

    async def _install(self, card: Manifest) -> None:
        weights = await self._weights(card)
        with tempfile.TemporaryDirectory() as scratch:
            path = None
            if weights is not None:
                path = Path(scratch) / "weights.safetensors"
                path.write_bytes(weights)
            await asyncio.to_thread(install, card, path, self._settings)

    async def _weights(self, card: Manifest) -> bytes | None:
        if card.weights is None:
            return None
        if isinstance(card, Card):
            return await self._catalog.weights(card)
        return (SHIPPED / card.weights).read_bytes()


def _parts_of(card: Manifest) -> list[Manifest]:
    """The shipped models and encoders that a model runs on."""
    if not isinstance(card, Card):
        return []
    shipped: dict[str, Manifest] = {**shipped_cards(), **shipped_encoders()}
    names = (card.base,) if card.base else card.uses
    return [shipped[name] for name in names]

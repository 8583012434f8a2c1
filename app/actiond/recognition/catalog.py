"""The models that can be named: those that ship with the package, and those that users added to the store."""

import asyncio
import re
import tempfile
from pathlib import Path
from typing import cast

from cachetools import LRUCache

from actiond.errors import ConflictError, InvalidError, NotFoundError
from actiond.recognition.install import family_of, folder_of, install
from actiond.recognition.model import Model
from actiond.settings import Settings
from actiond.store import Store
from actiond.weights.cards import SHIPPED, Card, shipped_cards

NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
MOST_LOADED = 16


class Catalog:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store = settings, store
        self._loaded: LRUCache[str, asyncio.Task[Model]] = LRUCache(MOST_LOADED)

    async def cards(self) -> list[Card]:
        own = [await self._store.read(f"cards/{name}", Card) for name in await self._store.names("cards")]
        return [*shipped_cards().values(), *filter(None, own)]

    async def find(self, name: str) -> Card | None:
        if name in shipped_cards() or not NAME.fullmatch(name):
            return shipped_cards().get(name)
        return await self._store.read(f"cards/{name}.json", Card)

    async def card(self, name: str) -> Card:
        if card := await self.find(name):
            return card
        names = ", ".join(card.name for card in await self.cards())
        raise NotFoundError(f"There is no model {name[:80]!r}. Choose one of: {names}.")

    def is_installed(self, card: Card) -> bool:
        return folder_of(shipped_cards()[card.base] if card.base else card, self._settings).exists()

    async def add(self, card: Card, weights: bytes) -> None:
        """Make a model servable on every worker. `card.version` must differ whenever `weights` does."""
        check_own_name(card.name)
        previous = await self.find(card.name)
        await self._store.put(f"weights/{card.name}/{card.weights}", weights)
        await self._store.put(f"cards/{card.name}.json", card)
        if previous and previous.weights != card.weights:
            await self._store.delete(f"weights/{card.name}/{previous.weights}")

    async def remove(self, name: str) -> None:
        check_own_name(name)
        await self._store.delete(f"cards/{name}.json")
        await self._store.clear(f"weights/{name}")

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
            base = await self.load(await self.card(card.base))
            return cast(Model, family.attach(card, await self._weights(card), base))
        folder = folder_of(card, self._settings)
        if not folder.exists():
            with tempfile.NamedTemporaryFile() as file:
                weights = Path(file.name) if card.weights else None
                if weights:
                    weights.write_bytes(await self._weights(card))
                await asyncio.to_thread(install, card, weights, self._settings)
        return cast(Model, await asyncio.to_thread(family.load, card, folder))

    async def _weights(self, card: Card) -> bytes:
        if card.name in shipped_cards():
            return (SHIPPED / str(card.weights)).read_bytes()
        if weights := await self._store.get(f"weights/{card.name}/{card.weights}"):
            return weights
        raise ConflictError(f"The model {card.name} was changed or removed just now. Try again.")


def check_own_name(name: str) -> None:
    """Refuse a name that a user's model cannot have."""
    if name in shipped_cards():
        raise ConflictError(f"{name} is a built-in model and cannot be changed. Choose another name.")
    if not NAME.fullmatch(name):
        raise InvalidError(f"A model's name is up to 64 lower-case letters, digits, - and _; {name[:80]!r} is not.")

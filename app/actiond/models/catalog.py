"""The models that can be named: those that ship with the package, and those that users added to the store."""

import re

from actiond.core.errors import ConflictError, InvalidError, NotFoundError
from actiond.models.cards import SHIPPED, Card, shipped_cards
from actiond.storage.store import Store

NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


class Catalog:
    def __init__(self, store: Store) -> None:
        self._store = store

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

    async def weights(self, card: Card) -> bytes:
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

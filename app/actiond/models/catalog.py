"""The models that can be named: those that ship with the package, and those that users added."""

import re
from functools import cached_property
from typing import TYPE_CHECKING

from actiond.core.errors import ConflictError, InvalidError, NotFoundError
from actiond.core.settings import Settings
from actiond.models.cards import SHIPPED, Card, shipped_cards
from actiond.storage.blobs import Blobs

if TYPE_CHECKING:
    from actiond.models.own import OwnModels
    from actiond.storage.database import Database

NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
DEFAULT_BASE = "vtn"


class Catalog:
    """Naming a shipped model touches no database."""

    def __init__(self, settings: Settings, database: "Database | None" = None) -> None:
        """Without `database` it connects by itself when it must, and needs no closing."""
        self._settings, self._database = settings, database

    @cached_property
    def own(self) -> "OwnModels":
        from actiond.models.own import OwnModels  # slow to import
        from actiond.storage.database import Database

        return OwnModels(self._database or Database(self._settings, pooled=False), Blobs(self._settings))

    async def cards(self) -> list[Card]:
        own = [card for card in await self.own.cards() if card.name not in shipped_cards()]
        return [*shipped_cards().values(), *own]

    async def find(self, name: str) -> Card | None:
        if name in shipped_cards() or not NAME.fullmatch(name):
            return shipped_cards().get(name)
        return await self.own.find(name)

    async def card(self, name: str) -> Card:
        if card := await self.find(name):
            return card
        names = ", ".join(card.name for card in await self.cards())
        raise NotFoundError(f"There is no model {name[:80]!r}. Choose one of: {names}.")

    async def add(self, card: Card, weights: bytes) -> None:
        """Make a model servable on every worker. `card.version` must differ whenever `weights` does."""
        check_own_name(card.name)
        await self.own.finish_fit(await self.own.begin_fit(card.name), card, weights)

    async def remove(self, name: str) -> None:
        check_own_name(name)
        await self.own.remove(name)

    async def weights(self, card: Card) -> bytes:
        if card.name in shipped_cards():
            return (SHIPPED / str(card.weights)).read_bytes()
        return await self.own.weights(card)


def teachable_card(name: str | None) -> Card:
    """The shipped model of that name, or the default, to teach another on."""
    teachable = {card.name: card for card in shipped_cards().values() if card.teachable}
    if card := teachable.get(name or DEFAULT_BASE):
        return card
    raise InvalidError(f"base must be {' or '.join(teachable)}.")


def check_own_name(name: str) -> None:
    """Refuse a name that a user's model cannot have."""
    if name in shipped_cards():
        raise ConflictError(f"{name} is a built-in model and cannot be changed. Choose another name.")
    if not NAME.fullmatch(name):
        raise InvalidError(f"A model's name is up to 64 lower-case letters, digits, - and _; {name[:80]!r} is not.")

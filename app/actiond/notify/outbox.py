"""Messages that wait in the store until they are delivered."""

from contextlib import suppress

from pydantic import BaseModel

from actiond.core.errors import UnavailableError
from actiond.storage.broker import Broker
from actiond.storage.store import Record, Store


class Outbox:
    """The broker carries a nudge for each message, so that an idle outbox is seldom listed."""

    def __init__(self, folder: str, store: Store, broker: Broker) -> None:
        self._folder, self._store, self._broker = f"outbox/{folder}", store, broker

    async def put(self, name: str, message: BaseModel) -> None:
        await self._store.put(f"{self._folder}/{name}", message)
        with suppress(UnavailableError):
            await self._broker.enqueue(self._folder, "nudge")

    async def nudged(self, wait_s: float) -> bool:
        return await self._broker.dequeue(self._folder, wait_s) is not None

    async def names(self) -> list[str]:
        return await self._store.names(self._folder)

    async def read(self, name: str, kind: type[Record]) -> Record | None:
        return await self._store.read(f"{self._folder}/{name}", kind)

    async def remove(self, name: str) -> None:
        await self._store.delete(f"{self._folder}/{name}")

"""Messages that wait in the database until they are delivered."""

import time
from dataclasses import dataclass, fields

from sqlalchemy import ColumnElement, and_, delete, select, update

from actiond.storage.database import Database, Transaction
from actiond.storage.tables.outbox import new_message, outbox

BATCH = 100


@dataclass(frozen=True)
class Message:
    id: str
    """The same on every attempt, so that receivers can drop repeats."""
    destination: str
    """A URL or a topic. It may hold a secret."""
    destination_key: str
    body: str
    created_at: float
    attempts: int


class Outbox:
    """The messages of one channel, such as `webhook` or `mqtt`."""

    def __init__(self, database: Database, channel: str) -> None:
        self._database, self.channel = database, channel
        self._ours = outbox.c.channel == channel

    async def put(self, transaction: Transaction, destination: str, id: str, body: str) -> None:
        """Queue a message together with the record that it tells of."""
        row = new_message(self.channel, destination, id, body, time.time())
        await transaction.execute(transaction.insert(outbox).values(row).on_conflict_do_nothing())

    async def due_destinations(self) -> list[str]:
        """The keys of the destinations that have a message due."""
        query = select(outbox.c.destination_key).where(self._ours, outbox.c.due_at <= time.time()).distinct()
        return list((await self._database.execute(query)).scalars())

    async def due(self, destination_key: str | None = None) -> list[Message]:
        """The oldest messages that are due, for one destination or for all."""
        query = select(*(outbox.c[field.name] for field in fields(Message)))
        query = query.where(self._ours, outbox.c.due_at <= time.time())
        if destination_key:
            query = query.where(outbox.c.destination_key == destination_key)
        rows = await self._database.execute(query.order_by(outbox.c.created_at, outbox.c.id).limit(BATCH))
        return [Message(**row) for row in rows.mappings()]

    async def postpone(self, message: Message, pause_s: float) -> None:
        later = update(outbox).values(attempts=message.attempts + 1, due_at=time.time() + pause_s)
        await self._database.execute(later.where(self._is(message)))

    async def remove(self, message: Message) -> None:
        await self._database.execute(delete(outbox).where(self._is(message)))

    async def expire(self, before: float) -> None:
        await self._database.execute(delete(outbox).where(self._ours, outbox.c.created_at < before))

    def _is(self, message: Message) -> ColumnElement[bool]:
        return and_(self._ours, outbox.c.destination_key == message.destination_key, outbox.c.id == message.id)

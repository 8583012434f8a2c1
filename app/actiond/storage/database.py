"""Records: in SQLite in the data folder, or in a PostgreSQL database that several machines share."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, ValidationError
from sqlalchemy import CursorResult, Executable, Table, exc, text
from sqlalchemy.ext.asyncio import AsyncConnection

from actiond.core.errors import UnavailableError
from actiond.core.settings import Settings
from actiond.storage.backends import Backend, choose_backend
from actiond.storage.blobs import Blobs
from actiond.storage.migrations import migrate

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql, sqlite

Record = TypeVar("Record", bound=BaseModel)
Rows = Sequence[Mapping[str, Any]]

log = logging.getLogger(__name__)


class Transaction:
    def __init__(self, backend: Backend, connection: AsyncConnection) -> None:
        self._backend, self._connection = backend, connection

    async def execute(self, statement: Executable, rows: Rows | None = None) -> CursorResult[Any]:
        """The result is wholly in memory. `rows` are the values of an insert of many."""
        return await self._backend.call(self._connection.execute(statement, rows))

    def insert(self, table: Table) -> "sqlite.Insert | postgresql.Insert":
        """An insert that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        return self._backend.insert(table)


class Database:
    """It connects when first used. Whatever keeps it from working is an `UnavailableError` that names the cause."""

    def __init__(self, settings: Settings, *, pooled: bool = True) -> None:
        """Unless it is `pooled` it keeps no connection between statements, and need not be closed."""
        self._settings, self._pooled = settings, pooled
        self._opening = asyncio.Lock()
        self._is_open = False

    async def open(self) -> None:
        """Bring the tables up to date, and take in any records that release 0.1 kept as files."""
        if self._is_open:
            return
        from actiond.storage.old_records import take_in  # it imports this module

        with _explained():
            async with self._opening, self._backend.setting_up():
                if not self._is_open:
                    async with self._transaction() as (_, connection):
                        await self._backend.call(connection.run_sync(migrate))
                    await take_in(Blobs(self._settings), self._insert_new)
                    self._is_open = True

    async def close(self) -> None:
        if self._is_open:
            await self._backend.engine.dispose()

    async def execute(self, statement: Executable) -> CursorResult[Any]:
        """One statement on its own. The result is wholly in memory."""
        await self.open()
        with _explained():
            async with self._connection(writes=statement.is_dml) as connection:
                return await self._backend.call(connection.execute(statement))

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        """All of the block's writes, or none. Other writers may be waiting, so await nothing else inside it."""
        await self.open()
        with _explained():
            async with self._transaction() as (transaction, _):
                yield transaction

    @cached_property
    def _backend(self) -> Backend:
        return choose_backend(self._settings, pooled=self._pooled)

    async def _insert_new(self, table: Table, rows: Rows) -> None:
        async with self._transaction() as (transaction, _):
            await transaction.execute(transaction.insert(table).on_conflict_do_nothing(), rows)

    @asynccontextmanager
    async def _transaction(self) -> AsyncIterator[tuple[Transaction, AsyncConnection]]:
        async with self._connection(writes=True) as connection:
            transaction = Transaction(self._backend, connection)
            await transaction.execute(text(self._backend.begin))
            yield transaction, connection
            await transaction.execute(text("COMMIT"))

    @asynccontextmanager
    async def _connection(self, *, writes: bool) -> AsyncIterator[AsyncConnection]:
        """Closing it rolls back whatever was not committed."""
        async with self._backend.turn_to_write() if writes else nullcontext():
            connection = self._backend.engine.connect()
            try:
                await self._backend.call(connection.start())
                yield connection
            finally:
                if connection.sync_connection is not None:
                    await self._backend.call(connection.close())


def parse_record(kind: type[Record], stored: str, name: str) -> Record | None:
    """A record that was kept as JSON. One that cannot be read is reported as `name`, and spoils no other."""
    try:
        return kind.model_validate_json(stored)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        log.warning("The stored %s cannot be read (at %r), and is left out.", name, place)
        return None


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except exc.IntegrityError:
        raise
    except (exc.DBAPIError, exc.TimeoutError) as error:
        cause = str(error.orig).partition("\n")[0] if isinstance(error, exc.DBAPIError) else "it is too busy"
        raise UnavailableError(
            f"The database cannot be used ({cause}). Check that it is reachable, writable and not full."
        ) from None

"""What differs between SQLite and PostgreSQL."""

import asyncio
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from filelock import AsyncFileLock
from sqlalchemy import URL, NullPool, Table, event, make_url
from sqlalchemy.exc import ArgumentError
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from actiond.core.concurrency import uninterrupted
from actiond.core.errors import InvalidError
from actiond.core.settings import Settings
from actiond.storage.folder import make_data_folder, writing_to

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql, sqlite

T = TypeVar("T")

FILE_NAME = "actiond.db"
RESERVE_BYTES = 256 << 10
LOCK_WAIT_S = 20
SETUP_LOCK = 0x616374696F6E64
"""PostgreSQL's advisory locks are named by number; this one spells "actiond"."""


class Backend(ABC):
    engine: AsyncEngine
    begin: str
    """The statement that starts a transaction which will write."""

    @abstractmethod
    def insert(self, table: Table) -> "sqlite.Insert | postgresql.Insert": ...

    @abstractmethod
    def setting_up(self) -> AbstractAsyncContextManager[None]:
        """Be the only process that is preparing the database, until the block ends or the process dies."""

    def turn_to_write(self) -> AbstractAsyncContextManager[object]:
        return nullcontext()

    async def call(self, work: Awaitable[T]) -> T:
        """Wait for one call to the driver."""
        return await work


class Sqlite(Backend):
    begin = "BEGIN IMMEDIATE"

    def __init__(self, path: Path, *, pooled: bool) -> None:
        self._path = path
        self._writing = asyncio.Lock()
        url = URL.create("sqlite+aiosqlite", database=str(path))
        self.engine = _engine(url, pooled, connect_args={"timeout": LOCK_WAIT_S})
        event.listen(self.engine.sync_engine, "connect", self._configure)

    def insert(self, table: Table) -> "sqlite.Insert":
        from sqlalchemy.dialects.sqlite import insert

        return insert(table)

    @asynccontextmanager
    async def setting_up(self) -> AsyncIterator[None]:
        lock = AsyncFileLock(f"{self._path}.lock", mode=0o600)
        with writing_to(make_data_folder(self._path.parent)):
            self._path.touch(mode=0o600)  # SQLite gives its other files the same mode
            await lock.acquire()
        try:
            self._manage_reserve()
            yield
        finally:
            await lock.release()

    def turn_to_write(self) -> asyncio.Lock:
        """SQLite has one writer at a time, and makes the others poll. This process's writers queue instead."""
        return self._writing

    async def call(self, work: Awaitable[T]) -> T:
        """A connection that is abandoned in the middle of a call could keep the file locked."""
        return await uninterrupted(work)

    def _manage_reserve(self) -> None:
        """SQLite needs a little room even to read. So some is held back, and given up when the disk is full."""
        reserve, free = Path(f"{self._path}.reserve"), shutil.disk_usage(self._path.parent).free
        with suppress(OSError):
            if free < RESERVE_BYTES:
                reserve.unlink()
            elif free > 4 * RESERVE_BYTES and not reserve.exists():
                reserve.touch(mode=0o600)
                reserve.write_bytes(os.urandom(RESERVE_BYTES))  # zeros might be compressed away

    @staticmethod
    def _configure(connection: Any, _: object) -> None:
        with closing(connection.cursor()) as cursor:
            cursor.execute("PRAGMA journal_mode = WAL")
            cursor.execute("PRAGMA synchronous = FULL")  # an accepted job outlasts a power cut
            cursor.execute("PRAGMA secure_delete = FAST")  # a deleted password does not stay in its page
            cursor.execute("PRAGMA foreign_keys = ON")


class Postgres(Backend):
    # A process that is frozen inside a transaction must not keep its locks.
    begin = f"BEGIN; SET LOCAL idle_in_transaction_session_timeout = '{LOCK_WAIT_S}s'"

    def __init__(self, url: URL, *, pooled: bool) -> None:
        timeouts = {"connect_timeout": "5", "tcp_user_timeout": "20000", "keepalives_idle": "10"}
        url = url.set(drivername="postgresql+psycopg", query={**timeouts, **url.query})
        # A prepared statement has one plan for rare and common values alike.
        self.engine = _engine(url, pooled, pool_pre_ping=True, connect_args={"prepare_threshold": None})

    def insert(self, table: Table) -> "postgresql.Insert":
        from sqlalchemy.dialects.postgresql import insert

        return insert(table)

    @asynccontextmanager
    async def setting_up(self) -> AsyncIterator[None]:
        async with self.engine.connect() as connection:
            await connection.exec_driver_sql(f"BEGIN; SELECT pg_advisory_xact_lock({SETUP_LOCK})")
            yield


def choose_backend(settings: Settings, *, pooled: bool) -> Backend:
    if settings.database_url is None:
        if settings.store_url:
            raise InvalidError(
                "With a bucket in ACTIOND_STORE_URL, set ACTIOND_DATABASE_URL to a PostgreSQL database that every "
                "machine shares, such as postgresql://user:password@host/actiond. The records are moved there."
            )
        return Sqlite(settings.data_dir / FILE_NAME, pooled=pooled)
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    kind = url.get_backend_name()
    if kind == "sqlite" and url.database not in (None, "", ":memory:"):
        return Sqlite(Path(str(url.database)), pooled=pooled)
    # A host with an @ in it is the end of a password, which connection errors would show.
    if kind in ("postgresql", "postgres") and "@" not in f"{url.host}{url.database}":
        return Postgres(url, pooled=pooled)
    raise InvalidError(
        "ACTIOND_DATABASE_URL must be like postgresql://user:password@host/actiond or sqlite:////path/actiond.db. "
        "Write an @ in the password as %40."
    )


def _engine(url: URL, pooled: bool, **options: Any) -> AsyncEngine:
    """Transactions are begun by name, so that a lone statement costs one round trip."""
    return create_async_engine(
        url,
        isolation_level="AUTOCOMMIT",
        hide_parameters=True,
        execution_options={"preserve_rowcount": True},
        **({} if pooled else {"poolclass": NullPool}),
        **options,
    )

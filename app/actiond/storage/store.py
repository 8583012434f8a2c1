"""What must last: accepted jobs, cameras, events, examples and users' models.

It is a folder, or an S3 bucket that several machines share. Every write is atomic.
"""

import re
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

import obstore
from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import LocalStore, S3Store
from pydantic import BaseModel

from actiond.core.errors import UnavailableError
from actiond.core.settings import Settings

Record = TypeVar("Record", bound=BaseModel)


def is_id(text: str) -> bool:
    """Whether `text` is a ULID, and so safe to put in a key."""
    return bool(re.fullmatch("0[0-9A-HJKMNP-TV-Z]{25}", text))


def dated(folder: str, name: str) -> str:
    """The key for a `name` that starts with a ULID. Each subfolder spans nine hours, which keeps listings short."""
    return f"{folder}/{name[:5]}/{name}"


class Store:
    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)  # cameras' passwords are kept here
        self._folder = settings.data_dir
        self.remote = settings.store_url is not None
        self._objects: LocalStore | S3Store = LocalStore(settings.data_dir)
        if settings.store_url:
            self._objects = S3Store.from_url(
                settings.store_url,
                client_options={"allow_http": True, "timeout": timedelta(hours=6), "read_timeout": "30s"},
                retry_config={"max_retries": 3},
            )

    async def get(self, key: str) -> bytes | None:
        with _reachable(), suppress(FileNotFoundError):
            return bytes(await (await obstore.get_async(self._objects, key)).bytes_async())
        return None

    async def read(self, key: str, kind: type[Record]) -> Record | None:
        data = await self.get(key)
        return None if data is None else kind.model_validate_json(data)

    async def exists(self, key: str) -> bool:
        with _reachable(), suppress(FileNotFoundError):
            return bool(await obstore.head_async(self._objects, key))
        return False

    async def download(self, key: str, path: Path) -> None:
        with _reachable(), path.open("wb") as file:
            async for chunk in await obstore.get_async(self._objects, key):
                file.write(chunk)

    async def put(self, key: str, value: bytes | Path | BaseModel) -> None:
        with _reachable():
            await obstore.put_async(self._objects, key, value if isinstance(value, Path) else _as_bytes(value))

    async def create(self, key: str, value: bytes | BaseModel) -> bool:
        """Write `key` unless it exists, and say whether this call was the one that did."""
        with _reachable(), suppress(AlreadyExistsError):
            await obstore.put_async(self._objects, key, _as_bytes(value), mode="create")
            return True
        return False

    async def delete(self, *keys: str) -> None:
        for key in keys:
            with _reachable(), suppress(FileNotFoundError):
                await obstore.delete_async(self._objects, key)

    async def clear(self, folder: str) -> None:
        await self.delete(*(f"{folder}/{name}" for name in await self.names(folder)))
        with suppress(OSError):
            (self._folder / folder).rmdir()

    async def names(self, folder: str) -> list[str]:
        """The keys under `folder`, sorted, without that prefix."""
        with _reachable():
            listed = await obstore.list(self._objects, folder).collect_async()
        return sorted(item["path"].removeprefix(f"{folder}/") for item in listed)

    async def newest_first(self, folder: str, *, before: str = "~") -> AsyncIterator[str]:
        """The names stored with `dated` that sort before `before`."""
        with _reachable():
            listing = await obstore.list_with_delimiter_async(self._objects, folder)
        for subfolder in sorted(listing["common_prefixes"], reverse=True):
            if subfolder <= f"{folder}/{before}":
                for name in reversed(await self.names(subfolder)):
                    if name < before:
                        yield name


def _as_bytes(value: bytes | BaseModel) -> bytes:
    return value if isinstance(value, bytes) else value.model_dump_json().encode()


@contextmanager
def _reachable() -> Iterator[None]:
    try:
        yield
    except BaseError as error:
        raise UnavailableError(
            f"The store cannot be used ({type(error).__name__}). Check that it is reachable, writable and not full."
        ) from error

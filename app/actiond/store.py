"""What must last: accepted jobs, cameras, events, examples and users' models. Every write is atomic."""

from contextlib import suppress
from typing import TypeVar

import obstore
from obstore.exceptions import AlreadyExistsError
from obstore.store import LocalStore
from pydantic import BaseModel

from actiond.settings import Settings

Record = TypeVar("Record", bound=BaseModel)


class Store:
    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)  # cameras' passwords are kept here
        self._objects = LocalStore(settings.data_dir)

    async def get(self, key: str) -> bytes | None:
        try:
            return bytes(await (await obstore.get_async(self._objects, key)).bytes_async())
        except FileNotFoundError:
            return None

    async def read(self, key: str, kind: type[Record]) -> Record | None:
        data = await self.get(key)
        return None if data is None else kind.model_validate_json(data)

    async def put(self, key: str, value: bytes | BaseModel) -> None:
        await obstore.put_async(self._objects, key, _as_bytes(value))

    async def create(self, key: str, value: bytes | BaseModel) -> bool:
        """Write `key` unless it exists, and say whether this call was the one that did."""
        try:
            await obstore.put_async(self._objects, key, _as_bytes(value), mode="create")
        except AlreadyExistsError:
            return False
        return True

    async def delete(self, *keys: str) -> None:
        for key in keys:
            with suppress(FileNotFoundError):
                await obstore.delete_async(self._objects, key)

    async def names(self, folder: str) -> list[str]:
        """The keys under `folder`, sorted, without that prefix."""
        listed = await obstore.list(self._objects, folder).collect_async()
        return sorted(item["path"].removeprefix(f"{folder}/") for item in listed)

    async def clear(self, folder: str) -> None:
        await self.delete(*(f"{folder}/{name}" for name in await self.names(folder)))


def _as_bytes(value: bytes | BaseModel) -> bytes:
    return value if isinstance(value, bytes) else value.model_dump_json().encode()

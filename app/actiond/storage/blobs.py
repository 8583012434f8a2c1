"""Bytes that must last: uploads, pictures, examples' frames and users' weights.

They are kept in the data folder, or in an S3 bucket that several machines share. Every write is atomic.
"""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property
from pathlib import Path

import obstore
from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import LocalStore, S3Store

from actiond.core.concurrency import map_limited
from actiond.core.errors import UnavailableError
from actiond.core.settings import Settings
from actiond.storage.folder import make_data_folder, writing_to

MIN_PART_BYTES, MAX_PARTS = 5 << 20, 10_000
"""S3's limits on an upload in parts."""
PARALLEL_CALLS = 8


def dated(folder: str, name: str) -> str:
    """The key for a `name` that starts with a ULID. Each subfolder spans nine hours, which keeps listings short."""
    return f"{folder}/{name[:5]}/{name}"


def part_bytes(size: int) -> int:
    return max(MIN_PART_BYTES, math.ceil(size / MAX_PARTS))


class Blobs:
    """Nothing is touched until it is first used. A failure is an `UnavailableError` that names the cause."""

    def __init__(self, settings: Settings) -> None:
        self._folder, self._bucket_url = settings.data_dir, settings.store_url
        self.remote = settings.store_url is not None

    async def get(self, key: str) -> bytes | None:
        with self._explained(), suppress(FileNotFoundError):
            response = await obstore.get_async(self._objects, key)
            return bytes(await response.bytes_async())
        return None

    async def size(self, key: str) -> int | None:
        with self._explained(), suppress(FileNotFoundError):
            return (await obstore.head_async(self._objects, key))["size"]
        return None

    async def download(self, key: str, path: Path) -> None:
        with self._explained():
            response = await obstore.get_async(self._objects, key)
            with writing_to(path.parent), path.open("wb") as file:
                async for chunk in response:
                    file.write(chunk)

    async def put(self, key: str, value: bytes | Path) -> None:
        size = value.stat().st_size if isinstance(value, Path) else len(value)
        with self._explained():
            await obstore.put_async(self._objects, key, value, chunk_size=part_bytes(size), max_concurrency=8)

    async def create(self, key: str, value: bytes) -> None:
        """Write `key` unless it exists."""
        with self._explained(), suppress(AlreadyExistsError):
            await obstore.put_async(self._objects, key, value, mode="create")

    async def delete(self, *keys: str) -> None:
        async def delete_one(key: str) -> None:
            with self._explained(), suppress(FileNotFoundError):
                await obstore.delete_async(self._objects, key)

        await map_limited(delete_one, keys, limit=PARALLEL_CALLS)

    async def clear(self, folder: str) -> None:
        await self.delete(*(f"{folder}/{name}" for name in await self.names(folder)))
        self.prune(folder)

    def prune(self, folder: str) -> None:
        """Remove the empty directories that deleting leaves in the data folder."""
        top = self._folder / folder
        for directory in sorted([top, *top.glob("**/")], reverse=True):
            with suppress(OSError):
                directory.rmdir()

    async def names(self, folder: str) -> list[str]:
        """The keys under `folder`, sorted, without that prefix."""
        with self._explained():
            listed = await obstore.list(self._objects, folder).collect_async()
        return sorted(item["path"].removeprefix(f"{folder}/") for item in listed)

    async def subfolders(self, folder: str | None = None) -> list[str]:
        with self._explained():
            listing = await obstore.list_with_delimiter_async(self._objects, folder)
        return sorted(listing["common_prefixes"])

    async def clear_dated(self, folder: str, *, before: str) -> None:
        """Delete the subfolders made by `dated` that are wholly older than the ULID `before`."""
        for subfolder in await self.subfolders(folder):
            if subfolder < f"{folder}/{before[:5]}":
                await self.clear(subfolder)

    @cached_property
    def _objects(self) -> LocalStore | S3Store:
        if self._bucket_url is None:
            return LocalStore(make_data_folder(self._folder))
        return S3Store.from_url(
            self._bucket_url,
            disable_bulk_delete=True,  # Google Cloud Storage has no `POST ?delete`
            client_options={"allow_http": True, "timeout": timedelta(hours=6), "read_timeout": "30s"},
            retry_config={"max_retries": 3},
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError) as error:
            # The library's own text may hold a signed URL, so only S3's code or the system's words are passed on.
            named = re.search(r"<Code>(\w+)</Code>|: ([\w -]+) \(os error", str(error))
            cause = (named[1] or named[2]) if named else type(error).__name__
            if self.remote:
                advice = "Check its name in ACTIOND_STORE_URL, and the AWS_ settings."
                raise UnavailableError(f"The bucket {self._bucket_url} cannot be used ({cause}). {advice}") from None
            advice = "Check that it is writable and not full."
            raise UnavailableError(f"The data folder {self._folder} cannot be used ({cause}). {advice}") from None

"""Videos on their way to a worker. Each is deleted when its request or job ends, or soon after its owner dies."""

import asyncio
import hashlib
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ulid import ULID

from actiond.core.errors import InvalidError, TooLargeError, UnavailableError
from actiond.core.settings import Settings
from actiond.storage.broker import Broker
from actiond.storage.broker.leases import LEASE_S, lease_key
from actiond.storage.store import Store

DISK_CHECK_BYTES = 16 << 20


class Upload:
    """A file that is written as it arrives, and hashed on the way."""

    def __init__(self, path: Path, file: BinaryIO, settings: Settings) -> None:
        self.path, self._file, self._settings = path, file, settings
        self.size = 0
        self.digest = hashlib.sha256()

    def expect(self, size: int) -> None:
        """Refuse now if `size` more bytes will not fit."""
        if self.size + size > self._settings.max_upload:
            limit = self._settings.max_upload.human_readable()
            raise TooLargeError(f"The video is over {limit}. Cut it, or raise ACTIOND_MAX_UPLOAD.")
        if shutil.disk_usage(self.path.parent).free - size < self._settings.min_free_disk:
            raise _disk_full()

    def write(self, data: bytes) -> None:
        end = self.size + len(data)
        if not self.size or end // DISK_CHECK_BYTES > self.size // DISK_CHECK_BYTES or end > self._settings.max_upload:
            self.expect(len(data))
        try:
            self._file.write(data)
            self._file.flush()
        except OSError:
            raise _disk_full() from None
        self.digest.update(data)
        self.size = end

    def finish(self) -> None:
        if not self.size:
            raise InvalidError("The video is empty. Send it as the multipart field `file`, or as the body.")

    def sync(self) -> None:
        os.fsync(self._file.fileno())


class Uploads:
    def __init__(self, settings: Settings, store: Store, broker: Broker) -> None:
        self._settings, self._store, self._broker = settings, store, broker
        self._folder = settings.data_dir / "uploads"
        self._folder.mkdir(exist_ok=True)
        self._held: set[str] = set()
        self._unowned_since: dict[str, float] = {}

    @asynccontextmanager
    async def create(self) -> AsyncIterator[Upload]:
        async with self._scratch() as path:
            with path.open("wb") as file:
                yield Upload(path, file, self._settings)

    @asynccontextmanager
    async def share(self, upload: Upload) -> AsyncIterator[str]:
        """Let any worker read the upload, under the name given, until the block ends."""
        name = upload.path.name
        try:
            if self._store.remote:
                await self._store.put(f"uploads/{name}", upload.path)
            yield name
        finally:
            if self._store.remote:
                await self.discard(name)

    async def keep(self, upload: Upload, name: str) -> None:
        """Keep the upload for the job `name`, safe from a power cut."""
        if self._store.remote:
            await self._store.put(f"uploads/{name}", upload.path)
        else:
            await asyncio.to_thread(upload.sync)
            upload.path.replace(self._folder / name)

    async def discard(self, name: str) -> None:
        await self._store.delete(f"uploads/{name}")

    @asynccontextmanager
    async def local(self, name: str) -> AsyncIterator[Path]:
        """A shared or kept upload, as a file on this machine."""
        if not self._store.remote:
            yield self._folder / name
            return
        async with self._scratch() as path:
            with suppress(FileNotFoundError):  # the decoder will find no video, and say so
                await self._store.download(f"uploads/{name}", path)
            yield path

    async def exists(self, name: str) -> bool:
        return await self._store.exists(f"uploads/{name}")

    async def renew(self) -> None:
        """Tell other processes that this one's files are still in use."""
        for name in list(self._held):
            await self._broker.set(lease_key(name), b"", LEASE_S)

    async def sweep(self, jobs: set[str]) -> None:
        """Delete files that belong to none of `jobs` and that no process has spoken for in a while."""
        names = list({path.name for path in self._folder.iterdir()}.union(await self._store.names("uploads")) - jobs)
        leases = await self._broker.get_many([lease_key(name) for name in names])
        now = asyncio.get_running_loop().time()
        self._unowned_since = {
            name: self._unowned_since.get(name, now)
            for name, lease in zip(names, leases, strict=True)
            if lease is None and name not in self._held
        }
        for name, since in self._unowned_since.items():
            if now - since > LEASE_S:
                (self._folder / name).unlink(missing_ok=True)
                await self.discard(name)

    @asynccontextmanager
    async def _scratch(self) -> AsyncIterator[Path]:
        path = self._folder / f"{ULID()}.part"
        self._held.add(path.name)
        try:
            yield path
        finally:
            self._held.remove(path.name)
            path.unlink(missing_ok=True)


def _disk_full() -> UnavailableError:
    return UnavailableError("The server's disk is too full for this video. Try again when running jobs have ended.")

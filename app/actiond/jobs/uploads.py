"""Videos on their way to a worker. Each is deleted when its request or job ends, or soon after its owner dies."""

import asyncio
import hashlib
import os
import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ulid import ULID

from actiond.core.errors import InvalidError, TooLargeError, UnavailableError
from actiond.core.settings import Settings
from actiond.storage.blobs import Blobs
from actiond.storage.broker import Broker
from actiond.storage.broker.leases import LEASE_S, lease_key
from actiond.storage.folder import make_data_folder, writing_to

DISK_CHECK_BYTES = 16 << 20
SWEEP_EVERY_S = 4
SWEEPS_BEFORE_DELETING = 3
"""A file must be found unowned this many times in a row, which gives its owner time to speak after any outage."""


class NoRoomError(UnavailableError):
    """The video is too large for the disk, and would be even if every other upload were gone."""

    def __init__(self, *, is_certain: bool) -> None:
        super().__init__("The server's disk has no room for this video. Free some, or lower ACTIOND_MIN_FREE_DISK.")
        self.is_certain = is_certain
        """Whether it would not fit even on the empty disk."""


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
        _check_disk(self.path.parent, self._settings.min_free_disk, written=self.size, more=size)

    def write(self, data: bytes) -> None:
        end = self.size + len(data)
        if not self.size or end // DISK_CHECK_BYTES > self.size // DISK_CHECK_BYTES or end > self._settings.max_upload:
            self.expect(len(data))
        try:
            self._file.write(data)
            self._file.flush()
        except OSError:
            self.expect(len(data))
            raise _disk_full() from None
        self.digest.update(data)
        self.size = end

    def finish(self) -> None:
        if not self.size:
            raise InvalidError("The video is empty. Send it as the multipart field `file`, or as the body.")

    def move_durably(self, path: Path) -> None:
        """Give the file its lasting name, safe from a power cut."""
        os.fsync(self._file.fileno())
        self.path.replace(path)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


class Uploads:
    def __init__(self, settings: Settings, blobs: Blobs, broker: Broker) -> None:
        self._settings, self._blobs, self._broker = settings, blobs, broker
        self._folder = settings.data_dir / "uploads"
        self._held: set[str] = set()
        self._times_unowned: dict[str, int] = {}

    def make_folder(self) -> None:
        with writing_to(make_data_folder(self._settings.data_dir)):
            self._folder.mkdir(exist_ok=True)

    @asynccontextmanager
    async def create(self) -> AsyncIterator[Upload]:
        with self._scratch() as path:
            with writing_to(self._folder):
                file = path.open("wb")
            try:
                yield Upload(path, file, self._settings)
            finally:
                with suppress(OSError):  # on a full disk, closing repeats the write that failed
                    file.close()

    @asynccontextmanager
    async def share(self, upload: Upload) -> AsyncIterator[str]:
        """Let any worker read the upload, under the name given, until the block ends."""
        name = upload.path.name
        try:
            if self._blobs.remote:
                await self._blobs.put(f"uploads/{name}", upload.path)
            yield name
        finally:
            if self._blobs.remote:
                await self.discard(name)

    @asynccontextmanager
    async def keep(self, upload: Upload, job_id: str) -> AsyncIterator[None]:
        """Keep the upload for a job that the block records. If it records none, a sweep deletes the upload."""
        with self._holding(job_id):
            if self._blobs.remote:
                await self._blobs.put(f"uploads/{job_id}", upload.path)
            else:
                with writing_to(self._folder):
                    await asyncio.to_thread(upload.move_durably, self._folder / job_id)
            yield

    async def discard(self, name: str) -> None:
        await self._blobs.delete(f"uploads/{name}")

    @asynccontextmanager
    async def local(self, name: str) -> AsyncIterator[Path]:
        """A shared or kept upload, as a file on this machine."""
        if not self._blobs.remote:
            yield self._folder / name
            return
        with self._scratch() as path:
            size = await self._blobs.size(f"uploads/{name}")
            if size is not None:  # otherwise the decoder will find no video, and say so
                _check_disk(self._folder, self._settings.min_free_disk, written=0, more=size)
                await self._blobs.download(f"uploads/{name}", path)
            yield path

    async def exists(self, name: str) -> bool:
        return await self._blobs.size(f"uploads/{name}") is not None

    async def renew(self) -> None:
        """Tell other processes that this one's files are still in use."""
        for name in list(self._held):
            await self._broker.set(lease_key(name), b"", LEASE_S)

    async def sweep(self, job_ids: set[str]) -> None:
        """Delete files that belong to none of `job_ids` and that no process has spoken for in a while."""
        earlier, self._times_unowned = self._times_unowned, {}  # a sweep that fails starts every count again
        present = {path.name for path in self._folder.glob("*")}.union(await self._blobs.names("uploads"))
        names = list(present - job_ids - self._held)
        leases = await self._broker.get_many([lease_key(name) for name in names])
        for name, lease in zip(names, leases, strict=True):
            if lease is None:
                self._times_unowned[name] = earlier.get(name, 0) + 1
        for name, times in self._times_unowned.items():
            if times >= SWEEPS_BEFORE_DELETING:
                (self._folder / name).unlink(missing_ok=True)
                await self.discard(name)

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        self.make_folder()
        path = self._folder / f"{ULID()}.part"
        with self._holding(path.name):
            try:
                yield path
            finally:
                with suppress(OSError):  # it was moved, or never made
                    path.unlink()

    @contextmanager
    def _holding(self, name: str) -> Iterator[None]:
        self._held.add(name)
        try:
            yield
        finally:
            self._held.remove(name)


def _check_disk(folder: Path, min_free: int, *, written: int, more: int) -> None:
    """Refuse `more` bytes of a video that has `written` in `folder` already, saying whether waiting could help."""
    disk = shutil.disk_usage(folder)
    if disk.free - more >= min_free:
        return
    if written + more > disk.total - min_free:
        raise NoRoomError(is_certain=True)
    disk_is_full = disk.free + written <= min_free
    fits_alone = disk.free + _bytes_in(folder) - written - more >= min_free
    raise _disk_full() if disk_is_full or fits_alone else NoRoomError(is_certain=False)


def _bytes_in(folder: Path) -> int:
    total = 0
    for path in folder.iterdir():
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


def _disk_full() -> UnavailableError:
    return UnavailableError("The server's disk is too full for this video. Try again when running jobs have ended.")

"""Where a video's bytes are: in a user's own file, or among the blobs if it was uploaded.

cuts/ID/    on each machine, for a while: clips cut from the video, and its copy from the bucket
"""

import asyncio
import os
import shutil
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote_to_bytes

from sqlalchemy import Row, select
from ulid import ULID

from actiond.core.errors import ConflictError
from actiond.core.settings import Settings
from actiond.storage.blobs import Blobs
from actiond.storage.database import Database
from actiond.storage.folder import writing_to
from actiond.storage.tables.library import video_files

KEPT_S = 600
"""How long an unused folder of cuts is kept."""


def stored_path(path: Path) -> str:
    """Any path as text that a database accepts."""
    return quote(os.fsencode(path), safe="/ ")


def real_path(stored: str) -> Path:
    return Path(os.fsdecode(unquote_to_bytes(stored)))


def identity_of(facts: os.stat_result) -> str:
    return f"{facts.st_size} {facts.st_mtime_ns} {facts.st_ino}"


def is_in_place(file: Row[Any]) -> bool:
    """Whether a file is still what was indexed. Some drives number their inodes afresh at each mounting."""
    try:
        identity = identity_of(real_path(file.path).stat())
    except OSError:
        return False
    return bool(identity.split()[:2] == file.identity.split()[:2])


class Originals:
    def __init__(self, settings: Settings, database: Database, blobs: Blobs) -> None:
        self._database, self._blobs = database, blobs
        self._uploaded, self._cuts = settings.data_dir / "videos", settings.data_dir / "cuts"

    async def paths(self, ids: Collection[str]) -> dict[str, Path]:
        """For each video that has files of a user's own: one that is in place, or else any."""
        files = (await self._database.execute(select(video_files).where(video_files.c.video.in_(ids)))).all()
        ordered = await asyncio.to_thread(sorted, files, key=is_in_place)
        return {file.video: real_path(file.path) for file in ordered}

    async def local(self, video: Row[Any]) -> Path:
        """The video as a file on this machine."""
        for file in await self._database.execute(select(video_files).where(video_files.c.video == video.id)):
            if await asyncio.to_thread(is_in_place, file):
                return real_path(file.path)
        if video.job and await self._blobs.size(_key(video.id)) is not None:
            return await self._downloaded(video.id) if self._blobs.remote else self._uploaded / video.id
        raise ConflictError(
            "This video's file is not where it was indexed, or has changed. Plug its drive into this machine, or "
            "run `actiond index` on the place where it is now."
        )

    async def keep(self, id: str, path: Path) -> None:
        """Keep an uploaded file for good. In the data folder it gets a second name, which takes no room."""
        if await self._blobs.size(_key(id)) is not None:
            return
        if self._blobs.remote or not await asyncio.to_thread(self._link, id, path):
            await self._blobs.put(_key(id), path)

    async def discard(self, id: str, *, uploaded: bool) -> None:
        if uploaded:
            await self._blobs.delete(_key(id))
        await asyncio.to_thread(shutil.rmtree, self._cuts / id, ignore_errors=True)

    async def uploaded_ids(self) -> list[str]:
        return await self._blobs.names("videos")

    def cuts_folder(self, id: str) -> Path:
        folder = self._cuts / id
        with writing_to(self._cuts):
            folder.mkdir(parents=True, exist_ok=True)
            os.utime(folder)
        return folder

    async def sweep(self) -> None:
        await asyncio.to_thread(self._sweep)

    def _sweep(self) -> None:
        for folder in self._cuts.glob("*"):
            with suppress(FileNotFoundError):
                used_at = max(path.stat().st_mtime for path in [folder, *folder.iterdir()])
                if used_at < time.time() - KEPT_S:
                    shutil.rmtree(folder, ignore_errors=True)

    def _link(self, id: str, path: Path) -> bool:
        """False if the file system has no hard links."""
        try:
            self._uploaded.mkdir(exist_ok=True)
            with path.open("rb") as file:
                os.fsync(file.fileno())
            os.link(path, self._uploaded / id)
        except OSError:
            return False
        return True

    async def _downloaded(self, id: str) -> Path:
        copy = self.cuts_folder(id) / "original"
        if not copy.exists():
            partial = copy.with_name(f"{ULID()}.part")
            try:
                await self._blobs.download(_key(id), partial)
                partial.replace(copy)
            finally:
                partial.unlink(missing_ok=True)
        return copy


def _key(id: str) -> str:
    return f"videos/{id}"

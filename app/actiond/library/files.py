"""Users' own files, which are indexed where they lie and known by their content.

A file is read again only if its size or one of its times has changed, and not if it has merely been moved within its
drive. It is then known by the digest of all its bytes: a sample of them would miss an edit that keeps the size.
"""

import asyncio
import hashlib
import os
import stat
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Row, delete, select, update

from actiond.core.errors import InvalidError
from actiond.core.labels import tidy
from actiond.library.exports import printable
from actiond.library.originals import identity_of, real_path, stored_path
from actiond.library.videos import Videos
from actiond.schema.library import tidy_folder
from actiond.storage.database import Database
from actiond.storage.tables.library import video_files, videos

LATEST_TIME_S = 2**33
"""Damaged media have times beyond what a date can hold."""


class Files:
    def __init__(self, database: Database, videos: Videos) -> None:
        self._database, self._videos = database, videos

    async def register(self, path: Path, folder: Path) -> str:
        """The id of the video in the file at the absolute `path`. It is shown as lying in `folder`."""
        facts = await asyncio.to_thread(_stat, path)
        file = {"path": stored_path(path), "identity": identity_of(facts), "changed_ns": facts.st_ctime_ns}
        alike = await self._where(video_files.c.identity == file["identity"])
        for known in alike:
            if known.path == file["path"] and known.changed_ns == file["changed_ns"]:
                return str(known.video)
        moved_from = await asyncio.to_thread(_missing, alike)
        if moved_from:
            digest = (await self._videos.row(moved_from[0].video)).digest
        else:
            digest = await asyncio.to_thread(_digest, path, facts)
        names = {"source": tidy(printable(path.name)), "folder": tidy_folder(printable(folder))}
        recorded_at = min(max(facts.st_mtime, 0), LATEST_TIME_S)
        async with self._database.transaction() as transaction:
            id = await self._videos.add(
                transaction, digest=digest, size=facts.st_size, recorded_at=recorded_at, **names
            )
            row = {**file, "video": id, "folder": names["folder"]}
            insert = transaction.insert(video_files).values(row)
            await transaction.execute(insert.on_conflict_do_update(index_elements=["path"], set_=row))
        await self._follow_move(id, names)
        return id

    async def prune(self, folder: Path) -> int:
        """Forget the files under `folder` that are gone, and say how many."""
        gone = await asyncio.to_thread(_missing, await self._where(lies_under(folder)))
        for file in gone:
            await self._database.execute(delete(video_files).where(video_files.c.path == file.path))
        return len(gone)

    async def _follow_move(self, id: str, names: dict[str, str]) -> None:
        """Forget the video's files that are gone, and show it under the new `names` unless its old ones still hold."""
        files = await self._where(video_files.c.video == id)
        gone = {file.path for file in await asyncio.to_thread(_missing, files)}
        if gone:
            await self._database.execute(delete(video_files).where(video_files.c.path.in_(gone)))
        video = await self._videos.row(id)
        present = {(tidy(printable(real_path(f.path).name)), f.folder) for f in files if f.path not in gone}
        if (video.source, video.folder) not in present and not video.job:
            await self._database.execute(update(videos).where(videos.c.id == id).values(names))

    async def _where(self, condition: ColumnElement[bool]) -> list[Row[Any]]:
        return list(await self._database.execute(select(video_files).where(condition)))


def lies_under(folder: Path) -> ColumnElement[bool]:
    """A range, because SQLite's LIKE ignores letter case. `0` is the character after `/`."""
    prefix = stored_path(folder).rstrip("/")
    return (video_files.c.path > f"{prefix}/") & (video_files.c.path < f"{prefix}0")


def _stat(path: Path) -> os.stat_result:
    try:
        facts = path.stat()
    except OSError as error:
        raise InvalidError(f"The file cannot be opened: {error.strerror}.") from None
    if not stat.S_ISREG(facts.st_mode):
        raise InvalidError("This is not an ordinary file. Save the video first.")
    return facts


def _digest(path: Path, facts: os.stat_result) -> str:
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InvalidError(f"The file cannot be read: {error.strerror}.") from None
    if identity_of(_stat(path)) != identity_of(facts):
        raise InvalidError("The file is still being written. Index it when it is complete.")
    return digest


def _missing(files: list[Row[Any]]) -> list[Row[Any]]:
    return [file for file in files if not os.path.lexists(real_path(file.path))]

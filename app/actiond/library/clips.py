"""Clips of the library's videos. A player asks for one in several pieces, so each is kept for a while."""

import asyncio
import json
from pathlib import Path
from weakref import WeakValueDictionary

from ulid import ULID

from actiond.core.errors import InvalidError, TooLargeError
from actiond.core.settings import Settings
from actiond.library.videos import Videos
from actiond.video.cutting import cut

LONGEST_S = 3600
MOST_AT_ONCE = 2
MOST_KEPT_BYTES = 1 << 30
"""Of one video's clips."""


class Clips:
    def __init__(self, settings: Settings, videos: Videos) -> None:
        self._videos, self._patience_s = videos, settings.decoder_patience_s
        self._slots = asyncio.Semaphore(MOST_AT_ONCE)
        self._cutting: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()

    async def clip(self, id: str, start_s: float, end_s: float | None) -> Path:
        """An MP4 on this machine. An end beyond the video's is taken as the video's."""
        video = await self._videos.row(id)
        if video.facts is None:
            raise InvalidError("This video has not been read yet. Try again when its indexing has begun.")
        duration_s = json.loads(video.facts)["duration_s"]
        if start_s >= duration_s:
            raise InvalidError(f"start_s is {start_s:g}, but the video ends at {duration_s:.2f} s.")
        end_s = min(end_s or duration_s, duration_s)
        if end_s - start_s > LONGEST_S:
            raise TooLargeError("A clip may last an hour. Set start_s and end_s closer together.")
        path = self._videos.originals.cuts_folder(video.id) / f"{start_s:.3f}-{end_s:.3f}.mp4"
        async with self._cutting.setdefault(path, asyncio.Lock()):
            if not path.exists():
                source = await self._videos.originals.local(video)
                async with self._slots:
                    _make_room(path.parent)
                    await self.write(source, path, start_s, end_s)
        return path

    async def write(self, source: Path, path: Path, start_s: float, end_s: float) -> None:
        """`path` appears only when it is whole."""
        partial = path.with_name(f".{ULID()}.part")
        try:
            await cut(source, partial, start_s, end_s, patience_s=self._patience_s)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def _make_room(folder: Path) -> None:
    clips = sorted(((path.stat(), path) for path in folder.glob("*.mp4")), key=lambda clip: -clip[0].st_mtime)
    kept_bytes = 0
    for facts, path in clips:
        if kept_bytes > MOST_KEPT_BYTES:
            path.unlink(missing_ok=True)
        kept_bytes += facts.st_size

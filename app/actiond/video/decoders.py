"""Files opened in decoder processes, which are kept between files."""

import asyncio
import ctypes
from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from pathlib import Path
from typing import Any, cast

from actiond.core.errors import ActiondError, CrashError, InvalidError
from actiond.schema.video import VideoInfo
from actiond.video.file import VideoFile
from actiond.video.frames import Frame, View
from actiond.video.process import Child, Parent
from actiond.video.sampling import Span

BATCH = 8
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
"""glibc's numbers for two of its settings."""


class Video:
    """A `VideoFile` in another process."""

    span: Span
    has_pictures = True

    def __init__(self, child: Child, patience_s: float) -> None:
        self._child, self._patience_s = child, patience_s
        self.reusable = True
        """False while a call is unanswered, and for good if it never is."""

    async def refine(self, count: int, *, cheap: bool, then: Sequence[int] = ()) -> list[Frame]:
        return cast(list[Frame], await self.call("refine", count, cheap, then))

    async def frames(
        self, spans: Sequence[Span], count: int, *, cheap: bool, memory: int, edited: bool = False
    ) -> AsyncGenerator[list[Frame], None]:
        """`count` frames from each span, in batches; the next batch is decoded while the caller works."""
        await self.call("plan", spans, count, cheap, memory, edited)
        upcoming = asyncio.create_task(self.call("take", BATCH))
        try:
            while batch := await upcoming:
                upcoming = asyncio.create_task(self.call("take", BATCH))
                yield batch
        finally:
            upcoming.cancel()

    async def report(self) -> tuple[VideoInfo, list[str]]:
        return cast(tuple[VideoInfo, list[str]], await self.call("report"))

    async def call(self, *request: object) -> Any:
        self.reusable = False
        await self._child.send(request)
        try:
            answer = await self._child.receive(patience_s=self._patience_s)
        except ActiondError as error:
            self.reusable = not isinstance(error, CrashError)
            raise
        self.reusable = True
        return answer


class Decoders:
    """A pool of decoder processes. Background work decodes in processes that yield the CPU to the rest."""

    def __init__(self, cores: int, *, patience_s: float) -> None:
        self._cores, self._patience_s = cores, patience_s
        self._idle: defaultdict[bool, list[Child]] = defaultdict(list)
        self._open = 0

    async def warm(self) -> None:
        self._idle[False].append(await Child.start(_serve))

    @asynccontextmanager
    async def open(
        self,
        path: Path,
        view: View,
        *,
        start_s: float = 0,
        duration_s: float | None = None,
        track: int | None = None,
        background: bool = False,
    ) -> AsyncIterator[Video]:
        idle = self._idle[background]
        while idle and not idle[-1].alive:
            idle.pop().kill()
        child = idle.pop() if idle else await Child.start(_serve, niceness=10 if background else 0)
        video = Video(child, self._patience_s)
        self._open += 1
        threads = min(max(self._cores // self._open, 1), 8)  # a lone file gets every core
        try:
            options = {"start_s": start_s, "duration_s": duration_s, "track": track, "threads": threads}
            video.span = await video.call(path.absolute(), view, options)
            yield video
        finally:
            self._open -= 1
            if video.reusable and len(idle) < 2 * self._cores:
                await child.send(None)
                idle.append(child)
            else:
                child.kill()

    def close(self) -> None:
        for children in self._idle.values():
            while children:
                children.pop().kill()


def _serve(parent: Parent) -> None:
    """Open a file, answer calls on it until None comes, and wait for the next."""
    _keep_freed_memory()
    while True:
        if (opening := parent.receive()) is None:
            continue
        path, view, options = opening
        try:
            with closing(VideoFile(path, view, **options, pulse=parent.pulse)) as video:
                parent.send(video.span())
                while (request := parent.receive()) is not None:
                    parent.send(getattr(video, request[0])(*request[1:]))
        except ActiondError as error:
            parent.send(error)
        except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
            parent.send(InvalidError(f"The file cannot be opened: {error.strerror}."))


def _keep_freed_memory() -> None:
    """glibc gives a freed picture's pages back at once, and faulting new ones in is a tenth of decoding 1080p."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_MMAP_THRESHOLD, 32 << 20)
        mallopt(M_TRIM_THRESHOLD, 64 << 20)

"""The pool of ONNX workers: a thread per core, taking the most urgent work first."""

import asyncio
import heapq
import itertools
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from enum import IntEnum
from typing import Any, TypeVar

from actiond.models.base import Encoded, Encoder
from actiond.video.frames import Frame

T = TypeVar("T")

MOST_FRAMES = 4
"""Per call. Larger batches are barely faster, and would keep urgent work waiting."""


class Priority(IntEnum):
    LIVE = 0
    REQUEST = 1
    JOB = 2


class InferencePool:
    def __init__(self, count: int) -> None:
        self.count = count
        self._threads = ThreadPoolExecutor(count, thread_name_prefix="onnx")
        self._waiting: list[tuple[Priority, int, Callable[[], Any], asyncio.Future[Any]]] = []
        self._turns = itertools.count()
        self._busy = 0

    def run(self, priority: Priority, work: Callable[..., T], *args: Any) -> "asyncio.Future[T]":
        """Queue `work(*args)`. Cancelling the future takes it off the queue."""
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (priority, next(self._turns), lambda: work(*args), future))
        self._dispatch()
        return future

    async def encode(
        self, priority: Priority, encoder: Encoder, frames: Sequence[Frame], *, in_order: bool
    ) -> list[Encoded]:
        """Encode `frames` a few at a time, across all idle workers unless they must go `in_order`."""
        idle = 1 if in_order else max(self.count - self._busy, 1)
        size = min(max(math.ceil(len(frames) / idle), 1), MOST_FRAMES)
        batches = [frames[start : start + size] for start in range(0, len(frames), size)]
        if in_order:
            encoded = [await self.run(priority, encoder, batch) for batch in batches]
        else:
            encoded = await asyncio.gather(*(self.run(priority, encoder, batch) for batch in batches))
        pairs = zip(frames, itertools.chain.from_iterable(encoded), strict=True)
        return [Encoded(frame.time_s, features, frame) for frame, features in pairs]

    def close(self) -> None:
        self._waiting.clear()
        self._threads.shutdown()

    def _dispatch(self) -> None:
        while self._waiting and self._busy < self.count:
            *_, work, future = heapq.heappop(self._waiting)
            if not future.cancelled():
                self._start(work, future)

    def _start(self, work: Callable[[], Any], future: "asyncio.Future[Any]") -> None:
        def finish(done: "asyncio.Future[Any]") -> None:
            self._busy -= 1
            self._dispatch()
            if error := done.exception():
                if not future.cancelled():
                    future.set_exception(error)
            elif not future.cancelled():
                future.set_result(done.result())

        self._busy += 1
        asyncio.wrap_future(self._threads.submit(work)).add_done_callback(finish)

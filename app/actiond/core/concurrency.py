"""Patterns that asyncio leaves to its users."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn, TypeVar

from actiond.core.errors import ActiondError, UnavailableError

Item = TypeVar("Item")
T = TypeVar("T")

log = logging.getLogger(__name__)


async def race(*work: Coroutine[Any, Any, T]) -> T:
    """The outcome of whichever finishes first. The rest are cancelled and waited for."""
    tasks = [asyncio.create_task(coroutine) for coroutine in work]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task.done()).result()
    finally:
        await cancel(tasks)


async def map_limited(work: Callable[[Item], Awaitable[T]], items: Iterable[Item], *, limit: int) -> list[T]:
    """`work` on every item, `limit` at a time, with results in order. The first error stops the rest."""
    numbered, results = enumerate(items), dict[int, T]()

    async def drain() -> None:
        for number, item in numbered:
            results[number] = await work(item)

    tasks = [asyncio.create_task(drain()) for _ in range(limit)]
    try:
        await asyncio.gather(*tasks)
    finally:
        await cancel(tasks)
    return [results[number] for number in range(len(results))]


async def cancel(tasks: Iterable["asyncio.Task[Any]"]) -> None:
    """Cancel tasks and wait until they have cleaned up."""
    tasks = list(tasks)
    while running := [task for task in tasks if not task.done()]:
        for task in running:
            task.cancel()
        # Before Python 3.12, `wait_for` in a library can swallow a cancellation; so ask again.
        await asyncio.wait(running, timeout=2)
    for task in tasks:
        if not task.cancelled():
            task.exception()  # whoever cared about it has seen it


async def uninterrupted(work: Awaitable[T]) -> T:
    """Let `work` finish even if the caller is cancelled, which takes effect afterwards."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        while not task.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([task])
        await cancel([task])
        raise


async def patiently(work: Callable[[], Awaitable[T]], *, pause_s: float = 1) -> T:
    """Try `work` until what it needs is available again."""
    while True:
        try:
            return await work()
        except UnavailableError as error:
            log.warning("%s", error)
            await asyncio.sleep(pause_s)


async def every(interval_s: float, chore: Callable[[], Awaitable[object]]) -> NoReturn:
    """Do `chore` for ever, whatever it raises."""
    while True:
        with surviving():
            await chore()
        await asyncio.sleep(interval_s)


@contextmanager
def surviving() -> Iterator[None]:
    """Log a failure of background work, which has nobody to raise it to."""
    try:
        yield
    except ActiondError as error:
        log.warning("%s", error)
    except Exception:
        log.exception("Unexpected failure")

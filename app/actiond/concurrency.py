"""Patterns that asyncio leaves to its users."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from typing import Any, TypeVar

Item = TypeVar("Item")
T = TypeVar("T")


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
    tasks = list(tasks)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)

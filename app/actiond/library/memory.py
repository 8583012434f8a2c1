"""A worker's copy of the index, which is searched whole for every query.

Parts only ever get higher ids, so catching up is one query. A part that has been deleted is noticed when it would be
a hit, and the copy is read afresh once many have been.
"""

import asyncio
import time
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from actiond.core.arrays import Floats
from actiond.library.entries import ENTRY, Entries, Query, logits
from actiond.library.parts import Parts
from actiond.recognition.pool import InferencePool, Priority

BLOCK = 1 << 15
"""Entries. Memory grows by blocks, so nothing is copied, and each is scored as one short piece of work."""
PARTS_AT_ONCE = 500
RECOUNT_S = 60
MOST_DELETED = 0.25

Numbers = NDArray[np.int64]


@dataclass(frozen=True)
class Candidates:
    """Entries with their parts, their numbers within those, and how well they match."""

    entries: Entries
    parts: Numbers
    numbers: Numbers
    logits: Floats

    def __getitem__(self, which: np.ndarray | slice) -> "Candidates":
        return Candidates(self.entries[which], self.parts[which], self.numbers[which], self.logits[which])


class _Block:
    def __init__(self) -> None:
        self.entries = np.empty(BLOCK, ENTRY)
        self.parts, self.numbers = np.empty(BLOCK, np.int64), np.empty(BLOCK, np.int32)
        self.is_deleted = np.zeros(BLOCK, bool)
        self.size = 0

    def append(self, part: int, entries: Entries) -> None:
        rows = slice(self.size, self.size + len(entries))
        self.entries[rows], self.parts[rows], self.numbers[rows] = entries, part, np.arange(len(entries))
        self.size = rows.stop

    def logits(self, query: Query, allowed: Numbers | None) -> Floats:
        size = self.size  # more may be appended meanwhile
        is_wanted = ~self.is_deleted[:size]
        if allowed is not None:
            is_wanted &= np.isin(self.parts[:size], allowed)
        padded = np.full(BLOCK, -np.inf, np.float32)
        if is_wanted.any():
            padded[:size] = np.where(is_wanted, logits(self.entries[:size], query), -np.inf)
        return padded


class MemoryIndex:
    def __init__(self, parts: Parts, pool: InferencePool) -> None:
        self._parts, self._pool = parts, pool
        self._blocks: list[_Block] = []
        self._latest_part = self._part_count = 0
        self._counted_at = time.monotonic()
        self._refreshing = asyncio.Lock()

    def __len__(self) -> int:
        return sum(block.size for block in self._blocks)

    async def refresh(self) -> None:
        async with self._refreshing:
            if time.monotonic() - self._counted_at > RECOUNT_S:
                self._counted_at = time.monotonic()
                if await self._parts.count() < (1 - MOST_DELETED) * self._part_count:
                    self._blocks, self._latest_part, self._part_count = [], 0, 0
            while parts := await self._parts.after(self._latest_part, PARTS_AT_ONCE):
                for id, entries in parts:
                    if not self._blocks or self._blocks[-1].size + len(entries) > BLOCK:
                        self._blocks.append(_Block())
                    self._blocks[-1].append(id, entries)
                    self._latest_part = id
                    self._part_count += 1

    async def best(self, query: Query, count: int, allowed: Numbers | None) -> Candidates:
        """The `count` best entries, best first; if `allowed` is given, of those parts only."""
        blocks = list(self._blocks) or [_Block()]
        scoring = (self._pool.run(Priority.REQUEST, block.logits, query, allowed) for block in blocks)
        return await self._pool.run(Priority.REQUEST, _best_of, blocks, await asyncio.gather(*scoring), count)

    def forget(self, parts: Collection[int]) -> None:
        for block in self._blocks:
            block.is_deleted[: block.size] |= np.isin(block.parts[: block.size], list(parts))


def _best_of(blocks: list[_Block], scored: list[Floats], count: int) -> Candidates:
    everything = np.concatenate(scored)
    places = np.flatnonzero(np.isfinite(everything))
    if len(places) > count:
        places = np.sort(places[np.argpartition(-everything[places], count)[:count]])
    picks = [(block, places[places // BLOCK == number] % BLOCK) for number, block in enumerate(blocks)]
    found = Candidates(
        np.concatenate([block.entries[rows] for block, rows in picks]),
        np.concatenate([block.parts[rows] for block, rows in picks]),
        np.concatenate([block.numbers[rows] for block, rows in picks]),
        everything[places],
    )
    return found[np.argsort(-found.logits, kind="stable")]

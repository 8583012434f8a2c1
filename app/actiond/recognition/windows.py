"""Sliding windows over encoded frames, and the average of many windows' scores."""

from collections import deque
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from actiond.core.arrays import Floats
from actiond.models.base import Encoded, Window
from actiond.models.scores import PersonScores, Scores
from actiond.video.sampling import Span

MOST_PEOPLE = 32


@dataclass(frozen=True)
class Step:
    """A stretch of time, and the window around it."""

    start_s: float
    end_s: float
    window: Window


def step_end_s(frames: Window, following: int, within: Span) -> float:
    """Halfway to the next step's first frame, `following`; or the end of `within` if there is none."""
    if following >= len(frames):
        return max(within)
    return max((frames[following - 1].time_s + frames[following].time_s) / 2, within[0])


async def sliding_windows(
    batches: AsyncIterator[Sequence[Encoded]], span: Span, *, size: int, hop: int
) -> AsyncIterator[list[Step]]:
    """Tile `span` with a step per `hop` frames, each with up to `size` frames centred on it."""
    before = (size - hop) // 2
    after = max(size - hop - before, 1)
    held: deque[Encoded] = deque()
    first, start_s = 0, span[0]  # where the next step's own frames begin, in `held` and in time

    def step() -> Step:
        nonlocal first, start_s
        frames, following = list(held), first + hop
        result = Step(start_s, step_end_s(frames, following, (start_s, span[1])), frames[: first - before + size])
        first, start_s = following, result.end_s
        while first > before and held:
            held.popleft()
            first -= 1
        return result

    async for batch in batches:
        steps = []
        for frame in batch:
            held.append(frame)
            if len(held) >= first + hop + after:
                steps.append(step())
        yield steps
    last = []
    while first < len(held):
        last.append(step())
    yield last


class Average:
    """The mean of windows' scores, weighted by presence so that empty stretches don't drown an action."""

    def __init__(self) -> None:
        self._probabilities: Floats = np.zeros(())
        self._presence = self._weight = 0.0
        self._people: dict[int, tuple[PersonScores, Average]] | None = None

    def __bool__(self) -> bool:
        return self._weight > 0

    def add(self, scores: Scores, length_s: float = 1) -> None:
        weight = scores.presence * length_s + 1e-6
        self._probabilities = self._probabilities + weight * scores.probabilities
        self._presence += weight * scores.presence
        self._weight += weight
        if scores.people is not None:
            self._people = people = self._people or {}
            for person in scores.people:
                average = people[person.id][1] if person.id in people else Average()
                average.add(person.scores, length_s)
                people[person.id] = person, average

    def scores(self) -> Scores:
        people = None
        if self._people is not None:
            longest = sorted(self._people.values(), key=lambda pair: -pair[1]._weight)[:MOST_PEOPLE]
            people = sorted((replace(p, scores=average.scores()) for p, average in longest), key=lambda p: p.id)
        return Scores.among(self._probabilities / self._weight, self._presence / self._weight, people)

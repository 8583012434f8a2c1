"""Cut a video's encoded frames into scenes, so that a window holds one thing and all of it."""

from collections.abc import AsyncIterator, Callable, Sequence

import numpy as np

from actiond.core.arrays import Floats
from actiond.models.base import Encoded, Model, TellsScenes, Window
from actiond.recognition.windows import Step, step_end_s
from actiond.video.sampling import Span

CUT_COST, LEAST_CUT_COST = 3, 0.1
"""A cut must save this many times the usual change between frames, so a fixed camera is cut at subtler changes."""


async def scenes(
    batches: AsyncIterator[Sequence[Encoded]], span: Span, *, looks: Callable[[Window], Floats], most: int
) -> AsyncIterator[list[Step]]:
    """Tile `span` with a step per scene of up to `most` frames. `looks` gives each frame a unit vector."""
    held: list[Encoded] = []
    start_s = span[0]

    def steps(leaving: int) -> list[Step]:
        nonlocal held, start_s
        found = []
        while len(held) > leaving:
            length = first_scene(looks(held[: 2 * most]), most)
            found.append(Step(start_s, step_end_s(held, length, (start_s, span[1])), held[:length]))
            held, start_s = held[length:], found[-1].end_s
        return found

    async for batch in batches:
        held += batch
        yield steps(leaving=2 * most - 1)
    yield steps(leaving=0)


def last_scene(model: Model, window: Window) -> int:
    """How many of a stream's latest frames show one scene; 0 if the model cannot tell."""
    if not isinstance(model, TellsScenes):
        return 0
    return first_scene(model.looks(window[::-1]), model.card.sampling.frames)


def first_scene(looks: Floats, most: int) -> int:
    """The first part's length, in the partition with the least scatter within its parts plus the cost of its cuts."""
    changes = np.square(np.diff(looks[:most], axis=0)).sum(axis=1)
    cut = max(CUT_COST * float(np.median(changes)) if len(changes) else 0, LEAST_CUT_COST)
    sums = np.cumsum([0 * looks[0], *looks], axis=0)
    rest = np.zeros(len(looks) + 1)  # the least cost of the frames from each one on
    for start in reversed(range(len(looks))):
        ends = np.arange(start + 1, min(start + most, len(looks)) + 1)
        scatter = ends - start - np.square(sums[ends] - sums[start]).sum(axis=1) / (ends - start)
        costs = scatter + cut + rest[ends]
        rest[start] = costs.min()
    return int(ends[costs.argmin()])

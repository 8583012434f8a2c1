"""Where scenes begin and end, so that a window holds one thing and all of it."""

import numpy as np

from actiond.core.arrays import Floats

CUT_COST, LEAST_CUT_COST = 3, 0.1
"""A cut must save this many times the usual change between frames, so a fixed camera is cut at subtler changes."""
EDIT_COSTS = (1.2, 2.0)
"""Its range in edited footage: another view of one place is the same scene; another place is not, however busy."""


def first_scene(looks: Floats, most: int) -> int:
    """How many of the first frames of edited or hand-held footage, up to `most`, show one scene."""
    return last_scene(looks[::-1], most, within=EDIT_COSTS)


def last_scene(looks: Floats, most: int, *, within: tuple[float, float] = (LEAST_CUT_COST, np.inf)) -> int:
    """How many of the latest frames, up to `most`, show one scene. `looks` has a unit vector for each frame.

    It is the last part of the partition with the least scatter within its parts plus the cost of its cuts.
    """
    changes = np.square(np.diff(looks[-most:], axis=0)).sum(axis=1)
    usual_change = float(np.median(changes)) if len(changes) else 0
    cut = np.clip(CUT_COST * usual_change, *within)
    sums = np.cumsum([0 * looks[0], *looks], axis=0)
    products = sums @ sums.T
    lengths = np.diag(products)
    least = np.zeros(len(looks) + 1)  # the least cost of the frames before each one
    for end in range(1, len(looks) + 1):
        starts = np.arange(max(end - most, 0), end)
        squared_sums = lengths[end] + lengths[starts] - 2 * products[end, starts]
        scatter = end - starts - squared_sums / (end - starts)
        costs = least[starts] + scatter + cut
        least[end] = costs.min()
    return len(looks) - int(starts[costs.argmin()])

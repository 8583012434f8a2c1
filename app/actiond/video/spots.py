"""The busiest spots before a fixed camera: where something keeps moving, rather than passes by."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from actiond.core.arrays import Pixels
from actiond.core.regions import Region

SPOT = 1 / 3
"""The most that a spot's side may be, as a share of the picture's short side."""
REPEATS = 3
"""A pixel counts by this power of how often it changed."""
FEWEST_PIXELS = 10
STRAYS = 0.03


def busy_spots(masks: Sequence[Pixels]) -> Iterator[Region]:
    """Boxes in the pixels of the `masks`, which are of successive changes; the busiest first."""
    heat = np.asarray(np.sum(masks, axis=0), np.float32) ** REPEATS
    half = max(round(SPOT * min(heat.shape) / 2), 1)
    while True:
        density = cv2.blur(heat, (2 * half, 2 * half), borderType=cv2.BORDER_CONSTANT)
        centred = cv2.blur(density, (half, half), borderType=cv2.BORDER_CONSTANT)
        _, _, _, (x, y) = cv2.minMaxLoc(centred)
        left, top = max(x - half, 0), max(y - half, 0)
        spot = heat[top : y + half, left : x + half]
        if np.count_nonzero(spot) < FEWEST_PIXELS:
            return
        x0, x1 = bulk(spot.sum(axis=0), strays=STRAYS)
        y0, y1 = bulk(spot.sum(axis=1), strays=STRAYS)
        yield left + x0, top + y0, left + x1, top + y1
        spot[:] = 0


def bulk(counts: np.ndarray, *, strays: float) -> tuple[int, int]:
    """The range that holds the motion, but for a share of `strays` at each end."""
    low, high = np.searchsorted(counts.cumsum(), counts.sum() * np.array([strays, 1 - strays]))
    return int(low), int(high) + 1

"""How things move in a window, as a few dozen numbers. Appearance alone cannot tell sitting down from standing up."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from actiond.core.arrays import Floats, Pixels
from actiond.video.frames import Frame

MEASURES = 50
SIDE, GRID = 112, 28
STEP_S = 1 / 12
"""Flow is given in pixels per this long, whatever the frames' spacing."""


def optical_flow(frames: Sequence[Frame]) -> Floats:
    """`(steps, GRID, GRID, xy)`; a single frame counts as one step without motion."""
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    estimator.setFinestScale(1)
    greys = [
        cv2.resize(cv2.cvtColor(f.picture, cv2.COLOR_RGB2GRAY), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        for f in frames
    ]
    steps = []
    for (before, first), (after, second) in pairwise(zip(frames, greys, strict=True)):
        flow = estimator.calc(_reframed(first, before, after), second, None)  # type: ignore[call-overload]
        coarse = cv2.resize(flow, (GRID, GRID), interpolation=cv2.INTER_AREA)
        steps.append(coarse * (STEP_S / max(after.time_s - before.time_s, 1 / 120)))
    return np.stack(steps) if steps else np.zeros((1, GRID, GRID, 2), np.float32)


class WindowFlow:
    """A window's flow, split into the camera's and the actor's."""

    def __init__(self, frames: Sequence[Frame]) -> None:
        flow = optical_flow(frames)
        self._camera = np.median(flow, axis=(1, 2))
        self._flow = flow - self._camera[:, None, None]
        self._speed = np.linalg.norm(self._flow, axis=-1)
        self._energy = self._speed.mean(axis=0) + 1e-4

    @property
    def activity(self) -> float:
        """The mean speed of the fastest spot."""
        return float(self._speed.max(axis=(1, 2)).mean())

    def attention(self, side: int) -> Floats:
        """The share of the motion in each cell of a `side` by `side` grid, row by row."""
        cells = self._energy.reshape(side, GRID // side, side, GRID // side).mean(axis=(1, 3)).ravel() + 1e-3
        return np.asarray(cells / cells.sum())

    def measures(self) -> Floats:
        """Left and right are treated alike, since an action is the same in a mirror."""
        ys, xs = np.mgrid[:GRID, :GRID]
        weight = self._energy**2 / (self._energy**2).sum()
        y, x = ys - (weight * ys).sum(), xs - (weight * xs).sum()
        tall, wide = np.sqrt((weight * y**2).sum()) + 0.5, np.sqrt((weight * x**2).sum()) + 0.5
        bands = [np.exp(-2 * (y / tall - offset) ** 2 - (x / wide) ** 2 / 4) for offset in (-1, 0, 1)]
        pan, tilt = self._camera.mean(axis=0)
        jerk = np.abs(_changes(self._flow)).mean()
        whole = [
            *_root(np.array([abs(pan), tilt, *self._camera.std(axis=0), jerk])),
            *np.log([tall, wide, self.activity + 0.05]),
        ]
        return np.array([*(value for band in bands for value in self._band(band / band.sum())), *whole], np.float32)

    def _band(self, weight: Floats) -> list[float]:
        """The top, middle or bottom of what moves: its directions, speed, rhythm and course over time."""
        across, down = self._flow[..., 0], self._flow[..., 1]
        directions = np.stack([np.abs(across), np.maximum(down, 0), np.maximum(-down, 0)], axis=-1)
        amounts, net = (np.einsum("tyxc,yx->tc", field, weight) for field in (directions, self._flow))
        speed = amounts.sum(axis=1).mean() + 0.02
        thirds = [part.mean() for part in np.array_split(np.repeat(net[:, 1], 3), 3)]
        drift, sway = net.mean(axis=0), np.abs(_changes(net)).mean(axis=0)
        shape = [
            *amounts.mean(axis=0),
            drift[1],
            abs(drift[0]),
            *net.std(axis=0),
            *sway,
            amounts.sum(axis=1).std(),
            *thirds,
        ]
        return [np.log(speed), *(np.array(shape) / speed)]


def _reframed(grey: np.ndarray, old: Frame, new: Frame) -> Pixels:
    """`old`'s picture as `new`'s crop would have shown it, so that a crop that follows the action is not motion."""
    if old.box == new.box:
        return grey
    (x0, y0, x1, y1), (u0, v0, u1, v1) = old.box, new.box
    across, down = (x1 - x0) / (u1 - u0), (y1 - y0) / (v1 - v0)
    matrix = np.array([[across, 0, SIDE * (x0 - u0) / (u1 - u0)], [0, down, SIDE * (y0 - v0) / (v1 - v0)]])
    return np.asarray(cv2.warpAffine(grey, matrix, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE))


def _changes(series: Floats) -> Floats:
    return np.diff(series, axis=0) if len(series) > 1 else np.zeros_like(series)


def _root(values: Floats) -> Floats:
    return np.asarray(np.sign(values) * np.sqrt(np.abs(values)))

"""What a fight is judged by: how a second of an actor's crops moves, and what both networks see in them."""

from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np

from actiond.core.arrays import Floats, Pixels
from actiond.models.base import Encoded
from actiond.models.siglip.model import Siglip
from actiond.models.vtn.model import Vtn
from actiond.video.frames import Frame
from actiond.video.picture import resize

SIDE, GRID = 96, 24
FASTEST_CELLS = 40


def close_look(crops: list[Frame], siglip: Siglip, vtn: Vtn) -> tuple[Floats, Floats]:
    """SigLIP's vector of the last crop at its full size, and X-CLIP's of two crops. It costs three glances."""
    size = vtn.card.sampling.size
    frames = [replace(crop, picture=resize(crop.picture, size, size)) for crop in (crops[-3], crops[-1])]
    window = [Encoded(frame.time_s, each) for frame, each in zip(frames, vtn.encoder()(frames), strict=True)]
    return siglip.pictures([crops[-1].picture])[0], vtn.summarise(window).video


def struggle_measures(crops: list[Frame]) -> Floats:
    """People who walk keep their direction, all together; people who fight do not."""
    flow = _flow(crops)
    speed = np.linalg.norm(flow, axis=-1) + 1e-6
    jerk = np.linalg.norm(np.diff(flow, axis=0), axis=-1)
    headings = (flow * speed[..., None]).sum(axis=(1, 2)) / np.square(speed).sum(axis=(1, 2))[:, None]
    togetherness = np.linalg.norm(headings, axis=1).mean()
    drift = np.linalg.norm(headings.mean(axis=0))
    headway = np.linalg.norm(flow.mean(axis=0), axis=-1).sum() / speed.mean(axis=0).sum()
    persistence = (flow[1:] * flow[:-1]).sum() / (speed[1:] * speed[:-1]).sum()
    activity = float(np.mean([crop.activity or 0 for crop in crops]))
    amounts = np.log([_fastest(speed) + 0.01, _fastest(jerk) + 0.01, activity])
    return np.array([*amounts, togetherness, drift, headway, persistence])


def _flow(crops: list[Frame]) -> Floats:
    """`(steps, GRID, GRID, xy)` in crops a second, without the camera's own."""
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    estimator.setFinestScale(1)
    steps = []
    for (before, first), (after, second) in pairwise(zip(crops, _steadied(crops), strict=True)):
        field = estimator.calc(first, second, None)  # type: ignore[call-overload]
        coarse = cv2.resize(field, (GRID, GRID), interpolation=cv2.INTER_AREA)
        steps.append(coarse / SIDE / max(after.time_s - before.time_s, 1 / 30))
    flow = np.stack(steps)
    return np.asarray(flow - np.median(flow, axis=(1, 2))[:, None, None])


def _steadied(crops: list[Frame]) -> list[Pixels]:
    """Each crop in grey, as the last one's square would have shown it. The last fills in what the others lack."""
    greys = [resize(cv2.cvtColor(crop.picture, cv2.COLOR_RGB2GRAY), SIDE, SIDE) for crop in crops]
    left, top, right, bottom = crops[-1].box
    across, down = SIDE / (right - left), SIDE / (bottom - top)
    steadied = [greys[-1]]
    for crop, grey in zip(crops[-2::-1], greys[-2::-1], strict=True):
        x0, y0, x1, _ = crop.box
        scale = (x1 - x0) / (right - left)
        matrix = np.array([[scale, 0, (x0 - left) * across], [0, scale, (y0 - top) * down]])
        later = steadied[-1].copy()
        steadied.append(
            np.asarray(cv2.warpAffine(grey, matrix, (SIDE, SIDE), later, borderMode=cv2.BORDER_TRANSPARENT))
        )
    return steadied[::-1]


def _fastest(values: Floats) -> float:
    return float(np.sort(values.reshape(len(values), -1), axis=1)[:, -FASTEST_CELLS:].mean())

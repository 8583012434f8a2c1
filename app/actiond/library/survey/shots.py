"""Where a video is cut, judged by the colours and layout of a couple of pictures a second."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from actiond.core.arrays import Floats, Pixels, unit

CUT = 0.12
"""The least change that can be a cut. Signatures differ by 0 when alike, and by about 1 when unrelated."""
STANDS_OUT = 2.5
"""A cut is this many times the usual change around it, which a pan or a shaking hand is not."""
NEIGHBOURS = 3
STRONG_CUT = 0.3
SHORTEST_SHOT_S, SHORTEST_SIMILAR_SHOT_S = 1.2, 4
"""A lesser change is more often another view of the same thing, and is worth a look only if both sides last."""
LAYOUT_WEIGHT = 0.6


@dataclass(frozen=True)
class Sample:
    time_s: float
    picture: Pixels
    signature: Floats
    since_s: float
    """From when it stands for the video."""


def signature_of(picture: Pixels) -> Floats:
    """A unit vector of which colours there are, and where it is light and dark."""
    step = max(min(picture.shape[:2]) // 48, 1)
    small = np.ascontiguousarray(picture[::step, ::step])
    colours = np.sqrt(cv2.calcHist([small], [0, 1, 2], None, [6, 6, 6], [0, 256] * 3).ravel())
    grey = cv2.resize(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), (8, 6), interpolation=cv2.INTER_AREA)
    layout = np.append(grey.ravel() - grey.mean(), 40)  # the constant keeps a flat picture's noise from counting
    return unit(np.concatenate([unit(colours), LAYOUT_WEIGHT * unit(layout)]))


def change(before: Floats, after: Floats) -> float:
    return float(np.square(after - before).sum())


def split_at_cuts(samples: Sequence[Sample], end_s: float) -> list[Sequence[Sample]]:
    """The shots. Where cuts come too fast, the strongest are kept."""
    changes = np.square(np.diff([sample.signature for sample in samples], axis=0)).sum(axis=1)
    cuts, edges_s = [], [samples[0].since_s, end_s]
    for step in np.argsort(-changes).tolist():
        if changes[step] < CUT:
            break
        around = [*changes[max(step - NEIGHBOURS, 0) : step], *changes[step + 1 : step + 1 + NEIGHBOURS]]
        cut_s = samples[step + 1].since_s
        shortest_s = SHORTEST_SHOT_S if changes[step] >= STRONG_CUT else SHORTEST_SIMILAR_SHOT_S
        has_room = all(abs(cut_s - edge_s) >= shortest_s for edge_s in edges_s)
        if has_room and changes[step] > STANDS_OUT * np.median(around or [0]):
            cuts.append(step + 1)
            edges_s.append(cut_s)
    starts = [0, *sorted(cuts)]
    return [samples[start:end] for start, end in zip(starts, [*starts[1:], len(samples)], strict=True)]

"""What is seen in a window, whichever labels are asked about. SigLIP costs four of X-CLIP's frames, so it sees two."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from actiond.core.arrays import Floats, Pixels, unit
from actiond.models.base import Encoded, Window
from actiond.models.siglip.model import Siglip
from actiond.models.vtn.flow import WindowFlow
from actiond.models.vtn.model import Features, Vtn
from actiond.video.frames import Frame

OPINION = "siglip"
INTERVALS_S = (2, 1, 0.5)
"""On a stream SigLIP sees a frame every two seconds, and sooner only when a new scene has none yet."""
RECENT_S = 1.5
"""On a stream, what has not moved for this long is still."""
FLOW_FRAMES = 8
DESCENT_MEASURES = [4, 18]
"""Among `WindowFlow.measures`: the net downward share of the motion at the top and in the middle of what moves."""


@dataclass(frozen=True)
class Sight:
    window: Window[Features]
    video: Floats
    """X-CLIP's unit vector."""
    pictures: Floats
    """SigLIP's unit vectors of one or two frames."""
    still: bool
    """Whether the camera is fixed and nothing moves."""

    @property
    def joint(self) -> Floats:
        return np.concatenate([unit(self.pictures.mean(axis=0)), self.video])

    @cached_property
    def descent(self) -> float:
        """About 1 if what moves goes straight down, and -1 if it goes up."""
        latest = self.window[-FLOW_FRAMES:]
        frames = [replace(each.features.frame, picture=_unmirrored(each), time_s=each.time_s) for each in latest]
        return float(WindowFlow(frames).measures()[DESCENT_MEASURES].sum())


def see(vtn: Vtn, siglip: Siglip, window: Window[Features]) -> Sight:
    """For a window of a file, which may come again with more frames between those that it has."""
    seen = [each for each in window if OPINION in each.features.opinions]
    is_refined = len({id(each.features) for each in seen}) == len(seen) == 2
    chosen = seen if is_refined else [window[len(window) // 4], window[3 * len(window) // 4]]
    still = all(_is_at_rest(each) for each in window)
    return Sight(window, vtn.summarise(window).video, _pictures(siglip, chosen), still)


def see_sliding(vtn: Vtn, siglip: Siglip, window: Window[Features]) -> Sight:
    """For a window that slides over a stream. The clock chooses the frames, so overlapping windows choose alike."""
    if _frame(window[-1]).fixed:
        window = _since_rest(window)
    chosen = next(filter(None, (_on_the_beat(window, interval_s) for interval_s in INTERVALS_S)), window[:1])
    recent = [_frame(each) for each in window if each.time_s > window[-1].time_s - RECENT_S]
    still = all(frame.fixed and not frame.moved for frame in recent)
    return Sight(window, vtn.summarise(window).video, _pictures(siglip, chosen[-2:]), still)


def _since_rest(window: Window[Features]) -> Window[Features]:
    """What a fixed camera showed before its last pause is over, however alike the two look."""
    moved = [_frame(each).moved for each in window]
    starts = [number for number in range(1, len(window)) if moved[number] and not moved[number - 1]]
    if not starts:
        return window
    return window[min(starts[-1], len(window) - 2) :]


def _on_the_beat(window: Window[Features], interval_s: float) -> Window[Features]:
    """The frames that are the first after a multiple of the interval."""
    beats = [(math.floor(each.time_s / interval_s), each) for each in window]
    return [each for (before, _), (beat, each) in pairwise(beats) if beat != before]


def _pictures(siglip: Siglip, chosen: Sequence[Encoded[Features]]) -> Floats:
    for each in chosen:
        if OPINION not in each.features.opinions:
            each.features.opinions[OPINION] = siglip.pictures([_unmirrored(each)])[0]
    return np.stack([each.features.opinions[OPINION] for each in chosen])


def _is_at_rest(encoded: Encoded[Features]) -> bool:
    frame = _frame(encoded)
    return frame.fixed and frame.activity == 0


def _frame(encoded: Encoded[Features]) -> Frame:
    """Its own frame, though its features may be those of an earlier one that looked the same."""
    return encoded.frame if isinstance(encoded.frame, Frame) else encoded.features.frame


def _unmirrored(encoded: Encoded[Features]) -> Pixels:
    frame = encoded.features.frame
    return np.ascontiguousarray(frame.picture[:, ::-1] if frame.mirrored else frame.picture)

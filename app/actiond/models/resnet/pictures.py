"""What a network can be shown of a frame and the one before it: RGB, their difference, both, or optical flow."""

from collections.abc import Callable

import cv2
import numpy as np

from actiond.core.arrays import Pixels
from actiond.models.resnet.design import Pictures
from actiond.models.resnet.imagenet import NO_CHANGE

FLOW_LIMIT = 40
"""In pixels; faster motion is clipped."""


def difference(previous: Pixels, current: Pixels) -> Pixels:
    return np.asarray((current.astype(np.int16) - previous) // 2 + NO_CHANGE, np.uint8)


def flow(previous: Pixels, current: Pixels) -> Pixels:
    """Motion to the right and downwards in the first two channels; the third is unused."""
    before, after = (cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in (previous, current))
    field = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST).calc(before, after, None)  # type: ignore[call-overload]
    picture = np.full_like(current, NO_CHANGE)
    picture[..., :2] = np.rint(np.clip(field, -FLOW_LIMIT, FLOW_LIMIT) * 127 / FLOW_LIMIT) + NO_CHANGE
    return picture


PICTURES: dict[Pictures, Callable[[Pixels, Pixels], Pixels]] = {
    "rgb": lambda _, current: current,
    "difference": difference,
    "stacked": lambda previous, current: np.concatenate([current, difference(previous, current)], axis=-1),
    "flow": flow,
}

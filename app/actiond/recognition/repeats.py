"""Fewer looks at an actor who keeps doing the same thing."""

import cv2

from actiond.core.arrays import Pixels
from actiond.video.frames import Frame, Poses
from actiond.video.picture import resize

LONGEST_S = 1.9
"""A look stands for later frames no longer than this."""
SIDE, CHANGE, CHANGED_SHARE = 56, 20, 0.02
"""Frames are alike if, at this size, no more than this share of their pixels differ by this many grey levels."""


class Repeats:
    """For one stream, and a model that goes by how frames look and not by small movements between them."""

    def __init__(self) -> None:
        self._looked_at: tuple[Frame, Pixels] | None = None

    def is_repeat(self, frame: Frame | Poses) -> bool:
        """Whether something moves before a fixed camera, but looks as it did in the last frame that was no repeat."""
        if not (isinstance(frame, Frame) and frame.fixed and frame.moved):
            self._looked_at = None
            return False
        small = resize(frame.picture[:, ::-1] if frame.mirrored else frame.picture, SIDE, SIDE)
        if self._looked_at:
            before, small_before = self._looked_at
            changed = cv2.absdiff(small, small_before).max(axis=2) > CHANGE
            is_recent = frame.time_s - before.time_s < LONGEST_S
            if is_recent and frame.box == before.box and changed.mean() <= CHANGED_SHARE:
                return True
        self._looked_at = frame, small
        return False

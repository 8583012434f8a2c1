"""The skeleton family's frame encoders: from pictures, or from a user's own keypoints, to tracked people."""

from collections.abc import Sequence

import numpy as np

from actiond.models.skeleton.layouts import as_coco
from actiond.models.skeleton.motion import HIDDEN_BELOW
from actiond.models.skeleton.pose.blazepose import BlazePose, Pose
from actiond.models.skeleton.pose.finder import PoseFinder
from actiond.models.skeleton.pose.tracking import Body, Sighting, Tracker
from actiond.video.frames import Frame, Poses


class PictureEncoder:
    def __init__(self, networks: BlazePose) -> None:
        self._finder = PoseFinder(networks)
        self._tracker = Tracker()

    def __call__(self, frames: Sequence[Frame]) -> list[list[Sighting]]:
        return [self._encode(frame) for frame in frames]

    def _encode(self, frame: Frame) -> list[Sighting]:
        bodies = [_body(pose, frame) for pose in self._finder.find(frame.picture)]
        return self._tracker.identify(frame.time_s, bodies)


class PoseEncoder:
    def __init__(self) -> None:
        self._tracker = Tracker()

    def __call__(self, frames: Sequence[Poses]) -> list[list[Sighting]]:
        return [self._encode(poses) for poses in frames]

    def _encode(self, poses: Poses) -> list[Sighting]:
        bodies = [Body(as_coco(np.asarray(person, np.float32)), poses.aspect) for person in poses.people]
        return self._tracker.identify(poses.time_s, bodies)


def _body(pose: Pose, frame: Frame) -> Body:
    """BlazePose guesses at the joints that it cannot see, and a guess is of more use than a gap: none is hidden."""
    height, width = frame.picture.shape[:2]
    x0, y0, x1, y1 = frame.box
    x, y, visibility = (as_coco(pose.keypoints) / [width, height, 1]).T
    columns = x0 + x * (x1 - x0), y0 + y * (y1 - y0), np.maximum(visibility, 2 * HIDDEN_BELOW)
    aspect = (width / (x1 - x0)) / (height / (y1 - y0))
    return Body(np.stack(columns, axis=1, dtype=np.float32), aspect, pose.clarity)

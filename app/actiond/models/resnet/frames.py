"""What is kept of each frame, and how a window of it becomes the scorer's inputs. Training uses both too."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from onnxruntime import InferenceSession

from actiond.core.arrays import Pixels
from actiond.models.resnet.design import Pictures, ResNetDesign
from actiond.models.resnet.motion import read_motion
from actiond.models.resnet.pictures import PICTURES
from actiond.models.resnet.presence import Signs, appearance, picture_signs, thumbnail
from actiond.models.shots import Shot
from actiond.video.frames import Frame


@dataclass(frozen=True)
class FrameFeatures:
    thumbnail: Pixels
    maps: Pixels
    """`(height, width, channels)` from the last frozen unit; the picture itself if nothing is frozen."""
    motion_maps: Pixels | None = None


class FrameEncoder:
    """Encodes one stream. Pictures other than RGB are made from two frames, so those must come in order."""

    def __init__(self, pictures: Pictures, session: InferenceSession | None) -> None:
        self._make_picture = PICTURES[pictures]
        self._session = session
        self._previous: Pixels | None = None

    def __call__(self, frames: Sequence[Frame]) -> list[FrameFeatures]:
        pictures = self.pictures(frames)
        outputs = self._session.run(None, {"pictures": pictures}) if self._session else [pictures]
        return [FrameFeatures(thumbnail(frame.picture), *maps) for frame, *maps in zip(frames, *outputs, strict=True)]

    def pictures(self, frames: Sequence[Frame]) -> Pixels:
        """What the stem is shown. A stream's first frame is compared with itself."""
        current = [frame.picture for frame in frames]
        previous = [current[0] if self._previous is None else self._previous, *current[:-1]]
        self._previous = current[-1]
        return np.stack(list(map(self._make_picture, previous, current)))


def scorer_inputs(frames: Sequence[FrameFeatures]) -> dict[str, np.ndarray]:
    """In the order of the PyTorch network's arguments."""
    maps = np.stack([frame.maps for frame in frames])
    motion_maps = [frame.motion_maps for frame in frames if frame.motion_maps is not None]
    if not motion_maps:
        return {"maps": maps}
    focus, motion = read_motion(motion_maps)
    return {"maps": maps, "focus": focus, "motion": motion}


def signs_of(design: ResNetDesign, frames: Sequence[FrameFeatures], inputs: dict[str, np.ndarray], shot: Shot) -> Signs:
    """`inputs` are the frames' `scorer_inputs`."""
    thumbnails = np.stack([frame.thumbnail for frame in frames])
    return Signs(picture_signs(thumbnails), appearance(design, inputs), shot)

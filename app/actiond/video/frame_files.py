"""A window's frames as one stored file, so that an example or an event can be encoded again later."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from safetensors.numpy import load, save

from actiond.core.arrays import Pixels
from actiond.video.frames import Frame

FORMAT = 2
"""Format 1 lacks `motion`."""


def to_jpeg(picture: Pixels, quality: int) -> bytes:
    bgr = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def pack(frames: Sequence[Frame]) -> bytes:
    """A safetensors file with `format`, `times_s`, `boxes`, `motion`, and each frame's JPEG under its number."""
    tensors: dict[str, np.ndarray] = {
        "format": np.array([FORMAT]),
        "times_s": np.array([frame.time_s - frames[0].time_s for frame in frames]),
        "boxes": np.array([frame.box for frame in frames]),
        "motion": np.array([_motion_row(frame) for frame in frames]),
    }
    pictures = {str(number): np.frombuffer(to_jpeg(f.picture, 95), np.uint8) for number, f in enumerate(frames)}
    return save(tensors | pictures)


def unpack(packed: bytes) -> list[Frame]:
    tensors = load(packed)
    frames = []
    for number, time_s in enumerate(tensors["times_s"].tolist()):
        picture = np.asarray(cv2.imdecode(tensors[str(number)], cv2.IMREAD_COLOR_RGB))
        frame = Frame(time_s, picture, tuple(tensors["boxes"][number].tolist()))
        if "motion" in tensors:
            frame = _with_motion(frame, tensors["motion"][number].tolist())
        frames.append(frame)
    return frames


def _motion_row(frame: Frame) -> list[float]:
    """`fixed`, `activity` and the four sides of `subject`, with NaN for what is not known."""
    activity = math.nan if frame.activity is None else frame.activity
    return [float(frame.fixed), activity, *(frame.subject or [math.nan] * 4)]


def _with_motion(frame: Frame, row: list[float]) -> Frame:
    fixed, activity, x0, y0, x1, y1 = row
    return replace(
        frame,
        fixed=bool(fixed),
        activity=None if math.isnan(activity) else activity,
        subject=None if math.isnan(x0) else (x0, y0, x1, y1),
    )

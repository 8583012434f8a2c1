"""A window's frames as one stored file, so that an example or an event can be encoded again later."""

from collections.abc import Sequence

import cv2
import numpy as np
from safetensors.numpy import load, save

from actiond.core.arrays import Pixels
from actiond.video.frames import Frame

FORMAT = 1


def to_jpeg(picture: Pixels, quality: int) -> bytes:
    bgr = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def pack(frames: Sequence[Frame]) -> bytes:
    """A safetensors file with `format`, `times_s`, `boxes`, and each frame's JPEG under its number."""
    tensors: dict[str, np.ndarray] = {
        "format": np.array([FORMAT]),
        "times_s": np.array([frame.time_s - frames[0].time_s for frame in frames]),
        "boxes": np.array([frame.box for frame in frames]),
    }
    pictures = {str(number): np.frombuffer(to_jpeg(f.picture, 95), np.uint8) for number, f in enumerate(frames)}
    return save(tensors | pictures)


def unpack(reel: bytes) -> list[Frame]:
    tensors = load(reel)
    return [
        Frame(time_s, np.asarray(cv2.imdecode(tensors[str(number)], cv2.IMREAD_COLOR_RGB)), tuple(box))
        for number, (time_s, box) in enumerate(zip(tensors["times_s"].tolist(), tensors["boxes"].tolist(), strict=True))
    ]

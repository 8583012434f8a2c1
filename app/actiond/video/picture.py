"""Turn a decoded frame into the upright RGB picture that a player would show."""

from fractions import Fraction
from functools import cache
from typing import Any

import av
import cv2
import numpy as np
from av.sidedata.sidedata import SideDataContainer, Type
from av.video.frame import VideoFrame
from av.video.reformatter import VideoReformatter

from actiond.core.arrays import Floats, Pixels

PQ, HLG = 16, 18
"""The two HDR transfer curves, as H.273 numbers them."""

ONE_THREAD: dict[str, Any] = {"threads": 1} if int(av.__version__.partition(".")[0]) >= 17 else {}
"""Older PyAV, which macOS 13 needs, always scales on one thread."""

BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


class PictureConverter:
    """Converts one stream's frames, keeping the scaler's tables between them."""

    def __init__(self, pixel_aspect: Fraction | None = None, transfer: int | None = None) -> None:
        """`transfer` is the stream's curve, since frames carry none before PyAV 17."""
        self._transfer = transfer
        self._pixel_aspect = float(pixel_aspect or 1)
        self._reformatter = VideoReformatter()

    def displayed_size(self, frame: VideoFrame) -> tuple[int, int]:
        """Width and height after pixel aspect and rotation."""
        width = max(round(frame.width * self._pixel_aspect), 1)
        return (frame.height, width) if _orientation(frame)[0] else (width, frame.height)

    def to_rgb(self, frame: VideoFrame, *, short_side: int) -> Pixels:
        """Scale and convert in one pass. Pictures are shrunk to `short_side` and never enlarged."""
        width, height = frame.width * self._pixel_aspect, frame.height
        scale = min(short_side / min(width, height), 4 * short_side / max(width, height), 1)
        size = max(round(width * scale), 1), max(round(height * scale), 1)
        transfer: Any = getattr(frame, "color_trc", self._transfer)
        hdr = transfer in (PQ, HLG)
        picture = self._reformatter.reformat(
            frame,
            width=size[0],
            height=frame.height if frame.interlaced_frame else size[1],
            format="rgb48le" if hdr else "rgb24",
            src_color_range=frame.color_range,
            **ONE_THREAD,
        ).to_ndarray()
        if frame.interlaced_frame:  # one field is one moment; both together would comb or ghost
            picture = resize(picture[::2], *size)
        if hdr:
            picture = _tone_map(picture, transfer)
        transpose, mirror, flip = _orientation(frame)
        if transpose:
            picture = picture.swapaxes(0, 1)
        return np.ascontiguousarray(picture[:: -1 if flip else 1, :: -1 if mirror else 1], np.uint8)


def resize(picture: np.ndarray, width: int, height: int) -> Pixels:
    shrinks_much = picture.shape[0] > 1.5 * height
    method = cv2.INTER_AREA if shrinks_much else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(picture, (width, height), interpolation=method))


def shrink(picture: Pixels, short_side: int) -> Pixels:
    height, width = picture.shape[:2]
    scale = short_side / min(height, width)
    return resize(picture, round(width * scale), round(height * scale)) if scale < 1 else picture


def _orientation(frame: VideoFrame) -> tuple[bool, bool, bool]:
    """Whether to transpose, then mirror left to right, then flip top to bottom."""
    # `frame.side_data` would tie the frame into a cycle and keep its pixels until the next collection.
    matrix = SideDataContainer(frame).get(Type.DISPLAYMATRIX)  # type: ignore[call-arg]
    if matrix is None:
        return False, False, False
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)


def _tone_map(picture: np.ndarray, transfer: int) -> Pixels:
    """BT.2020 HDR to BT.709: untouched up to half of reference white, then rolled off towards white."""
    light = np.maximum(cv2.transform(_light_table(transfer)[picture], BT2020_TO_BT709), 0)
    light = np.minimum(light, 0.5) + np.tanh(2 * np.maximum(light - 0.5, 0)) / 2
    return np.asarray(cv2.pow(light, 1 / 2.4) * 255 + 0.5, np.uint8)


@cache
def _light_table(transfer: int) -> Floats:
    """Display light for each 16-bit code (BT.2100), with 1 at the reference white of 203 nits."""
    signal = np.linspace(0, 1, 65536)
    if transfer == PQ:
        power = signal ** (1 / 78.84375)
        nits = 10000 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578)
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2
    return np.asarray(nits / 203, np.float32)

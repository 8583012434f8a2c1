"""BlazePose's two networks: a detector that proposes a square around each person, and landmarks within a square."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from actiond.core.arrays import Floats, Pixels, sigmoid
from actiond.models.onnx.sessions import open_session

DETECTOR_SIZE, LANDMARK_SIZE = 224, 256
ANCHOR_GRIDS = ((28, 2), (14, 2), (7, 6))
"""Cells along a side, and anchors per cell."""
JOINTS = 33
"""Landmarks 33 and 34 are no joints: they say where the next frame's square should be."""
MAIN_JOINTS = [0, *range(11, 17), *range(23, 29)]
"""The nose and the joints of the limbs."""
CLEAREST_JOINTS = 5
MARGIN = 1.25
MIN_OCCUPIED = 0.3
HEAT_RADIUS, MIN_HEAT = 3, 0.5


@dataclass(frozen=True)
class Square:
    """A turned square in a picture. Points are complex numbers, `x + iy` in pixels."""

    centre: complex
    across: complex
    """From the middle of the left side to the middle of the right."""

    @staticmethod
    def around(hips: complex, top: complex) -> "Square":
        """The square in which a body is upright, given a point above the head on the circle that encloses it."""
        return Square(hips, 2j * MARGIN * (top - hips))

    @property
    def side(self) -> float:
        return abs(self.across)

    def place(self, fractions: np.ndarray) -> np.ndarray:
        """Where points `(..., 2)` of the square are in the picture."""
        return np.asarray(self.centre + self.across * (fractions[..., 0] - 0.5 + 1j * (fractions[..., 1] - 0.5)))

    def cut(self, picture: Pixels, size: int, *, border: int) -> np.ndarray:
        step = self.across / size
        corner = self.centre + (step - self.across - 1) * (0.5 + 0.5j)  # OpenCV counts from the centres of pixels
        matrix = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(picture, matrix, (size, size), flags=flags, borderMode=border)[None]


@dataclass(frozen=True)
class Detection:
    score: float
    face: complex
    face_size: float
    body: Square


@dataclass(frozen=True)
class Pose:
    keypoints: Floats
    """`(33, 3)`: x and y in pixels, and visibility."""
    clarity: float
    """From 0 to 1: the heat at the clearest joints. Unlike the network's own flag, it tells people from furniture."""
    body: Square
    """Where to look in the next frame."""


def build(sources: dict[str, Path], folder: Path) -> None:
    # Writing graphs needs `onnx`, which serving can do without.
    from actiond.models.skeleton.graphs.tflite import translate

    detector = translate(sources["pose_detection.tflite"], {"offsets": 0, "logits": 1}, pixel_range=(-1, 1))
    detector.save(folder / "detector.onnx")
    outputs = {"landmarks": 0, "confidence": 1, "heat": 3}
    translate(sources["pose_landmark_full.tflite"], outputs, pixel_range=(0, 1)).save(folder / "landmarks.onnx")


class BlazePose:
    def __init__(self, folder: Path) -> None:
        self._detector = open_session(folder / "detector.onnx")
        self._landmarks = open_session(folder / "landmarks.onnx")

    def detect(self, picture: Pixels, tile: Square, *, min_score: float) -> list[Detection]:
        """The people in `tile`, surest first. Anchors that point at one face are averaged."""
        cut = tile.cut(picture, DETECTOR_SIZE, border=cv2.BORDER_CONSTANT)
        offsets, logits = self._detector.run(None, {"picture": cut})
        scores = sigmoid(logits.ravel())
        hits = np.flatnonzero(scores >= min_score)
        hits = hits[np.argsort(-scores[hits])]
        scores = scores[hits]
        pairs = offsets[0, hits].reshape(-1, 6, 2) / DETECTOR_SIZE
        points = tile.place(pairs[:, [0, 2, 3]] + _anchors()[hits, None])  # face, hips, top
        face_sizes = np.abs(pairs[:, 1, 0]) * tile.side
        detections = []
        remaining = np.ones(len(hits), bool)
        while remaining.any():
            best = remaining.argmax()
            alike = remaining & (np.abs(points[:, 0] - points[best, 0]) <= 0.6 * face_sizes[best])
            face, hips, top = np.average(points[alike], axis=0, weights=scores[alike])
            detections.append(Detection(float(scores[best]), face, float(face_sizes[best]), Square.around(hips, top)))
            remaining &= ~alike
        return detections

    def estimate(self, picture: Pixels, square: Square) -> Pose | None:
        """The pose of whoever is in `square`."""
        cut = square.cut(picture, LANDMARK_SIZE, border=cv2.BORDER_REPLICATE)
        landmarks, occupied, heat = self._landmarks.run(None, {"picture": cut})
        if occupied.item() < MIN_OCCUPIED:
            return None
        landmarks = landmarks.reshape(-1, 5)  # x, y, depth, and logits of being visible and of being in the square
        fractions, peaks = _refine_by_heat(landmarks[:, :2] / LANDMARK_SIZE, heat[0])
        points = square.place(fractions)
        keypoints = np.stack([points.real, points.imag, sigmoid(landmarks[:, 3])], axis=1)
        clarity = float(np.sort(peaks[MAIN_JOINTS])[-CLEAREST_JOINTS:].mean())
        return Pose(keypoints[:JOINTS], clarity, Square.around(*points[JOINTS : JOINTS + 2]))


def _refine_by_heat(points: Floats, heat: Floats) -> tuple[Floats, Floats]:
    """Move each point to the centre of the heat around it, and give the peak there.

    `heat` holds logits, `(rows, columns, points)`.
    """
    size = len(heat)
    reach = np.arange(-HEAT_RADIUS, HEAT_RADIUS + 1)
    neighbourhood = np.stack(np.meshgrid(reach, reach), axis=-1).reshape(-1, 2)
    cells = np.floor(points * size).astype(int)[:, None] + neighbourhood
    inside = ((cells >= 0) & (cells < size)).all(-1)
    columns, rows = np.moveaxis(cells.clip(0, size - 1), -1, 0)
    weights = sigmoid(heat[rows, columns, np.arange(len(points))[:, None]]) * inside
    centres = (weights[..., None] * cells).sum(axis=1) / (weights.sum(axis=1, keepdims=True) + 1e-9) / size
    peaks = weights.max(axis=1)
    return np.where(peaks[:, None] >= MIN_HEAT, centres, points), peaks


@cache
def _anchors() -> Floats:
    grids = []
    for cells, per_cell in ANCHOR_GRIDS:
        centres = (np.arange(cells) + 0.5) / cells
        grids.append(np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2).repeat(per_cell, axis=0))
    return np.concatenate(grids)

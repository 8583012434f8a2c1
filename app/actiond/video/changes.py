"""What really changed between two pictures of one camera: not the light, the noise or a shaking mount.

This is the one test of stillness, for files and cameras alike. Boxes here are in the pixels of `grey_of`'s picture.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from actiond.core.arrays import Pixels
from actiond.core.regions import Region, gap, longer_side, union

MOST_ROWS = 280
"""Pictures are halved until their short side is within this. A person 30 pixels tall in 1080p is then seven."""
CHANGE = 11
"""Grey levels by which a pixel must differ; codec and sensor noise stay below."""
EDGE = 6
"""The same for its contrast with its surroundings, on a logarithmic scale, which a change of light leaves alone."""
SURROUNDINGS = 11
FEWEST_PIXELS = 5
CELLS = (12, 8)
JITTER_SHARE, MOVED_SHARE = 0.06, 0.5
"""Of the cells that have any detail: with this many changed the camera may have shaken, and with more it moved."""
FEWEST_ANCHORS = 6
MOST_JITTER = 0.03
"""As a share of the short side."""
MOST_BLOBS = 48
OVERLAY_BAND, OVERLAY_HEIGHT = 0.13, 0.08

_LOGARITHM = np.rint(80 * np.log(np.arange(256) + 16)).astype(np.int16)
_PLAY = np.ones((5, 5), np.uint8)
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Change:
    mask: Pixels
    """1 where something moved."""
    fixed: bool
    """False if most of the picture changed: the camera moved, the scene was cut, or someone fills the view."""
    shaken: bool = False


@dataclass(frozen=True)
class Blob:
    box: Region
    pixels: int


def grey_of(picture: Pixels) -> Pixels:
    grey = cv2.pyrDown(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))
    while min(grey.shape) > MOST_ROWS:
        grey = cv2.pyrDown(grey)
    return np.asarray(grey)


def compare(before: Pixels, after: Pixels) -> Change:
    if before.shape != after.shape:
        return Change(np.ones_like(after), fixed=False)
    mask = _changed(before, after)
    if cv2.countNonZero(mask) < mask.size // 1000:
        return Change(mask, fixed=True)
    detailed = _detailed_cells(after)
    share = _share_changed(mask, detailed)
    if share > JITTER_SHARE and _is_widespread(mask) and (steadied := _steadied(before, after)) is not None:
        steady_mask = _changed(steadied, after)
        steady_share = _share_changed(steady_mask, detailed)
        if steady_share < min(share, MOVED_SHARE):
            return Change(steady_mask, fixed=True, shaken=True)
    return Change(mask, fixed=share < MOVED_SHARE or _anchors(before, after) >= FEWEST_ANCHORS)


def blobs_in(mask: Pixels) -> list[Blob]:
    """The things that moved, largest first. Pieces that are close for their size count as one thing."""
    if cv2.countNonZero(mask) < FEWEST_PIXELS:
        return []
    outlines, _ = cv2.findContours(cv2.dilate(mask, _NEIGHBOURS), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    pieces = []
    for x, y, width, height in map(cv2.boundingRect, outlines):
        pixels = cv2.countNonZero(mask[y : y + height, x : x + width])
        if pixels >= FEWEST_PIXELS:
            pieces.append(Blob((x, y, x + width, y + height), pixels))
    blobs: list[Blob] = []
    for piece in sorted(pieces, key=lambda blob: -blob.pixels)[:MOST_BLOBS]:
        for number, blob in enumerate(blobs):
            if gap(blob.box, piece.box) <= 0.2 * min(longer_side(blob.box), 2 * longer_side(piece.box)):
                blobs[number] = Blob(union(blob.box, piece.box), blob.pixels + piece.pixels)
                break
        else:
            blobs.append(piece)
    return sorted(blobs, key=lambda blob: -blob.pixels)


def could_be_overlay(box: Region, rows: int) -> bool:
    """Whether a box has the size and place of a burnt-in clock: a line of text along the top or bottom."""
    _, top, _, bottom = box
    along_edge = bottom <= OVERLAY_BAND * rows or top >= (1 - OVERLAY_BAND) * rows
    return along_edge and bottom - top <= OVERLAY_HEIGHT * rows + 2


def _changed(before: Pixels, after: Pixels) -> Pixels:
    difference = cv2.absdiff(before, after)
    noise = float(np.median(difference[::4, ::4]))
    differs = difference > min(CHANGE + 3 * noise, 2 * CHANGE)
    if not differs.any():
        return np.asarray(differs.view(np.uint8))
    # An edge that is in both pictures need only tremble by a fraction of a pixel to differ.
    lasting_edges = cv2.min(_edges(before), _edges(after))
    differs &= cv2.subtract(difference, lasting_edges // 3) > CHANGE
    ratio = cv2.subtract(cv2.LUT(after, _LOGARITHM), cv2.LUT(before, _LOGARITHM))
    contrast = cv2.absdiff(ratio, cv2.blur(ratio, (SURROUNDINGS, SURROUNDINGS)))
    return np.asarray((differs & (contrast > EDGE)).view(np.uint8))


def _edges(grey: Pixels) -> Pixels:
    return np.asarray(cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, _NEIGHBOURS))


def _cells(values: np.ndarray) -> np.ndarray:
    return np.asarray(cv2.resize(values[::2, ::2].astype(np.float32), CELLS, interpolation=cv2.INTER_AREA))


def _detailed_cells(grey: Pixels) -> np.ndarray:
    return np.asarray(_cells(_edges(grey) > 2 * CHANGE) > 0.05)


def _share_changed(mask: Pixels, detailed: np.ndarray) -> float:
    changed = _cells(mask) > 0.02
    return float((changed & detailed).sum() / max(detailed.sum(), detailed.size / 3))


def _is_widespread(mask: Pixels) -> bool:
    """A shake shows all over the picture. One large actor before a plain wall would otherwise pass for one."""
    rows, columns = np.nonzero(_cells(mask) > 0.005)
    return len(set(columns)) > CELLS[0] / 2 and len(set(rows)) > CELLS[1] / 2


def _anchors(before: Pixels, after: Pixels) -> int:
    """How many cells have their detail exactly where it was: however much goes by, a fixed camera has some.

    It must be so both across and down, since a horizon or a black bar stays put in a pan too.
    """
    anchored = np.ones(CELLS[::-1], bool)
    for across, down in ((1, 0), (0, 1)):
        old, new = (cv2.Sobel(grey, cv2.CV_32F, across, down) for grey in (before, after))
        energy = np.sqrt(_cells(old * old) * _cells(new * new))
        anchored &= (energy > CHANGE**2) & (_cells(old * new) > 0.9 * energy)
    return int(anchored.sum())


def _steadied(before: Pixels, after: Pixels) -> Pixels | None:
    """`before`, moved to lie under `after` and with its edges given some play; None if that is no small shift."""
    if min(after.shape) < 32:
        return None
    (across, down), strength = cv2.phaseCorrelate(before.astype(np.float32), after.astype(np.float32))
    if strength < 0.3 or not 0.15 < max(abs(across), abs(down)) <= MOST_JITTER * min(after.shape):
        return None
    shift = np.array([[1, 0, across], [0, 1, down]])
    shifted = cv2.warpAffine(before, shift, after.shape[::-1], dst=after.copy(), borderMode=cv2.BORDER_TRANSPARENT)
    if cv2.norm(shifted, after, cv2.NORM_L1) > 0.9 * cv2.norm(before, after, cv2.NORM_L1):
        return None
    return np.asarray(np.clip(after, cv2.erode(shifted, _PLAY), cv2.dilate(shifted, _PLAY)))

"""What is done with an event's picture: showing where it happened, and cutting that out."""

import cv2
import numpy as np

from actiond.core.arrays import Pixels
from actiond.core.regions import Region, centre
from actiond.video.frame_files import to_jpeg

ACTOR_MARGIN = 1.2
FEWEST_PIXELS = 48
BOX_COLOUR = (255, 64, 32)


def from_jpeg(jpeg: bytes) -> Pixels:
    return np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB))


def with_box(jpeg: bytes, box: Region) -> bytes:
    picture = from_jpeg(jpeg)
    height, width = picture.shape[:2]
    x0, y0, x1, y1 = (round(side) for side in np.multiply(box, [width - 1, height - 1] * 2))
    cv2.rectangle(picture, (x0, y0), (x1, y1), BOX_COLOUR, thickness=2)
    return to_jpeg(picture, 90)


def around(picture: Pixels, box: Region) -> Pixels:
    """A square around the box, as far as the picture has room for one."""
    height, width = picture.shape[:2]
    size = max((box[2] - box[0]) * width, (box[3] - box[1]) * height)
    side = round(min(max(ACTOR_MARGIN * size, FEWEST_PIXELS), height, width))
    x, y = centre(box)
    left = round(min(max(x * width - side / 2, 0), width - side))
    top = round(min(max(y * height - side / 2, 0), height - side))
    return picture[top : top + side, left : left + side]

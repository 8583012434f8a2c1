"""A zone's shape: a rectangle, which is cut out of the picture, or a polygon, which picks among its actors."""

from collections.abc import Sequence
from typing import Annotated, Any

import cv2
import numpy as np
from pydantic import AfterValidator, Discriminator, Field, Tag

from actiond.core.regions import Region
from actiond.schema.options import RegionField

MOST_CORNERS = 64
SMALLEST_SIDE = 0.01
FEET = 0.1
"""How far above the bottom of an actor's box it stands, as a share of the box's height."""

Polygon = list[list[float]]


def bounds(polygon: Polygon) -> Region:
    xs, ys = zip(*polygon, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def stands_in(polygon: Polygon, box: Region) -> bool:
    x0, y0, x1, y1 = box
    feet = (x0 + x1) / 2, y1 - FEET * (y1 - y0)
    return cv2.pointPolygonTest(np.array(polygon, np.float32), feet, measureDist=False) >= 0


def _check_polygon(polygon: Polygon) -> Polygon:
    x0, y0, x1, y1 = bounds(polygon)
    hull = cv2.convexHull(np.array(polygon, np.float32))
    if min(x1 - x0, y1 - y0) < SMALLEST_SIDE or cv2.contourArea(hull) < SMALLEST_SIDE**2 / 2:
        raise ValueError(f"its corners must not lie on one line, and must be at least {SMALLEST_SIDE} apart each way")
    return polygon


def _kind_of(value: Any) -> str:
    """Told by what it holds, not by how many: four corners are no rectangle."""
    has_corners = isinstance(value, Sequence) and any(isinstance(item, list | tuple) for item in value)
    return "polygon" if has_corners else "rectangle"


_Corner = Annotated[list[Annotated[float, Field(ge=0, le=1)]], Field(min_length=2, max_length=2)]
_PolygonField = Annotated[list[_Corner], Field(min_length=3, max_length=MOST_CORNERS), AfterValidator(_check_polygon)]

Shape = Annotated[
    Annotated[RegionField, Tag("rectangle")] | Annotated[_PolygonField, Tag("polygon")], Discriminator(_kind_of)
]
"""A rectangle is a tuple, and a polygon a list."""

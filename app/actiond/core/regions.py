"""Parts of a picture."""

Region = tuple[float, float, float, float]
"""`x0, y0, x1, y1` as fractions of the upright picture."""


WHOLE: Region = (0.0, 0.0, 1.0, 1.0)


def area(box: Region) -> float:
    x0, y0, x1, y1 = box
    return max(x1 - x0, 0) * max(y1 - y0, 0)


def centre(box: Region) -> tuple[float, float]:
    x0, y0, x1, y1 = box
    return (x0 + x1) / 2, (y0 + y1) / 2


def longer_side(box: Region) -> float:
    x0, y0, x1, y1 = box
    return max(x1 - x0, y1 - y0)


def union(first: Region, second: Region) -> Region:
    return min(first[0], second[0]), min(first[1], second[1]), max(first[2], second[2]), max(first[3], second[3])


def overlap(first: Region, second: Region) -> float:
    """The area that both cover."""
    left, top = max(first[0], second[0]), max(first[1], second[1])
    right, bottom = min(first[2], second[2]), min(first[3], second[3])
    return area((left, top, right, bottom))


def is_part(part: Region, whole: Region) -> bool:
    """Whether one box is much the smaller, and lies mostly within the other."""
    return area(part) < 0.5 * area(whole) and overlap(part, whole) > 0.7 * area(part)


def gap(first: Region, second: Region) -> float:
    """How far apart two boxes' edges are; 0 if they touch."""
    return max(first[0] - second[2], second[0] - first[2], first[1] - second[3], second[1] - first[3], 0)


def within(region: Region, box: Region, width: float, height: float) -> Region:
    """A box in the pixels of `region`'s picture, as fractions of the whole picture."""
    x0, y0, x1, y1 = region
    across, down = (x1 - x0) / width, (y1 - y0) / height
    return x0 + box[0] * across, y0 + box[1] * down, x0 + box[2] * across, y0 + box[3] * down

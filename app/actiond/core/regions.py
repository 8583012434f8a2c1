"""Parts of a picture."""

Region = tuple[float, float, float, float]
"""`x0, y0, x1, y1` as fractions of the upright picture."""


WHOLE: Region = (0.0, 0.0, 1.0, 1.0)

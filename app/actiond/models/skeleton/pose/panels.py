"""Where in a picture to look for people. The detector sees only 224 pixels across, so it is shown a tile at a time."""

import itertools
import math

import numpy as np

from actiond.models.skeleton.pose.blazepose import Square

ORDINARY_ASPECT = 1.5
MOST_PANELS = 4
TILE, CLOSE_TILE = 4 / 3, 2 / 3
"""The sides of the detector's tiles, in short sides of the panel."""
MOST_TILES_IN_A_ROW = 5
GUESSES = ((1.3, 0.05), (0.7, 0.0), (2.2, 0.4))
"""Where people tend to be framed, whole, far or close: a side and a drop below the centre, in the picture's heights."""


class Panel:
    """A part of the picture that is searched as if it were all of it."""

    def __init__(self, left: float, width: float, height: float) -> None:
        self._left, self._width, self._height = left, width, height
        short = min(width, height)
        self.wide = self._cover(min(TILE * short, max(width, height)))
        if left:  # someone may stand where two panels meet
            self.wide.append(Square(complex(left, height / 2), self.wide[0].side))
        by_turns = zip(itertools.cycle(self._cover(CLOSE_TILE * short)), itertools.cycle(self.wide))
        self.tiles = itertools.chain.from_iterable(by_turns)
        """Close and wide tiles by turns, without end."""

    def distance(self, body: Square) -> float:
        return abs(body.centre.real - self._middle)

    def guess(self, turn: int) -> Square:
        side, drop = GUESSES[turn % len(GUESSES)]
        return Square(complex(self._middle, self._height * (0.5 + drop)), side * self._height)

    @property
    def _middle(self) -> float:
        return self._left + self._width / 2

    def _cover(self, side: float) -> list[Square]:
        """Overlapping squares, from where faces usually are outwards."""
        side = max(side, max(self._height, self._width) / MOST_TILES_IN_A_ROW)

        def centres(length: float) -> np.ndarray:
            count = math.ceil((length - side) / (0.6 * side) - 1e-6) + 1
            return np.linspace(side / 2, length - side / 2, count) if count > 1 else np.array([length / 2])

        squares = [
            Square(complex(self._left + x, y), side) for y in centres(self._height) for x in centres(self._width)
        ]
        return sorted(squares, key=lambda square: abs(square.centre - complex(self._middle, self._height * 0.4)))


def panels_of(height: int, width: int) -> list[Panel]:
    """A very wide picture counts as several, so that finding one person does not slow the search for the others."""
    count = min(max(round(width / height / ORDINARY_ASPECT), 1), MOST_PANELS)
    return [Panel(number * width / count, width / count, height) for number in range(count)]

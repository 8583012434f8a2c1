"""What a head is fitted to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from actiond.core.arrays import Floats
from actiond.models.base import Part
from actiond.models.familiarity import FeatureSpace

FOLDS = 10
BLOCK_ROWS = 512
"""Descriptions are worked on this many at a time, so that no second copy of them all is ever made."""

Ints = NDArray[np.integer]


@dataclass(frozen=True)
class Lesson:
    descriptions: Floats
    """A row per window."""
    classes: Ints
    groups: Ints
    """Rows of one group are held out together."""
    parts: Sequence[Part]
    names: Floats | None
    """A direction per label, if the labels' text means anything to the base model."""
    blanks: Floats
    """Descriptions of pictures of nothing."""
    labels: int
    """How many classes are actions. One more, if any row has it, is `none`."""
    space: FeatureSpace | None = None
    """That of the descriptions' first part, if ordinary footage is known in it."""

    @property
    def class_count(self) -> int:
        return int(self.classes.max()) + 1

    @property
    def rows(self) -> Ints:
        return np.arange(len(self.classes))

    def folds(self) -> list[Ints]:
        """Each fold's rows. Groups are dealt out class by class, so that every fold leaves examples of each class."""
        groups, first_rows = np.unique(self.groups, return_index=True)
        group_folds = np.empty(len(groups), int)
        group_folds[np.argsort(self.classes[first_rows], kind="stable")] = np.arange(len(groups)) % FOLDS
        row_folds = group_folds[np.searchsorted(groups, self.groups)]
        return [np.flatnonzero(row_folds == fold) for fold in np.unique(row_folds)]


def blocks(rows: Ints) -> Iterator[Ints]:
    for start in range(0, len(rows), BLOCK_ROWS):
        yield rows[start : start + BLOCK_ROWS]

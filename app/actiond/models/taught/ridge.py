"""Weighted ridge regression, by whichever system is smaller: an equation per row, or one per feature."""

import numpy as np

from actiond.core.arrays import Floats


def solve_by_rows(features: Floats, targets: Floats, penalties: Floats) -> Floats:
    """The `(features, classes)` weights. A row counts in inverse proportion to its penalty."""
    kernel = features @ features.T + np.diag(penalties)
    return np.asarray(features.T @ np.linalg.solve(kernel, targets))


class NormalEquations:
    """The same regression as sums over the rows, whose size does not grow with them."""

    def __init__(self, features: int, classes: int) -> None:
        self._gram = np.eye(features)
        self._moments = np.zeros((features, classes))

    def add(self, features: Floats, targets: Floats, penalties: Floats) -> None:
        gram, moments = _sums(features, targets, penalties)
        self._gram += gram
        self._moments += moments

    def remove(self, features: Floats, targets: Floats, penalties: Floats) -> None:
        """Take out rows that were added, to see what the others alone would teach."""
        gram, moments = _sums(features, targets, penalties)
        self._gram -= gram
        self._moments -= moments

    def solve(self) -> Floats:
        return np.linalg.solve(self._gram, self._moments)


def _sums(features: Floats, targets: Floats, penalties: Floats) -> tuple[Floats, Floats]:
    scale = penalties[:, None] ** -0.5
    scaled = (features * scale).astype(np.float32)
    return scaled.T @ scaled, scaled.T @ (targets * scale).astype(np.float32)

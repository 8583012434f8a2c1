"""The shape of a GCN, as its card states it, and the eight modules that a layer's graph can be made of."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, get_args

import numpy as np
from pydantic import BaseModel, ConfigDict

from actiond.core.arrays import Floats, softmax
from actiond.models.skeleton.layouts import Layout

GraphModule = Literal["L", "L2", "L3", "L4", "L4n", "S", "T", "ST"]
"""The first five follow from the skeleton; the last three are computed from a layer's own input."""
MODULES: tuple[GraphModule, ...] = get_args(GraphModule)
Mixture = dict[GraphModule, float]
"""The weight of each module that a layer uses."""

KERNEL = 5
"""Frames under a temporal convolution."""
EMBEDDING = 8
"""Channels in which a computed module compares joints."""


class GcnDesign(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    layout: Layout
    widths: tuple[int, ...]
    """Each layer's channels. A layer that is wider than the one before halves the frames."""
    mixtures: tuple[Mixture, ...]
    frames: int = 16
    """A motion of any length is resampled to this many."""

    @property
    def strides(self) -> list[int]:
        return [1, *(2 if width > before else 1 for before, width in pairwise(self.widths))]

    def using(self, modules: Sequence[GraphModule]) -> "GcnDesign":
        """The same network with equal parts of `modules` in every layer."""
        return self.model_copy(update={"mixtures": (dict.fromkeys(modules, 1 / len(modules)),) * len(self.widths)})


def skeleton_graphs(layout: Layout) -> dict[GraphModule, Floats]:
    """The normalised adjacency L, its Chebyshev polynomials of order 2 to 4, and the last with rows that sum to 1."""
    linked = layout.adjacency + np.eye(len(layout.joints))
    degrees = linked.sum(axis=1)
    first = linked / np.sqrt(np.outer(degrees, degrees))
    orders = [np.eye(len(first)), first]
    for _ in range(3):
        orders.append(2 * first @ orders[-1] - orders[-2])
    return dict(zip(MODULES, [*orders[1:], softmax(orders[4])], strict=False))

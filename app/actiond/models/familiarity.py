"""Whether a window is more like a model's examples of a label than like ordinary footage from fixed cameras.

A classifier names a label for anything. Distance from its examples alone is a poor cure, since a new clip of a known
action is far from them too. So actiond ships vectors of ordinary footage for each encoder, and asks which is nearer.
A user's own camera is nearer to their examples than to any other camera, so they need no background data.
`benchmarks/fit_presence.py` makes the vectors.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from actiond.core.arrays import Floats, unit
from actiond.models.cards import SHIPPED

ORDINARY_FILE = SHIPPED / "ordinary-footage.safetensors"
NEIGHBOURS = 2
STEEPNESS = 25
"""Log-odds for each unit of margin."""
USUAL_MARGINS = {"vtn": 0.05, "resnet50": -0.01, "resnet34-all": 0.035}
"""By feature space: a margin that ordinary footage from other cameras seldom reaches."""
RAREST = 0.05
"""The share of a model's right answers that may fall short of its least margin, as measured on its examples."""
FEWEST_MARGINS = 3
SLACK = 0.02
UNMEASURED_SLACK = 0.1

Labels = NDArray[np.integer]


@dataclass(frozen=True)
class FeatureSpace:
    """An encoder's vectors, and where ordinary footage lies among them."""

    centre: Floats
    """Halfway between ordinary footage and clips of actions. Directions are taken from here."""
    ordinary: Floats
    usual_margin: float

    def directions(self, vectors: Floats) -> Floats:
        return unit(unit(vectors.astype(np.float32)) - self.centre)

    def ordinariness(self, vector: Floats) -> float:
        """From -1 to 1: how like ordinary footage a window is."""
        return nearness(self.ordinary @ self.directions(vector))

    def least_margin(self, held_out: Floats) -> float:
        """What a model is to ask of a window, given the margins of held-out examples that it got right.

        Examples that are themselves much like ordinary footage, as scuffles in a street are, lower it.
        """
        if len(held_out) < FEWEST_MARGINS:
            return self.usual_margin - UNMEASURED_SLACK
        return min(self.usual_margin, float(np.quantile(held_out, RAREST)) - SLACK)


@cache
def feature_space(name: str) -> FeatureSpace | None:
    """None for an encoder whose view of ordinary footage is not shipped."""
    if name not in USUAL_MARGINS:
        return None
    tensors = load_file(ORDINARY_FILE)
    centre = tensors[f"{name}.centre"].astype(np.float32)
    ordinary = unit(tensors[f"{name}.vectors"].astype(np.float32) - centre)
    return FeatureSpace(centre, ordinary, USUAL_MARGINS[name])


class Familiarity:
    """One model's examples, each with its label."""

    def __init__(self, space: FeatureSpace, examples: Floats, labels: Labels) -> None:
        self._space = space
        self._examples = space.directions(examples)
        self._labels = labels

    def margin(self, vector: Floats, label: int) -> float:
        """How much more like the examples of `label` the window is than like ordinary footage."""
        likenesses = self._examples[self._labels == label] @ self._space.directions(vector)
        return nearness(likenesses) - self._space.ordinariness(vector)

    def log_odds(self, vector: Floats, label: int, least_margin: float) -> float:
        return STEEPNESS * (self.margin(vector, label) - least_margin)


def logit(probability: float) -> float:
    probability = min(max(probability, 1e-6), 1 - 1e-6)
    return float(np.log(probability / (1 - probability)))


def nearness(likenesses: Floats) -> float:
    """The mean of the greatest few, so that one odd neighbour does not decide."""
    return float(np.sort(likenesses)[-NEIGHBOURS:].mean()) if len(likenesses) else -1

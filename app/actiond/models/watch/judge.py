"""The questions that `watch` puts to its networks. Each is what watching costs; each answer is about a logit."""

from dataclasses import dataclass

import numpy as np

from actiond.core.arrays import Floats, Pixels, sigmoid
from actiond.models.siglip.model import Siglip
from actiond.models.vtn.model import Vtn
from actiond.models.watch.heads import SIDE, Heads
from actiond.models.watch.struggles import close_look
from actiond.video.frames import Frame


@dataclass(frozen=True)
class Glance:
    vector: Floats
    person: float
    lying: float


@dataclass(frozen=True)
class Judge:
    heads: Heads
    siglip: Siglip
    vtn: Vtn

    def glance(self, picture: Pixels) -> Glance:
        vector = self.siglip.pictures([picture], SIDE)[0]
        return Glance(vector, self.heads.person(vector), self.heads.lies(vector))

    def could_be_fight(self, glance: Glance, measures: Floats) -> bool:
        return bool(self.heads.glance_features(measures, glance.vector) @ self.heads.glance_weights > 0)

    def fight(self, crops: list[Frame], measures: Floats) -> float:
        features = self.heads.close_features(measures, *close_look(crops, self.siglip, self.vtn))
        return float(features @ self.heads.close_weights)


def confidence_of(value: float, *, even_at: float, slope: float) -> float:
    """A head's value as a probability."""
    return float(sigmoid(np.asarray(slope * (value - even_at))))

"""What is taught: a linear classifier on windows' descriptions, and a sense of what is unlike all examples."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields

import numpy as np
from safetensors.numpy import load, save

from actiond.core.arrays import Floats, sigmoid, softmax, unit
from actiond.models.base import Part
from actiond.models.familiarity import Familiarity, FeatureSpace

WAVES = 512
"""Random cosines of the motion measures, whose products approximate a Gaussian kernel."""
NAME_WEIGHT = 0.4
STILL = 0.15
"""Less activity than this is sensor and codec noise."""


def split(descriptions: Floats, parts: Sequence[Part]) -> list[tuple[Part, Floats]]:
    parts = parts or [Part(descriptions.shape[-1], "look")]
    ends = np.cumsum([part.size for part in parts])
    return list(zip(parts, np.split(descriptions, ends[:-1], axis=-1), strict=True))


def activity(descriptions: Floats, parts: Sequence[Part]) -> Floats:
    measured = [values[..., 0] for part, values in split(descriptions, parts) if part.kind == "activity"]
    return measured[0] if measured else np.ones(descriptions.shape[:-1])


def looks(descriptions: Floats, parts: Sequence[Part]) -> Floats:
    return unit(split(descriptions, parts)[0][1])


@dataclass
class Head:
    """Arrays with a row or column per class have one for `none` last, if there were such examples."""

    centre: Floats
    spread: Floats
    waves: Floats
    """`(measures + 1, WAVES)`: frequencies, then phases."""
    names: Floats
    """`(classes, look)`: each label's name as a direction, or zero."""
    weights: Floats
    """`(features + 1, classes)`, the last row being the bias."""
    sharpness: Floats
    """What scores are multiplied by before the softmax."""
    prototypes: Floats
    """Unit looks of examples of actions."""
    blanks: Floats
    """Unit looks of pictures of nothing."""
    familiar: Floats
    """How like a prototype a window must be to count as known."""
    least_activity: Floats
    prototype_labels: Floats = field(default_factory=lambda: np.zeros(0))
    least_margin: Floats = field(default_factory=lambda: np.zeros(0))
    """For `Familiarity`, one per label. Empty if the base has no feature space, or in a head from actiond 0.1."""

    def features(self, descriptions: Floats, parts: Sequence[Part]) -> Floats:
        columns = []
        for part, values in split((descriptions - self.centre) / self.spread, parts):
            if part.kind == "measures":
                values = np.cos(values @ self.waves[:-1] + self.waves[-1]) * np.sqrt(2 / WAVES)
            if part.kind != "activity":
                columns.append(np.sqrt(part.weight) * (unit(values) if part.kind == "look" else values))
        return np.concatenate([*columns, np.ones((len(descriptions), 1))], axis=1)

    def by_name(self, descriptions: Floats, parts: Sequence[Part]) -> Floats:
        """What the labels' text alone suggests. The examples teach the corrections to this."""
        return NAME_WEIGHT * softmax(split(descriptions - self.centre, parts)[0][1] @ self.names.T / 2)

    def scores(self, descriptions: Floats, parts: Sequence[Part]) -> Floats:
        return self.by_name(descriptions, parts) + self.features(descriptions, parts) @ self.weights

    def likeness(self, descriptions: Floats, parts: Sequence[Part]) -> Floats:
        return np.asarray((looks(descriptions, parts) @ self.prototypes.T).max(axis=1))

    def familiarity(self, space: FeatureSpace) -> Familiarity:
        return Familiarity(space, self.prototypes, self.prototype_labels.astype(int))

    def judge(self, description: Floats, parts: Sequence[Part], labels: int) -> tuple[Floats, float]:
        """Probabilities of the first `labels` classes, and how likely it is that one of them is happening."""
        logits = self.sharpness * self.scores(description[None], parts)[0]
        probabilities = softmax(logits[:labels])
        blank = (self.blanks @ looks(description, parts)).max(initial=-1)
        known = sigmoid((self.likeness(description[None], parts)[0] - max(self.familiar[0], blank)) / 0.02)
        not_none = sigmoid(logits[:labels].max() - logits[labels]) if len(logits) > labels else 1
        return probabilities, float(np.minimum(known, not_none))

    def to_bytes(self) -> bytes:
        tensors = {each.name: getattr(self, each.name) for each in fields(self)}
        return save({name: np.ascontiguousarray(tensor, np.float16) for name, tensor in tensors.items()})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Head":
        return cls(**{name: tensor.astype(np.float32) for name, tensor in load(data).items()})

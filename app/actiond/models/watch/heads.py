"""What one SigLIP vector of a crop says. `benchmarks/fit_watch.py` makes the weights."""

from dataclasses import dataclass, fields

import numpy as np
from safetensors.numpy import load, save

from actiond.core.arrays import Floats, logsumexp

SIDE = 160
"""Crops are shown at this size, which costs half of SigLIP's own and does as well here."""
SCALE = 110
BED_HANDICAP = 2.0
"""A floor beside a bed looks much like a bed, so only what is plainly a bed or a sofa excuses lying."""


@dataclass(frozen=True)
class Heads:
    """Most are unit directions, `(descriptions, 768)`. Each question sets some against others."""

    people: Floats
    things: Floats
    lying: Floats
    upright: Floats
    in_bed: Floats
    fighting: Floats
    peaceful: Floats
    fighting_clips: Floats
    peaceful_clips: Floats
    """The same two for X-CLIP, `(descriptions, 512)`."""
    glance_weights: Floats
    close_weights: Floats
    """Logistic weights, for `glance_features` and `close_features`."""

    def person(self, vector: Floats) -> float:
        return _match(self.people, vector) - _match(self.things, vector)

    def lies(self, vector: Floats) -> float:
        rivals = [_match(self.upright, vector), _match(self.things, vector), _match(self.in_bed, vector) - BED_HANDICAP]
        return _match(self.lying, vector) - max(rivals)

    def glance_features(self, measures: Floats, vector: Floats) -> Floats:
        return np.concatenate([measures, _contrasts(self.fighting, self.peaceful, vector), vector, [1]])

    def close_features(self, measures: Floats, vector: Floats, clip: Floats) -> Floats:
        by_clip = _contrasts(self.fighting_clips, self.peaceful_clips, clip)
        return np.concatenate([by_clip, self.glance_features(measures, vector)])

    def to_bytes(self) -> bytes:
        return save({field.name: np.ascontiguousarray(getattr(self, field.name), np.float16) for field in fields(self)})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Heads":
        return cls(**{name: tensor.astype(np.float32) for name, tensor in load(data).items()})


def _contrasts(wanted: Floats, others: Floats, vector: Floats) -> list[float]:
    """By the best of each side's descriptions, and by their means."""
    by_mean = SCALE * (wanted.mean(axis=0) - others.mean(axis=0)) @ vector
    return [_match(wanted, vector) - _match(others, vector), float(by_mean)]


def _match(directions: Floats, vector: Floats) -> float:
    return float(logsumexp(SCALE * directions @ vector))

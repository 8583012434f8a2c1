"""CEIM: the cross-entropy method with importance mixing. It maximises a score that has no gradient."""

from dataclasses import dataclass

import numpy as np

from actiond.core.arrays import Floats

POPULATION = 50
PACE = 0.5
"""The share of the way to the elite's distribution that a generation goes. Smaller steps let more samples be reused."""
NOISE = 1e-3
"""Added to each variance, so that the search never stops looking."""


@dataclass(frozen=True)
class Gaussian:
    mean: Floats
    variance: Floats

    def draw(self, random: np.random.Generator) -> Floats:
        return random.normal(self.mean, np.sqrt(self.variance))

    def log_density(self, sample: Floats) -> float:
        return float(-((sample - self.mean) ** 2 / self.variance + np.log(2 * np.pi * self.variance)).sum() / 2)


@dataclass(frozen=True)
class Generation:
    distribution: Gaussian
    samples: Floats
    """`(population, ...)`, distributed as `distribution`."""
    reused: int = 0
    """How many of the samples come from the generation before."""

    @staticmethod
    def first(distribution: Gaussian, random: np.random.Generator, population: int = POPULATION) -> "Generation":
        return Generation(distribution, np.stack([distribution.draw(random) for _ in range(population)]))

    def next(self, scores: Floats, random: np.random.Generator) -> "Generation":
        """Move towards the samples with the highest `scores`."""
        return self.mixed_into(self._refitted(scores), random)

    def mixed_into(self, new: Gaussian, random: np.random.Generator) -> "Generation":
        """Importance mixing: a population that follows `new`, with as many of these samples as it can have."""
        old = self.distribution
        kept = [sample for sample in self.samples if random.random() < _chance(new, old, sample)]
        samples = list(kept)
        while len(samples) < len(self.samples):
            sample = new.draw(random)
            if random.random() < 1 - _chance(old, new, sample):
                samples.append(sample)
        return Generation(new, np.stack(samples), reused=len(kept))

    def _refitted(self, scores: Floats) -> Gaussian:
        elite = self.samples[np.argsort(-scores, kind="stable")[: len(scores) // 2]]
        weights = np.log((len(elite) + 1) / np.arange(1, len(elite) + 1))
        mean, variance = self.distribution.mean, self.distribution.variance
        # Spread is measured from the old mean, so the distribution stays wide along the way it is travelling.
        spread = np.average((elite - mean) ** 2, axis=0, weights=weights) + NOISE
        return Gaussian(
            mean + PACE * (np.average(elite, axis=0, weights=weights) - mean), variance + PACE * (spread - variance)
        )


def _chance(p: Gaussian, q: Gaussian, sample: Floats) -> float:
    """min(1, p / q)."""
    return float(np.exp(min(p.log_density(sample) - q.log_density(sample), 0)))

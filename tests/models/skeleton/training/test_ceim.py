from itertools import pairwise

import numpy as np
import pytest

from tests.conftest import need_module

need_module("torch")

from actiond.models.skeleton.training.ceim import Gaussian, Generation  # noqa: E402

START = Gaussian(np.zeros(6), np.ones(6))
OPTIMUM = np.array([2, -1.5, 0.5, 3, -2, 0])


def evolve(score, generations, seed):
    random = np.random.default_rng(seed)
    history = [Generation.first(START, random)]
    for _ in range(generations):
        history.append(history[-1].next(score(history[-1].samples - OPTIMUM), random))
    return history


def bowl(offsets):
    return -(offsets**2 * np.arange(1, 7)).sum(axis=1)


def ackley(offsets):
    """Has a local optimum near every point of the whole-number grid."""
    return 20 * np.exp(-0.2 * np.sqrt((offsets**2).mean(axis=1))) + np.exp(np.cos(2 * np.pi * offsets).mean(axis=1))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("score", [bowl, ackley])
def test_the_optimum_of_a_known_function_is_found(score, seed):
    assert evolve(score, 80, seed)[-1].distribution.mean == pytest.approx(OPTIMUM, abs=0.05)


def test_importance_mixing_reuses_the_very_samples_of_the_generation_before():
    history = evolve(bowl, 30, seed=0)
    for old, new in pairwise(history):
        assert len(new.samples) == len(old.samples)
        assert len(set(map(tuple, old.samples)) & set(map(tuple, new.samples))) == new.reused
    assert np.mean([generation.reused for generation in history[1:]]) > 25


@pytest.mark.parametrize(("shift", "reused"), [(0, 50), (100, 0)])
def test_all_is_reused_if_the_distribution_stays_and_nothing_if_it_leaves(shift, reused):
    random = np.random.default_rng(0)
    moved = Gaussian(START.mean + shift, START.variance)
    assert Generation.first(START, random).mixed_into(moved, random).reused == reused


def test_a_mixed_population_follows_the_new_distribution():
    random, new = np.random.default_rng(0), Gaussian(np.array([0.8]), np.array([0.5]))
    mixed = Generation.first(Gaussian(np.zeros(1), np.ones(1)), random, population=3000).mixed_into(new, random)
    assert 1000 < mixed.reused < 2500
    assert (mixed.samples.mean(), mixed.samples.var()) == pytest.approx((0.8, 0.5), abs=0.04)

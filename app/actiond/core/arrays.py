"""Array types and the few operations on scores that every layer shares."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Pixels = NDArray[np.uint8]


def softmax(logits: Floats) -> Floats:
    return np.exp(logits - logsumexp(logits)[..., None])


def logsumexp(logits: Floats) -> Floats:
    peak = logits.max(axis=-1)
    return np.asarray(peak + np.log(np.exp(logits - peak[..., None]).sum(axis=-1)))


def sigmoid(logits: Floats) -> Floats:
    return np.asarray((1 + np.tanh(logits / 2)) / 2)


def unit(vectors: Floats) -> Floats:
    """Scale each vector along the last axis to length 1."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))

"""Whether the best of vtn's own 400 labels is happening. `benchmarks/fit_presence.py` fits the numbers."""

import numpy as np

from actiond.core.arrays import Floats, sigmoid
from actiond.models.base import Window

WEIGHTS = np.array([0.793, 0.115, -0.63, 0.551, -0.635, -16.229])


def own_presence(logits: Floats, known: Floats, empty: Floats, window: Window, video: Floats | None = None) -> float:
    """`known` and `empty` are the window's logits for the labels and for empty scenes; `logits` are adapted to it."""
    signs = [logits.max(), known[logits.argmax()], known.mean(), known.max(), empty.max(), 1]
    return float(sigmoid(WEIGHTS @ signs))

"""About how many cameras this machine can carry, from what one frame costs it."""

import time
from dataclasses import dataclass

import numpy as np

from actiond.models.base import Model
from actiond.video.frames import Frame

FRAMES_A_CAMERA = 4
"""What a second of a busy 640x360 camera costs, decoding included, in `vtn` frames (`benchmarks/camera_models.py`)."""
USABLE_SHARE = 0.67
"""The rest is left for bursts."""


@dataclass(frozen=True)
class Capacity:
    frame_s: float
    cores: int

    @property
    def cameras(self) -> int:
        return int(USABLE_SHARE * self.cores / (FRAMES_A_CAMERA * self.frame_s))

    def __str__(self) -> str:
        return f"A frame takes {self.frame_s * 1000:.0f} ms here: enough for about {self.cameras} busy 640x360 cameras"


def measure(vtn: Model, cores: int) -> Capacity:
    size = vtn.card.sampling.size
    encode, frames = vtn.encoder(), [Frame(0, np.zeros((size, size, 3), np.uint8))]
    encode(frames)  # the first call allocates
    started = time.thread_time()
    encode(frames)
    return Capacity(max(time.thread_time() - started, 1e-3), cores)

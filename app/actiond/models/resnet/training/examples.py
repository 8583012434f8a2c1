"""Cached views as the trainer's examples."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from actiond.core.arrays import Floats

INPUTS = ("maps", "focus", "motion")


class Views:
    """Each clip's cached files. Training draws one of them, and a run of its frames; validation takes the middle."""

    def __init__(self, files: Sequence[Sequence[Path]], run: int) -> None:
        self._files, self._run = files, run

    def inputs(self, clips: Sequence[int], random: np.random.Generator | None) -> tuple[Tensor, ...]:
        views = [self._drawn(clip, random) if random else self._served(clip) for clip in clips]
        return tuple(torch.stack([view[name] for view in views]) for name in INPUTS if name in views[0])

    def signs(self, clips: Sequence[int]) -> Floats:
        return np.stack([self._served(clip)["signs"].numpy().copy() for clip in clips])

    def _served(self, clip: int) -> dict[str, Tensor]:
        served = self._files[clip][::2]
        return load_file(served[len(served) // 2])

    def _drawn(self, clip: int, random: np.random.Generator) -> dict[str, Tensor]:
        view = load_file(self._files[clip][int(random.integers(len(self._files[clip])))])
        if (spare := len(view["maps"]) - self._run) <= 0:
            return view
        start = random.integers(spare + 1)
        run = {name: view[name][start : start + self._run] for name in INPUTS if name in view}
        if "motion" in run:  # it costs nothing, so the run keeps the whole window's mean
            run["motion"] = run["motion"] - run["motion"].mean(0) + view["motion"].mean(0)
        return run

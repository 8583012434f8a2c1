"""Cached views as the trainer's examples."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from actiond.models.resnet.presence import Signs
from actiond.models.shots import Shot

INPUTS = ("maps", "focus", "motion")


class CachedViews:
    """Each clip's cached files. Training draws one of them, and a run of its frames; validation takes the middle."""

    def __init__(self, files: Sequence[Sequence[Path]], run: int) -> None:
        self._files = files
        self._run = run

    def inputs(self, clips: Sequence[int], random: np.random.Generator | None) -> tuple[Tensor, ...]:
        views = [self._random_view(clip, random) if random else self._middle_view(clip) for clip in clips]
        return tuple(torch.stack([view[name] for view in views]) for name in INPUTS if name in views[0])

    def signs(self, clip: int) -> Signs:
        view = self._middle_view(clip)
        fixed, activity, actor_height = view["shot"].tolist()
        shot = Shot(bool(fixed), activity, actor_height)
        return Signs(view["picture"].numpy().copy(), view["appearance"].numpy().copy(), shot)

    def _middle_view(self, clip: int) -> dict[str, Tensor]:
        served = self._files[clip][::2]
        return load_file(served[len(served) // 2])

    def _random_view(self, clip: int, random: np.random.Generator) -> dict[str, Tensor]:
        files = self._files[clip]
        view = load_file(files[int(random.integers(len(files)))])
        spare = len(view["maps"]) - self._run
        if spare <= 0:
            return view
        start = random.integers(spare + 1)
        run = {name: view[name][start : start + self._run] for name in INPUTS if name in view}
        if "motion" in run:  # it costs nothing, so the run keeps the whole window's mean
            run["motion"] = run["motion"] - run["motion"].mean(0) + view["motion"].mean(0)
        return run

"""Turn a video's samples into looks: one or two for each shot, and for a fixed camera one for each actor."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from actiond.library.survey.actors import FixedCamera, is_fixed
from actiond.library.survey.budget import Budget
from actiond.library.survey.looks import DETAILS, FRAME_SIDE, Detail, Look, SameSetting, evenly, runs_of, within_bars
from actiond.library.survey.shots import Sample, split_at_cuts
from actiond.video.frames import View
from actiond.video.framing import framed

HELD_SAMPLES, HELD_S = 60, 300
"""A stretch is planned when it has this many samples, or is this long."""
SHORTEST_FIXED_S = 14
"""A shorter shot is a scene, even if the camera stands still."""
SHORTEST_LOOK_S, LONGEST_LOOK_S = 2.5, 12
MOST_FRAMES_PER_S = 3


@dataclass(frozen=True)
class Stretch:
    """The looks at everything since the stretch before."""

    end_s: float
    looks: list[Look | SameSetting]


class Planner:
    def __init__(self) -> None:
        # What a video starts with lets a short one be looked at closely.
        self._scenes = Budget(ms_per_s=11, left_ms=600, most_ms=1500)
        self._actors = Budget(ms_per_s=6, left_ms=40, most_ms=6000)
        self._camera: FixedCamera | None = None
        self._is_at_cut = False

    def stretches(self, samples: Iterable[Sample], end_s: float) -> Iterator[Stretch]:
        held: list[Sample] = []
        for sample in samples:
            held.append(sample)
            if len(held) < HELD_SAMPLES and sample.since_s - held[0].since_s < HELD_S:
                continue
            # The last shot may go on, so it waits for the next stretch. If it is the only one, its end does.
            *whole, last = split_at_cuts(held, math.inf)
            waiting = last if whole else last[-max(len(last) // 5, 1) :]
            yield self._plan(whole or [last[: -len(waiting)]], waiting[0].since_s)
            self._is_at_cut = bool(whole)
            held = list(waiting)
        if held:
            yield self._plan(split_at_cuts(held, end_s), end_s)

    def _plan(self, shots: Sequence[Sequence[Sample]], end_s: float) -> Stretch:
        looks: list[Look | SameSetting] = []
        for number, (shot, shot_end_s) in enumerate(zip(shots, _ends_s(shots, end_s), strict=True)):
            follows_cut = self._is_at_cut or number > 0
            if follows_cut:
                self._camera = None
            first, *rest = self._looks_at_shot(shot, shot_end_s)
            looks += [replace(first, follows_cut=follows_cut) if isinstance(first, Look) else first, *rest]
        return Stretch(end_s, looks)

    def _looks_at_shot(self, shot: Sequence[Sample], end_s: float) -> Sequence[Look | SameSetting]:
        is_long = end_s - shot[0].since_s >= SHORTEST_FIXED_S
        if (self._camera or is_long) and is_fixed(shot):
            self._camera = self._camera or FixedCamera(self._actors)
            return self._camera.looks(shot, end_s)
        self._camera = None
        return self._looks_at_scene(shot, end_s)

    def _looks_at_scene(self, shot: Sequence[Sample], end_s: float) -> list[Look]:
        length_s = end_s - shot[0].since_s
        self._scenes.earn(length_s)
        wanted = min(round(length_s / SHORTEST_LOOK_S), self._scenes.affords(DETAILS[1]))
        runs = runs_of(shot, max(wanted, math.ceil(length_s / LONGEST_LOOK_S), 1))
        side, frames = self._scenes.closest(len(runs))
        detail = Detail(side, min(frames, max(round(MOST_FRAMES_PER_S * length_s), 1)))
        ends_s = _ends_s(runs, end_s)
        return [self._look_at(run, run_end_s, detail) for run, run_end_s in zip(runs, ends_s, strict=True)]

    def _look_at(self, samples: Sequence[Sample], end_s: float, detail: Detail) -> Look:
        typical, chosen = _most_typical(samples), evenly(samples, detail.frames)
        inside = within_bars([sample.picture for sample in (typical, *chosen)])
        pictures = [(sample.time_s, sample.picture[inside]) for sample in chosen]
        frames = list(framed(View(FRAME_SIDE), 2 * len(pictures), pictures))
        self._scenes.spend(Detail(detail.side, len(frames)))
        return Look.at((samples[0].since_s, end_s), typical.picture[inside], frames, detail.side)


def _ends_s(runs: Sequence[Sequence[Sample]], end_s: float) -> list[float]:
    return [*(run[0].since_s for run in runs[1:]), end_s]


def _most_typical(samples: Sequence[Sample]) -> Sample:
    """The sample that is most like the others, and so no flash, fade or blur. The middle one wins a tie."""
    total = sum(sample.signature for sample in samples)
    middle = (len(samples) - 1) / 2
    scores = [sample.signature @ total / len(samples) - 0.002 * abs(n - middle) for n, sample in enumerate(samples)]
    return samples[scores.index(max(scores))]

"""Sampled frames of a video file: it is scanned, frames are picked, and those are decoded and framed."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from av.video.frame import VideoFrame

from actiond.core.arrays import Pixels
from actiond.schema.video import VideoInfo
from actiond.video.decoding import PickDecoder
from actiond.video.frames import Frame, View
from actiond.video.framing import Framer, framed
from actiond.video.quiet import quiet_spans
from actiond.video.sampling import Span
from actiond.video.scan import Scan
from actiond.video.track import Track

PIXELS_PER_FRAME = 24 * 1920 * 1080
"""How much decoding a sampled frame is worth while the window can still be refined."""
LONG_RUN = 16
"""Pausing a decoder feeds it a few packets too many, which is worth it after this many."""


class VideoFile:
    """One open file, or the part of it from `start_s` for `duration_s`."""

    def __init__(
        self,
        path: Path,
        view: View,
        *,
        start_s: float = 0,
        duration_s: float | None = None,
        track: int | None = None,
        threads: int = 1,
        pulse: Callable[[], None] = lambda: None,
    ) -> None:
        """`pulse` is called for every packet, so that a caller can tell slow from stuck."""
        self._view, self._pulse = view, pulse
        self._track = Track(path, track)
        self._scan = Scan(self._track, start_s, start_s + (duration_s or math.inf), pulse)
        self._index = self._scan.index
        self._decoder = PickDecoder(self._track, self._scan, threads=threads, pulse=pulse)
        self._packets_per_frame = PIXELS_PER_FRAME / max(math.prod(self._decoder.size), 1)
        self._framer = Framer(view, memory=64)
        self._taken: list[int] = []
        self._ahead: dict[float, VideoFrame] = {}
        """Frames that are decoded and not yet given out, by time."""
        self._paused: Iterator[tuple[float, VideoFrame]] = iter(())
        self._paused_picks: list[int] = []
        self._queue: Iterator[Frame] = iter(())

    def close(self) -> None:
        self._paused = self._queue = iter(())  # they refer back to this object, and would keep its frames alive
        self._track.close()

    def span(self) -> Span:
        """The part of the video that is to be read."""
        return self._scan.span

    def report(self) -> tuple[VideoInfo, list[str]]:
        """What the video is, and warnings about what could not be read."""
        scan, codec = self._scan, self._track.stream.codec_context.codec.canonical_name
        video = VideoInfo(round(scan.duration_s, 3), *self._decoder.size, codec, round(scan.origin_s, 3))
        return video, scan.warnings()

    def refine(self, count: int, cheap: bool, then: Sequence[int] = ()) -> list[Frame]:
        """Treat the span as one window, and give the further frames that fill it to `count`.

        `then` are the counts that may be asked for next, so that they need not decode the same packets again.
        """
        picks, *steps = self._index.refinements(
            self.span(), [count, *then], have=self._taken, cheap=cheap, packets_per_frame=self._packets_per_frame
        )
        self._taken += picks
        later = [pick for step in steps for pick in step]
        self._reach(picks, later)
        due_s = sorted(set(self._ahead) - set(self._index.times_s[later].tolist()))
        pictures = [(time_s, self._to_rgb(self._ahead.pop(time_s))) for time_s in due_s]
        return self._framer.cut_together(pictures)

    def plan(self, spans: Sequence[Span], count: int, cheap: bool, memory: int, edited: bool = False) -> None:
        """Queue `count` frames from each span for `take`, each framed by the `memory` frames around it.

        Footage that is `edited` is framed with look-ahead whatever the view, and its frames say where cuts may be.
        """
        picks = {pick for span in spans for pick in self._index.spread(span, count, cheap=cheap, pulse=self._pulse)}
        quiet = quiet_spans(self._scan, self._decoder) if cheap and len(spans) == 1 else []
        if edited:
            view = replace(self._view, causal=False, scenery=True)
            self._queue = self._with_cuts(self._follow(list(picks), quiet, view, memory))
        else:
            self._queue = self._follow(list(picks), quiet, self._view, memory)

    def take(self, count: int) -> list[Frame]:
        return list(islice(self._queue, count))

    def _follow(self, picks: list[int], quiet: list[Span], view: View, memory: int) -> Iterator[Frame]:
        """The picks in a `quiet` span are not decoded: the keyframe that starts it stands for them."""
        changing, repeats_s = self._part_by_quiet(picks, quiet)
        keyframes = [self._index.shown_at(start_s) for start_s in repeats_s]
        # Once the framer's memory holds only one picture, it would give the same frame again.
        framed_s = {start_s: times_s[: memory + 1] for start_s, times_s in repeats_s.items()}
        copied_s = {times_s[memory]: times_s[memory + 1 :] for times_s in repeats_s.values() if len(times_s) > memory}

        def pictures() -> Iterator[tuple[float, Pixels]]:
            for time_s, frame in self._decoder.frames(sorted({*changing, *keyframes})):
                picture = self._to_rgb(frame)
                yield from ((shown_s, picture) for shown_s in framed_s.get(time_s, [time_s]))

        for frame in framed(view, memory, pictures()):
            yield frame
            yield from (replace(frame, time_s=time_s) for time_s in copied_s.get(frame.time_s, []))

    def _with_cuts(self, frames: Iterator[Frame]) -> Iterator[Frame]:
        """A new picture takes the most bytes, so a cut between two frames is at the largest packet between them."""
        shown = self._index.shown
        times_s, sizes = self._index.times_s[shown], np.asarray(self._scan.sizes)[shown]
        first = 0
        for frame in frames:
            end = int(np.searchsorted(times_s, frame.time_s, side="right"))
            largest = first + int(sizes[first:end].argmax()) if end > first else end - 1
            yield replace(frame, cut_s=float(times_s[largest]))
            first = end

    def _part_by_quiet(self, picks: list[int], quiet: list[Span]) -> tuple[list[int], dict[float, list[float]]]:
        """The picks outside the `quiet` spans; and the times of those inside, by their span's start."""
        starts_s = [start_s for start_s, _ in quiet]
        changing = []
        repeats_s: dict[float, list[float]] = {}
        for time_s, pick in sorted(zip(self._index.times_s[picks].tolist(), picks, strict=True)):
            place = bisect_right(starts_s, time_s) - 1
            if place >= 0 and time_s < quiet[place][1]:
                repeats_s.setdefault(starts_s[place], []).append(time_s)
            else:
                changing.append(pick)
        return changing, repeats_s

    def _to_rgb(self, frame: VideoFrame) -> Pixels:
        return self._decoder.converter.to_rgb(frame, short_side=self._framer.short_side)

    def _reach(self, picks: list[int], later: list[int]) -> None:
        """Decode `picks`. The longest run goes last and is paused, having kept those of `later` that it passed."""
        entry = self._index.entry
        self._resume([pick for pick in picks if pick in self._paused_picks])
        missing = [pick for pick in picks if pick not in self._paused_picks and not self._has(pick)]
        if not missing:
            return
        deepest = max(missing, key=lambda pick: pick - entry[pick])
        keyframe = entry[deepest]
        last, on_the_way = [], []
        if deepest - keyframe >= LONG_RUN:
            last = [pick for pick in missing if entry[pick] == keyframe]
            on_the_way = [pick for pick in later if entry[pick] == keyframe and not self._has(pick)]
        first = [pick for pick in missing if pick not in last]
        self._ahead.update(self._decoder.keyframes_at_once(first))
        self._ahead.update(self._decoder.frames([pick for pick in first if not self._has(pick)]))
        self._paused_picks = last + on_the_way
        self._paused = self._decoder.frames(self._paused_picks)
        self._resume(last)

    def _resume(self, picks: list[int]) -> None:
        while not all(map(self._has, picks)) and (timed := next(self._paused, None)):
            self._ahead[timed[0]] = timed[1]

    def _has(self, pick: int) -> bool:
        return self._index.times_s[pick] in self._ahead

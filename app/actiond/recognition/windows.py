"""The window that slides over a stream's encoded frames."""

from collections import deque

from actiond.models.base import Encoded, Model, TellsScenes, Window
from actiond.models.cards import Pace
from actiond.recognition.scenes import last_scene
from actiond.video.frames import Frame, Poses

FEWEST_FRAMES = 2


class SlidingWindow:
    """The latest `pace.frames` frames; or, for a model that tells scenes apart, the latest scene."""

    def __init__(self, model: Model, pace: Pace) -> None:
        self._model = model
        self._pace = pace
        self._most = model.card.sampling.frames if isinstance(model, TellsScenes) else pace.frames
        self._held: deque[Encoded] = deque(maxlen=self._most)
        self._length = 0
        self._still_frames = 0
        self._rested_s = 0.0
        """When the picture was last still."""

    @property
    def encoded(self) -> Window:
        return list(self._held)[len(self._held) - self._length :]

    @property
    def frames(self) -> list[Frame | Poses]:
        return [each.frame for each in self.encoded if each.frame]

    @property
    def still(self) -> bool:
        return self._still_frames > 0

    @property
    def settled(self) -> bool:
        """Whether it has been still for so long that its scores will not change."""
        return self._still_frames > self._pace.frames

    def speaks_for(self, step_s: float) -> tuple[float, float]:
        """The time that the window's scores are about, given that it has just moved on by `step_s`."""
        window = self.encoded
        first_s, last_s = window[0].time_s, window[-1].time_s
        if isinstance(self._model, TellsScenes):
            latest = window[-1].frame
            if isinstance(latest, Frame) and latest.fixed:  # its scenes run into each other
                first_s = max(first_s, last_s - self._pace.span_s / 2, 0 if self.still else self._rested_s)
            return first_s - 0.5 / self._pace.fps, last_s + 0.5 / self._pace.fps
        middle_s = (first_s + last_s) / 2
        return first_s if len(window) < self._pace.frames else middle_s - step_s, middle_s

    def add(self, encoded: Encoded) -> None:
        moved = encoded.frame is not None and encoded.frame.moved
        repeats = not moved and bool(self._held) and encoded.features is self._held[-1].features
        self._still_frames = self._still_frames + 1 if repeats else 0
        if repeats:
            self._rested_s = encoded.time_s
        stale_s = encoded.time_s - 2 * max(self._pace.span_s, self._most / self._pace.fps)
        while self._held and self._held[0].time_s < stale_s:  # the stream has paused
            self._held.popleft()
        self._held.append(encoded)
        if self.settled:
            self._length = min(self._pace.frames, len(self._held))
        elif isinstance(self._model, TellsScenes):
            scene = last_scene(self._model.looks(list(self._held)), self._most)
            self._length = min(max(scene, FEWEST_FRAMES), len(self._held))
        else:
            self._length = len(self._held)

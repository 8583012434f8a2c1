"""Users' own labels, scored on each actor's crops."""

import math
from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np

from actiond.core.arrays import Floats
from actiond.core.regions import longer_side
from actiond.models.base import Encoded, Model, Scorer
from actiond.video.frames import Actor, Frame
from actiond.video.picture import resize
from actiond.video.samples import RateLimiter

LOOKS_PER_S = 2
"""For all of a stream's actors together."""
WINDOW_S, WINDOW_FRAMES = 3.2, 6
FOLLOW_UP_LOOKS = 3
"""An actor keeps its turn for this many looks, since one picture shows no movement."""


@dataclass
class _Record:
    window: deque[Encoded] = field(default_factory=lambda: deque(maxlen=WINDOW_FRAMES))
    unseen: Frame | None = None
    """Its latest crop, if that has not been looked at."""
    looked_s: float = -math.inf
    confidences: Floats | None = None


class FreeText:
    def __init__(self, reader: Model, scorer: Scorer) -> None:
        self._size = reader.card.sampling.size
        self._encoder = reader.encoder()
        self._scorer = scorer
        self._score = scorer.sliding or scorer.score
        self._records: dict[int, _Record] = {}
        self._limiter = RateLimiter(LOOKS_PER_S)

    def see(self, frame: Frame) -> None:
        self._records = {actor.id: self._records.get(actor.id) or _Record() for actor in frame.actors}
        for actor in frame.actors:
            if actor.moving:
                self._records[actor.id].unseen = replace(actor.moving, subject=actor.box)
        waiting = [actor for actor in frame.actors if self._records[actor.id].unseen]
        if waiting and self._limiter.tick(frame.time_s):
            chosen = max(waiting, key=lambda actor: self._need(actor, frame.time_s))
            self._look(self._records[chosen.id], frame.time_s)

    def confidences(self, actor_id: int, now_s: float) -> tuple[Floats, Floats]:
        """For each label; and since when it has been seen."""
        record, count = self._records.get(actor_id), len(self._scorer.labels)
        if record is None or record.confidences is None:
            return np.zeros(count), np.full(count, now_s)
        return record.confidences, np.full(count, max(record.window[0].time_s, now_s - 1))

    def _need(self, actor: Actor, now_s: float) -> float:
        record = self._records[actor.id]
        weight = longer_side(actor.box) * (2 if actor.travelled else 1)
        waited_s = min(now_s - record.looked_s, 4)
        is_in_turn = waited_s < 1 and len(record.window) < FOLLOW_UP_LOOKS
        return weight * (4 if is_in_turn else waited_s)

    def _look(self, record: _Record, now_s: float) -> None:
        if (crop := record.unseen) is None:
            return
        crop = replace(crop, picture=resize(crop.picture, self._size, self._size))
        record.window.append(Encoded(crop.time_s, self._encoder([crop])[0], crop))
        while record.window[0].time_s < crop.time_s - WINDOW_S:
            record.window.popleft()
        record.confidences = self._score(list(record.window)).confidences
        record.unseen = None
        record.looked_s = now_s

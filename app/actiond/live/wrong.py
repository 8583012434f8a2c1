"""Hold back a camera's events that look like one that was marked as wrong, and happen in the same place.

Whatever goes wrong here lets the event through.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from actiond.core.arrays import Floats
from actiond.core.concurrency import surviving
from actiond.core.labels import same_key
from actiond.core.regions import WHOLE, Region, area, overlap
from actiond.live.marks import Marks, crop_of
from actiond.models.loader import Loader
from actiond.recognition.pool import InferencePool, Priority
from actiond.schema.messages import LiveEvent
from actiond.video.snapshots import from_jpeg

if TYPE_CHECKING:
    from actiond.models.siglip.model import Siglip

SAME_LOOK = 0.9
"""The least cosine between two actors' SigLIP vectors. `benchmarks/alerts.py thresholds` shows the choices."""
SAME_PLACE = 0.4
"""The least intersection over union of their boxes."""
STILL_SAME_LOOK = 0.75
"""An actor that is being held back may move on and change this much."""
RECHECK_S = 3
FORGET_S = 4


@dataclass(frozen=True)
class Scene:
    box: Region | None
    vector: Floats


@dataclass
class _Held:
    box: Region
    mark: str
    checked_s: float
    seen_s: float


def shared_place(first: Region | None, second: Region | None) -> float:
    first, second = first or WHOLE, second or WHOLE
    both = overlap(first, second)
    return both / max(area(first) + area(second) - both, 1e-9)


def is_same_scene(first: Scene, second: Scene) -> bool:
    return shared_place(first.box, second.box) >= SAME_PLACE and float(first.vector @ second.vector) >= SAME_LOOK


class WrongFilter:
    def __init__(self, marks: Marks, loader: Loader, pool: InferencePool, camera: str) -> None:
        self._marks = marks
        self._loader = loader
        self._pool = pool
        self._camera = camera
        self._siglip: Siglip | None = None
        self._scenes: dict[str, dict[str, Scene]] = {}
        """By the label's key, and then by the event that was marked."""
        self._held: dict[tuple[str | None, str], list[_Held]] = {}
        """By zone and label."""

    async def refresh(self) -> None:
        """Read the camera's marks. SigLIP is loaded only if there are some."""
        scenes: dict[str, dict[str, Scene]] = {}
        if await self._marks.of(self._camera):
            siglip = self._siglip = await self._loader.siglip()
            for stored in await self._marks.scenes(self._camera, siglip.digest):
                mark, vector = stored.mark, stored.vector
                if vector is None:
                    (vector,) = await self._pool.run(Priority.LIVE, siglip.pictures, [from_jpeg(stored.crop)])
                    await self._marks.keep_vector(mark.event, vector, siglip.digest)
                scenes.setdefault(same_key(mark.label), {})[mark.event] = Scene(mark.box, vector)
        self._scenes = scenes

    async def screen(
        self, start: LiveEvent, boxes: Sequence[Region], snapshot: bytes, now_s: float
    ) -> LiveEvent | None:
        """The event with the box of the first actor that is like no mark; or None, if all are.

        `boxes` are those of the actors who are doing it now. So one that is held back does not hide another.
        """
        label = same_key(start.label or "")
        if not (marked := self._scenes.get(label)):
            return start
        held = self._held.setdefault((start.zone, label), [])
        held[:] = [actor for actor in held if actor.mark in marked and now_s - actor.seen_s < FORGET_S]
        with surviving():
            places: Sequence[Region | None] = boxes
            for box in places or [start.box]:
                if not await self._is_marked(box, marked, held, snapshot, now_s):
                    return LiveEvent(**dict(start) | {"box": box})
            return None
        return start

    async def _is_marked(
        self, box: Region | None, marked: dict[str, Scene], held: list[_Held], snapshot: bytes, now_s: float
    ) -> bool:
        known = max(held, key=lambda actor: shared_place(actor.box, box), default=None)
        if known and shared_place(known.box, box) > SAME_PLACE / 2:
            known.box, known.seen_s = box or WHOLE, now_s
            if now_s - known.checked_s < RECHECK_S:
                return True
            known.checked_s = now_s
            mark = marked[known.mark]
            if float(mark.vector @ await self._look(snapshot, mark.box and box)) >= STILL_SAME_LOOK:
                return True
            held.remove(known)
        looks: dict[Region | None, Scene] = {}
        for id, mark in marked.items():
            place = mark.box and box  # a mark without a box is of the whole picture
            if shared_place(mark.box, place) < SAME_PLACE:
                continue
            if place not in looks:
                looks[place] = Scene(place, await self._look(snapshot, place))
            if is_same_scene(mark, looks[place]):
                held.append(_Held(box or WHOLE, id, now_s, now_s))
                return True
        return False

    async def _look(self, snapshot: bytes, box: Region | None) -> Floats:
        siglip = self._siglip
        assert siglip
        vector: Floats = await self._pool.run(Priority.LIVE, lambda: siglip.pictures([crop_of(snapshot, box)])[0])
        return vector

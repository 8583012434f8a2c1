"""Hold back a camera's events that look like one that was marked as wrong, and happen in the same place.

Whatever goes wrong here lets the event through.
"""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2

from actiond.core.arrays import Floats, Pixels
from actiond.core.concurrency import surviving
from actiond.core.labels import same_key
from actiond.core.regions import WHOLE, Region, area, overlap
from actiond.live.marks import Marks, crop_of
from actiond.models.loader import Loader
from actiond.recognition.pool import InferencePool, Priority
from actiond.schema.messages import LiveEvent
from actiond.video.picture import resize
from actiond.video.snapshots import from_jpeg

if TYPE_CHECKING:
    from actiond.models.siglip.model import Siglip

SAME_PLACE = 0.3
"""The least intersection over union of an actor's box and a mark's."""
SAME_LOOK = 0.9
"""The least cosine between SigLIP's vectors of the mark's box, then and now."""
SAME_FALL = 0.965
"""The same for a fall: people who lie at one spot look much alike. See `benchmarks/alerts.py thresholds`."""
STILL_SAME_LOOK = 0.82
"""An actor that is being held back may move on, and change this much."""
MOST_LOOKS = 3
"""Of the marks at an actor's place, SigLIP is asked about those whose pixels are nearest."""
THUMBNAIL = 8
RECHECK_S = 3
FORGET_S = 4


@dataclass(frozen=True)
class _Scene:
    event: str
    box: Region | None
    """None if there was no telling where it happened. The whole picture is compared then."""
    vector: Floats
    thumbnail: Pixels


@dataclass
class _Held:
    box: Region
    scene: _Scene
    checked_s: float
    seen_s: float


def shared_place(first: Region, second: Region) -> float:
    both = overlap(first, second)
    return both / max(area(first) + area(second) - both, 1e-9)


def needed_likeness(label: str) -> float:
    return SAME_FALL if re.search(r"\b(fall|fell|lying|collaps)", same_key(label)) else SAME_LOOK


class WrongFilter:
    def __init__(self, marks: Marks, loader: Loader, pool: InferencePool, camera: str) -> None:
        self._marks = marks
        self._loader = loader
        self._pool = pool
        self._camera = camera
        self._siglip: Siglip | None = None
        self._scenes: dict[str, list[_Scene]] = {}
        """By the label's key."""
        self._held: dict[tuple[str | None, str], list[_Held]] = {}
        """By zone and label."""

    async def refresh(self) -> None:
        """Read the camera's marks. SigLIP is loaded only if there are some."""
        scenes: dict[str, list[_Scene]] = {}
        if await self._marks.of(self._camera):
            siglip = self._siglip = await self._loader.siglip()
            for stored in await self._marks.scenes(self._camera, siglip.digest):
                mark, crop, vector = stored.mark, await asyncio.to_thread(from_jpeg, stored.crop), stored.vector
                if vector is None:
                    vector = await self._look(crop)
                    await self._marks.keep_vector(mark.event, vector, siglip.digest)
                scene = _Scene(mark.event, mark.box, vector, resize(crop, THUMBNAIL, THUMBNAIL))
                scenes.setdefault(same_key(mark.label), []).append(scene)
        self._scenes = scenes

    async def screen(
        self, start: LiveEvent, boxes: Sequence[Region], snapshot: bytes, now_s: float
    ) -> LiveEvent | None:
        """The event with the box of the first actor that is like no mark; or None, if all are.

        `boxes` are those of the actors who are doing it now. So one that is held back does not hide another.
        """
        label = same_key(start.label or "")
        if not (scenes := self._scenes.get(label)):
            return start
        marked = {scene.event for scene in scenes}
        held = self._held.setdefault((start.zone, label), [])
        held[:] = [actor for actor in held if actor.scene.event in marked and now_s - actor.seen_s < FORGET_S]
        with surviving():
            picture = await asyncio.to_thread(from_jpeg, snapshot)
            for box in boxes or [start.box or WHOLE]:
                if await self._is_still_held(held, picture, box, now_s):
                    continue
                scene = await self._scene_like(scenes, picture, box, needed_likeness(label))
                if scene is None:
                    return LiveEvent(**dict(start) | {"box": box}) if boxes else start
                held.append(_Held(box, scene, now_s, now_s))
            return None
        return start

    async def _is_still_held(self, held: list[_Held], picture: Pixels, box: Region, now_s: float) -> bool:
        actor = max(held, key=lambda actor: shared_place(actor.box, box), default=None)
        if actor is None or shared_place(actor.box, box) < SAME_PLACE:
            return False
        actor.box, actor.seen_s = box, now_s
        if now_s - actor.checked_s < RECHECK_S:
            return True
        actor.checked_s = now_s
        look = await self._look(crop_of(picture, box if actor.scene.box else WHOLE))
        if actor.scene.vector @ look >= STILL_SAME_LOOK:
            return True
        held[:] = [other for other in held if other is not actor]
        return False

    async def _scene_like(self, scenes: list[_Scene], picture: Pixels, box: Region, needed: float) -> _Scene | None:
        """The mark's own box is cut out, since two boxes around one actor differ more than two actors do."""

        def crop_for(scene: _Scene) -> Pixels:
            return crop_of(picture, scene.box or WHOLE)

        def distance(scene: _Scene) -> float:
            return cv2.norm(resize(crop_for(scene), THUMBNAIL, THUMBNAIL), scene.thumbnail)

        def is_here(scene: _Scene) -> bool:
            return scene.box is None or shared_place(scene.box, box) >= SAME_PLACE

        for scene in sorted(filter(is_here, scenes), key=distance)[:MOST_LOOKS]:
            if scene.vector @ await self._look(crop_for(scene)) >= needed:
                return scene
        return None

    async def _look(self, crop: Pixels) -> Floats:
        assert self._siglip
        vector: Floats = (await self._pool.run(Priority.LIVE, self._siglip.pictures, [crop]))[0]
        return vector

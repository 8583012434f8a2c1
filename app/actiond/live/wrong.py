"""Hold back a camera's events that are like one that was marked as wrong. Any failure here lets the event through."""

from collections.abc import Sequence
from dataclasses import dataclass

from actiond.core.concurrency import surviving
from actiond.core.labels import same_key
from actiond.core.regions import WHOLE, Region
from actiond.live.likeness import SAME_PLACE, Encode, Scene, judge, shared_place
from actiond.live.marks import Marks
from actiond.models.loader import Loader
from actiond.recognition.pool import InferencePool, Priority
from actiond.schema.messages import LiveEvent
from actiond.video.snapshots import from_jpeg

STILL_SAME_LOOK = 0.82
"""An actor that is being held back may move on, and change this much."""
RECHECK_S = 3
FORGET_S = 4


@dataclass(eq=False)
class _Held:
    box: Region
    scene: Scene
    checked_s: float
    seen_s: float


class WrongFilter:
    def __init__(self, marks: Marks, loader: Loader, pool: InferencePool, camera: str) -> None:
        self._marks = marks
        self._loader = loader
        self._pool = pool
        self._camera = camera
        self._encode: Encode | None = None
        self._scenes: dict[str, list[Scene]] = {}
        """By the label's key."""
        self._held: dict[tuple[str | None, str], list[_Held]] = {}
        self._doubted_s: dict[tuple[str | None, str], float] = {}
        """Both are by zone and label."""

    async def refresh(self) -> None:
        """Read the camera's marks. SigLIP is loaded only if there are some."""
        scenes: dict[str, list[Scene]] = {}
        if await self._marks.of(self._camera):
            siglip = await self._loader.siglip()
            self._encode = siglip.pictures
            for stored in await self._marks.scenes(self._camera, siglip.digest):
                mark = stored.mark
                parts = mark.event, mark.box or WHOLE, stored.snapshot, stored.vector
                scene = await self._pool.run(Priority.LIVE, Scene.of, *parts, siglip.pictures)
                if stored.vector is None:
                    await self._marks.keep_vector(mark.event, scene.vector, siglip.digest)
                scenes.setdefault(same_key(mark.label), []).append(scene)
        self._scenes = scenes

    async def screen(
        self, start: LiveEvent, boxes: Sequence[Region], snapshots: Sequence[bytes], now_s: float
    ) -> LiveEvent | None:
        """The event with the box of the first actor that is like no mark; or None, to be asked again at the next step.

        `boxes` are those of all who are doing it now, so that one who is held back does not hide another.
        """
        label = same_key(start.label or "")
        if not (scenes := self._scenes.get(label)):
            return start
        key, marked = (start.zone, label), {scene.event for scene in scenes}
        held = [
            each for each in self._held.get(key, ()) if each.scene.event in marked and now_s - each.seen_s < FORGET_S
        ]
        self._held[key] = held
        with surviving():
            for box in boxes or [start.box or WHOLE]:
                if await self._is_still_held(held, snapshots[-1], box, now_s):
                    continue
                verdict = await self._pool.run(Priority.LIVE, judge, label, box, snapshots, scenes, self._encode)
                if verdict.scene:
                    held.append(_Held(box, verdict.scene, now_s, now_s))
                elif not (verdict.is_near_miss and self._may_wait(key, now_s)):
                    return LiveEvent(**dict(start) | {"box": box}) if boxes else start
            return None
        return start

    def _may_wait(self, key: tuple[str | None, str], now_s: float) -> bool:
        """A near miss waits for one step, and no more."""
        if key in self._doubted_s and now_s - self._doubted_s[key] < FORGET_S:
            return False
        self._doubted_s[key] = now_s
        return True

    async def _is_still_held(self, held: list[_Held], snapshot: bytes, box: Region, now_s: float) -> bool:
        actor = max(held, key=lambda actor: shared_place(actor.box, box), default=None)
        if actor is None or shared_place(actor.box, box) < SAME_PLACE:
            return False
        actor.box, actor.seen_s = box, now_s
        if now_s - actor.checked_s < RECHECK_S:
            return True
        actor.checked_s = now_s
        scene, encode = actor.scene, self._encode
        assert encode
        place = WHOLE if scene.box == WHOLE else box
        likeness = await self._pool.run(Priority.LIVE, lambda: scene.likeness(from_jpeg(snapshot), place, encode))
        if likeness < STILL_SAME_LOOK:
            held.remove(actor)
        return actor in held

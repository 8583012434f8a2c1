"""The scenes that users have marked as wrong. A mark outlives its event, and goes with its camera."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
from sqlalchemy import delete, func, select, update
from ulid import ULID

from actiond.core.arrays import Floats
from actiond.core.errors import ConflictError
from actiond.core.labels import same_key
from actiond.live.event_list import Event, amend
from actiond.schema.results import Box, Documented
from actiond.storage.database import Database, Transaction, parse_record
from actiond.storage.tables.cameras import cameras, wrong_marks

MOST_MARKS = 500
"""For each camera."""


class Mark(Documented):
    event: str
    """Undo it with `DELETE /events/{event}/wrong`, even after the event has expired."""
    label: str
    box: Box | None
    time: datetime
    """When the event was raised."""


@dataclass(frozen=True)
class MarkedScene:
    mark: Mark
    snapshot: bytes
    """From which the vector can be made again."""
    vector: Floats | None


class Marks:
    """A change gives the camera a new revision, which is how its worker learns of it."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, event: Event, snapshot: bytes) -> Event:
        """The event as it is from now on."""
        mark = Mark(event=event.id, label=event.label or "", box=event.box, time=event.time)
        others = select(func.count()).where(wrong_marks.c.camera == event.camera, wrong_marks.c.event != event.id)
        async with self._database.transaction() as transaction:
            if not await _revise(transaction, event.camera):
                raise ConflictError("This event's camera has been removed, so it raises nothing any more.")
            if (await transaction.execute(others)).scalar_one() >= MOST_MARKS:
                raise ConflictError(
                    f"This camera has {MOST_MARKS} marks already. Undo some from GET /cameras/{event.camera}/wrong; "
                    "or lower its sensitivity, give it zones, or teach it a model."
                )
            row = {"event": event.id, "camera": event.camera, "record": mark.model_dump_json(), "snapshot": snapshot}
            await transaction.execute(transaction.insert(wrong_marks).values(row).on_conflict_do_nothing())
            await amend(transaction, event.id, wrong=True)
        return event.model_copy(update={"wrong": True})

    async def remove(self, id: str) -> bool:
        """Whether there was such a mark."""
        async with self._database.transaction() as transaction:
            removal = delete(wrong_marks).where(wrong_marks.c.event == id).returning(wrong_marks.c.camera)
            camera = (await transaction.execute(removal)).scalar()
            if camera is not None:
                await _revise(transaction, camera)
            await amend(transaction, id, wrong=False)
        return camera is not None

    async def rename_label(self, camera: str, old: str, new: str) -> None:
        for mark in await self.of(camera):
            if same_key(mark.label) == same_key(old):
                mark.label = new
                renaming = update(wrong_marks).values(record=mark.model_dump_json())
                await self._database.execute(renaming.where(wrong_marks.c.event == mark.event))

    async def of(self, camera: str) -> list[Mark]:
        query = select(wrong_marks.c.record).where(wrong_marks.c.camera == camera)
        records = (await self._database.execute(query)).scalars()
        return [mark for record in records if (mark := parse_record(Mark, record, f"a mark of camera {camera}"))]

    async def scenes(self, camera: str, encoder: str) -> list[MarkedScene]:
        """Each with its vector, if that was made by `encoder`."""
        scenes = []
        for row in await self._database.execute(select(wrong_marks).where(wrong_marks.c.camera == camera)):
            if mark := parse_record(Mark, row.record, f"mark {row.event}"):
                vector = np.frombuffer(row.vector, "<f4") if row.encoder == encoder else None
                scenes.append(MarkedScene(mark, row.snapshot, vector))
        return scenes

    async def keep_vector(self, id: str, vector: Floats, encoder: str) -> None:
        values = {"vector": vector.astype("<f4").tobytes(), "encoder": encoder}
        await self._database.execute(update(wrong_marks).where(wrong_marks.c.event == id).values(values))


async def _revise(transaction: Transaction, camera: str) -> bool:
    """Whether the camera exists."""
    revision = update(cameras).where(cameras.c.name == camera).values(revision=str(ULID()))
    return bool((await transaction.execute(revision)).rowcount)

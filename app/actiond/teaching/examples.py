"""A taught model's examples. Their frames are kept, so that a new encoder can describe them again.

example-reels/MODEL/ID.safetensors            its frames
descriptions/MODEL/ID.safetensors             a vector per window, under the digest of the encoder that made it
"""

import asyncio

from safetensors.numpy import load, save
from sqlalchemy import delete, select, update

from actiond.core.arrays import Floats
from actiond.core.errors import ConflictError, NotFoundError
from actiond.core.labels import BACKGROUND, same_key
from actiond.schema.examples import AddedExample, Example
from actiond.storage.blobs import Blobs
from actiond.storage.database import Database, parse_record
from actiond.storage.tables.models import examples
from actiond.teaching.states import States, count_change, count_removal
from actiond.video import frame_files

FRAMES, DESCRIPTIONS = "example-reels", "descriptions"
PICTURE_QUALITY = 80


class Examples:
    def __init__(self, database: Database, blobs: Blobs) -> None:
        self._database, self._blobs = database, blobs
        self.states = States(database)

    async def models(self) -> list[str]:
        found = await self._database.execute(select(examples.c.model).distinct().order_by(examples.c.model))
        return list(found.scalars())

    async def ids(self, model: str) -> list[str]:
        query = select(examples.c.id).where(examples.c.model == model).order_by(examples.c.id)
        return list((await self._database.execute(query)).scalars())

    async def get(self, model: str, id: str) -> Example | None:
        query = select(examples.c.record).where(examples.c.model == model, examples.c.id == id)
        record = (await self._database.execute(query)).scalar()
        return parse_record(Example, record, f"example {id} of {model}") if record else None

    async def all(self, model: str, *, after: str = "", limit: int | None = None) -> list[Example]:
        """In the order of their ids."""
        query = select(examples).where(examples.c.model == model, examples.c.id > after).order_by(examples.c.id)
        rows = await self._database.execute(query.limit(limit))
        parsed = (parse_record(Example, row.record, f"example {row.id} of {model}") for row in rows)
        return [example for example in parsed if example]

    async def add(
        self, model: str, example: Example, packed_frames: bytes, *, removals: int | None = None
    ) -> AddedExample:
        """With `removals` from an earlier `State`, it is refused if the model has been removed since."""
        await self._blobs.put(_key(FRAMES, model, example.id), packed_frames)
        previous = await self.get(model, example.id)
        if previous != example:
            try:
                await self._write(model, example, removals)
            except ConflictError:
                if previous is None:
                    await self._delete_files(model, example.id)
                raise
        return AddedExample(**dict(example), previous_label=previous.label if previous else None)

    async def rename_label(self, model: str, old: str, new: str) -> None:
        chosen = [example for example in await self.all(model) if same_key(example.label) == same_key(old)]
        if not chosen:
            raise NotFoundError(f"{model} has no examples of {old!r}.")
        async with self._database.transaction() as transaction:
            await count_change(transaction, model)
            for example in chosen:
                record = example.model_copy(update={"label": new}).model_dump_json()
                row = update(examples).where(examples.c.model == model, examples.c.id == example.id)
                await transaction.execute(row.values(record=record))

    async def picture(self, model: str, id: str) -> bytes:
        """Its middle frame, as JPEG."""
        packed = await self.get(model, id) and await self.packed_frames(model, id)
        if not packed:
            raise _no_such_example(model)
        frames = await asyncio.to_thread(frame_files.unpack, packed)
        return frame_files.to_jpeg(frames[len(frames) // 2].picture, PICTURE_QUALITY)

    async def packed_frames(self, model: str, id: str) -> bytes | None:
        return await self._blobs.get(_key(FRAMES, model, id))

    async def descriptions(self, model: str, id: str, encoder: str) -> Floats | None:
        stored = await self._blobs.get(_key(DESCRIPTIONS, model, id))
        return load(stored).get(encoder) if stored else None

    async def describe(self, model: str, id: str, encoder: str, descriptions: Floats) -> None:
        await self._blobs.put(_key(DESCRIPTIONS, model, id), save({encoder: descriptions}))

    async def remove(self, model: str, id: str) -> None:
        async with self._database.transaction() as transaction:
            await count_change(transaction, model)
            deleted = await transaction.execute(delete(examples).where(examples.c.model == model, examples.c.id == id))
            if not deleted.rowcount:
                raise _no_such_example(model)
        await self._delete_files(model, id)

    async def remove_all(self, model: str) -> None:
        async with self._database.transaction() as transaction:
            await count_removal(transaction, model)
            await transaction.execute(delete(examples).where(examples.c.model == model))
        for folder in (FRAMES, DESCRIPTIONS):
            await self._blobs.clear(f"{folder}/{model}")

    async def _write(self, model: str, example: Example, removals: int | None) -> None:
        record = example.model_dump_json()
        async with self._database.transaction() as transaction:
            removals_now = await count_change(transaction, model, base=example.base)
            if removals not in (None, removals_now):
                raise ConflictError(f"{model} was deleted while this video was being added.")
            insert = transaction.insert(examples).values(model=model, id=example.id, record=record)
            replace = insert.on_conflict_do_update(index_elements=["model", "id"], set_={"record": record})
            await transaction.execute(replace)

    async def _delete_files(self, model: str, id: str) -> None:
        await self._blobs.delete(_key(FRAMES, model, id), _key(DESCRIPTIONS, model, id))


def stored_label(label: str) -> str:
    """The background has one spelling."""
    return BACKGROUND if same_key(label) == BACKGROUND else label


def _no_such_example(model: str) -> NotFoundError:
    return NotFoundError(f"There is no such example. GET /models/{model}/examples lists them.")


def _key(folder: str, model: str, id: str) -> str:
    return f"{folder}/{model}/{id}.safetensors"

"""A taught model's examples. Their frames are kept, so that a new encoder can describe them again.

example-reels/MODEL/ID.safetensors            its frames
descriptions/MODEL/ID.safetensors             a vector per window, under the digest of the encoder that made it
"""

from safetensors.numpy import load, save
from sqlalchemy import delete, select

from actiond.core.arrays import Floats
from actiond.core.errors import NotFoundError
from actiond.schema.examples import Example
from actiond.storage.blobs import Blobs
from actiond.storage.database import Database, parse_record
from actiond.storage.tables.models import examples

FRAMES, DESCRIPTIONS = "example-reels", "descriptions"


class Examples:
    def __init__(self, database: Database, blobs: Blobs) -> None:
        self._database, self._blobs = database, blobs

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

    async def add(self, model: str, example: Example, packed_frames: bytes) -> None:
        await self._blobs.put(_key(FRAMES, model, example.id), packed_frames)
        record = example.model_dump_json()
        async with self._database.transaction() as transaction:
            insert = transaction.insert(examples).values(model=model, id=example.id, record=record)
            replace = insert.on_conflict_do_update(index_elements=["model", "id"], set_={"record": record})
            await transaction.execute(replace)

    async def packed_frames(self, model: str, id: str) -> bytes | None:
        return await self._blobs.get(_key(FRAMES, model, id))

    async def descriptions(self, model: str, id: str, encoder: str) -> Floats | None:
        stored = await self._blobs.get(_key(DESCRIPTIONS, model, id))
        return load(stored).get(encoder) if stored else None

    async def describe(self, model: str, id: str, encoder: str, descriptions: Floats) -> None:
        await self._blobs.put(_key(DESCRIPTIONS, model, id), save({encoder: descriptions}))

    async def remove(self, model: str, id: str) -> None:
        deleted = await self._database.execute(delete(examples).where(examples.c.model == model, examples.c.id == id))
        if not deleted.rowcount:
            raise NotFoundError(f"There is no such example. GET /models/{model}/examples lists them.")
        await self._blobs.delete(_key(FRAMES, model, id), _key(DESCRIPTIONS, model, id))

    async def remove_all(self, model: str) -> None:
        await self._database.execute(delete(examples).where(examples.c.model == model))
        for folder in (FRAMES, DESCRIPTIONS):
            await self._blobs.clear(f"{folder}/{model}")


def _key(folder: str, model: str, id: str) -> str:
    return f"{folder}/{model}/{id}.safetensors"

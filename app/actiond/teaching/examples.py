"""A taught model's examples. Their frames are kept, so that a new encoder can describe them again.

examples/MODEL/ID.json                        what it shows
example-reels/MODEL/ID.safetensors            its frames
descriptions/MODEL/ID.safetensors             a vector per window, under the digest of the encoder that made it
"""

from typing import Literal

from pydantic import BaseModel
from safetensors.numpy import load, save

from actiond.core.arrays import Floats
from actiond.core.errors import NotFoundError
from actiond.core.regions import WHOLE
from actiond.models.catalog import NAME
from actiond.schema.options import Excerpt, Label, RegionField
from actiond.schema.results import Documented
from actiond.storage.store import Store

FOLDERS = {"examples": "json", "example-reels": "safetensors", "descriptions": "safetensors"}


class Example(Documented):
    id: str
    label: str
    source: str
    group: str = ""
    base: str
    """The model whose view of the video was kept."""
    window_s: float
    """How long each of its windows is."""


class NewExample(Excerpt):
    """What a part of a video is an example of."""

    model: str
    label: Label
    group: str = ""
    region: RegionField = WHOLE


class StoredExample(BaseModel):
    format: Literal[1] = 1
    example: Example


class Examples:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def models(self) -> list[str]:
        return sorted({name.partition("/")[0] for name in await self._store.names("examples")})

    async def ids(self, model: str) -> list[str]:
        names = await self._store.names(f"examples/{model}") if NAME.fullmatch(model) else []
        return [name.removesuffix(".json") for name in names]

    async def get(self, model: str, id: str) -> Example | None:
        stored = await self._store.read(_key("examples", model, id), StoredExample)
        return stored.example if stored else None

    async def all(self, model: str) -> list[Example]:
        return [example for id in await self.ids(model) if (example := await self.get(model, id))]

    async def add(self, model: str, example: Example, reel: bytes) -> None:
        await self._store.put(_key("example-reels", model, example.id), reel)
        await self._store.put(_key("examples", model, example.id), StoredExample(example=example))

    async def reel(self, model: str, id: str) -> bytes | None:
        return await self._store.get(_key("example-reels", model, id))

    async def descriptions(self, model: str, id: str, encoder: str) -> Floats | None:
        stored = await self._store.get(_key("descriptions", model, id))
        return load(stored).get(encoder) if stored else None

    async def describe(self, model: str, id: str, encoder: str, descriptions: Floats) -> None:
        await self._store.put(_key("descriptions", model, id), save({encoder: descriptions}))

    async def remove(self, model: str, id: str) -> None:
        if id not in await self.ids(model):
            raise NotFoundError(f"There is no such example. GET /models/{model}/examples lists them.")
        await self._store.delete(*(_key(folder, model, id) for folder in FOLDERS))

    async def remove_all(self, model: str) -> None:
        for folder in FOLDERS:
            await self._store.clear(f"{folder}/{model}")


def _key(folder: str, model: str, id: str) -> str:
    return f"{folder}/{model}/{id}.{FOLDERS[folder]}"

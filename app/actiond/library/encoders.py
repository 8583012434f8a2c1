"""The two encoders behind the index: SigLIP for what a picture shows, and X-CLIP for what is being done."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, cast

import numpy as np

from actiond.core.arrays import Floats, logsumexp
from actiond.library.entries import ENTRY, FORMAT, Entries, set_vectors
from actiond.library.survey.looks import Look
from actiond.models.cards import Manifest, shipped_cards, shipped_encoders
from actiond.models.digests import description_digest
from actiond.models.named.lexicon import LEXICON, SCALE, Lexicon, shipped_lexicon
from actiond.recognition.engine import Engine
from actiond.recognition.pool import InferencePool, Priority

if TYPE_CHECKING:
    from actiond.models.siglip.model import Siglip
    from actiond.models.vtn.model import Vtn

RIVALS_SHARPNESS = 60
"""Phrases whose cosine is within about the inverse of this of the best one's add to it."""


def encoder_cards() -> tuple[Manifest, Manifest]:
    return shipped_encoders()["siglip"], shipped_cards()["vtn"]


@cache
def index_space() -> str:
    """Stands for the stored format and the published weights. Entries of another space cannot be searched."""
    return _digest(FORMAT, [card.source and card.source.files for card in encoder_cards()])


@cache
def index_version() -> str:
    """Changes whenever an entry could. Entries of another version are made again, and are searched until then."""
    return _digest(index_space(), [description_digest(card) for card in encoder_cards()], LEXICON.read_bytes())


@dataclass(frozen=True)
class Encoders:
    siglip: "Siglip"
    vtn: "Vtn"
    lexicon: Lexicon
    pool: InferencePool

    @classmethod
    async def load(cls, engine: Engine) -> "Encoders":
        vtn = cast("Vtn", await engine.loader.load(shipped_cards()["vtn"]))
        siglip = await engine.loader.siglip()
        return cls(siglip, vtn, await asyncio.to_thread(shipped_lexicon), engine.pool)

    async def entries(
        self, looks: Sequence[Look], priority: Priority, threads: asyncio.Semaphore | None = None
    ) -> Entries:
        """Each picture is a piece of work of its own, so more urgent work waits for one at most."""
        entries = np.zeros(len(looks), ENTRY)
        if not looks:
            return entries

        async def in_turn(encode: Callable[[Look, Priority], Awaitable[Floats]], look: Look) -> Floats:
            async with threads or nullcontext():
                return await encode(look, priority)

        work = (in_turn(encode, look) for encode in (self._picture, self._motion) for look in looks)
        vectors = await asyncio.gather(*work)
        await self.pool.run(priority, self._fill, entries, np.vstack(vectors[: len(looks)]), vectors[len(looks) :])
        entries["start_s"] = [look.start_s for look in looks]
        entries["end_s"] = [look.end_s for look in looks]
        entries["box"] = [look.box or (0, 0, 0, 0) for look in looks]
        entries["frames"] = [len(look.frames) for look in looks]
        entries["follows_cut"] = [look.follows_cut for look in looks]
        return entries

    async def _picture(self, look: Look, priority: Priority) -> Floats:
        return await self.pool.run(priority, self.siglip.pictures, [look.picture], len(look.picture))

    async def _motion(self, look: Look, priority: Priority) -> Floats:
        window = await self.pool.encode(priority, self.vtn.encoder(), look.frames, in_order=False)
        return (await self.pool.run(priority, self.vtn.summarise, window)).video

    def _fill(self, entries: Entries, pictures: Floats, motions: Sequence[Floats]) -> None:
        set_vectors(entries, pictures, np.stack(motions))
        entries["rival"] = rivals_of(self.lexicon, pictures, np.stack(motions))


def rivals_of(lexicon: Lexicon, pictures: Floats, motions: Floats) -> Floats:
    """For each look, the soft maximum over the known phrases of their mean cosine with its two vectors."""
    cosines = np.hstack([pictures, motions]) @ lexicon.known.T / (2 * SCALE)
    return logsumexp(RIVALS_SHARPNESS * cosines) / RIVALS_SHARPNESS


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]

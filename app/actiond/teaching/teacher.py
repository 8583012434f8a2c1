"""Add examples to a model, and fit it to them."""

import asyncio
import hashlib
import logging
from collections.abc import Container, Sequence
from contextlib import aclosing
from pathlib import Path
from typing import cast

import numpy as np
from cachetools import TTLCache

from actiond.core.arrays import Floats
from actiond.core.concurrency import map_limited
from actiond.core.errors import ActiondError, ConflictError, InvalidError, TooLargeError
from actiond.core.labels import BACKGROUND, distinct, same_key, tidy
from actiond.models.base import Teachable
from actiond.models.cards import Card, Sampling, shipped_cards
from actiond.models.catalog import check_own_name, teachable_card
from actiond.models.digests import description_digest
from actiond.recognition.engine import Engine
from actiond.recognition.pool import Priority
from actiond.recognition.recording import Recording
from actiond.schema.examples import AddedExample, Example, FitReport, NewExample
from actiond.schema.options import parse
from actiond.teaching.examples import Examples, stored_label
from actiond.teaching.fitting import blank_windows, fit_model
from actiond.video import frame_files
from actiond.video.datasets import Clip
from actiond.video.frames import Frame
from actiond.video.sampling import cover

MOST_WINDOWS = 6
"""Per example; a longer one is represented by this many, spread over it."""
MAX_EXAMPLES = 3000
MIN_LENGTH_S = 0.3
REFIT_RETRY_S = 600

log = logging.getLogger(__name__)


class Teacher:
    def __init__(self, engine: Engine, examples: Examples) -> None:
        self._engine, self._catalog, self._examples = engine, engine.catalog, examples
        self._refitting = asyncio.Lock()
        self._not_refitted: TTLCache[str, bool] = TTLCache(maxsize=1000, ttl=REFIT_RETRY_S)
        self._fitting = asyncio.Lock()
        self._blanks: dict[str, list[Floats]] = {}

    async def base_of(self, name: str, wanted: str | None) -> Card:
        """The model that `name` is taught on: its examples' if it has any, otherwise `wanted` or its earlier one."""
        check_own_name(name)
        card = await self._catalog.find(name)
        if card and not card.base:
            raise ConflictError(f"{name} is a trained model. Teach under another name.")
        ids = await self._examples.ids(name)
        if len(ids) >= MAX_EXAMPLES:
            raise TooLargeError(f"{name} has {MAX_EXAMPLES} examples already. Remove some, or use `actiond train`.")
        first = await self._examples.get(name, ids[0]) if ids else None
        if first and wanted not in (None, first.base):
            raise ConflictError(f"{name} is taught on {first.base}. Leave out base, or teach under another name.")
        if first:
            return teachable_card(first.base)
        state = await self._examples.states.get(name)
        return teachable_card(wanted or state.base or (card.base if card else None))

    async def add(self, order: NewExample, base: Card, source: Path | Recording, source_name: str) -> AddedExample:
        frames, window_s, length_s = await self._read(order, base.sampling, source)
        packed = await self._engine.pool.run(Priority.JOB, frame_files.pack, frames)
        descriptions = await self._describe(await self._load_base(base), frames)
        label = stored_label(order.label)
        if not len(descriptions) and label != BACKGROUND:
            raise InvalidError(f"{base.name} found nobody in this video. Use a clearer clip, or give a region.")
        example = Example(
            id=hashlib.sha256(packed).hexdigest()[:20],
            label=label,
            source=source_name,
            group=order.group,
            base=base.name,
            window_s=round(window_s, 3),
            duration_s=round(length_s, 3),
        )
        await self._examples.describe(order.model, example.id, description_digest(base), descriptions)
        return await self._examples.add(order.model, example, packed, removals=order.removals)

    async def add_clip(self, name: str, base: Card, clip: Clip) -> Example:
        fields = {field: getattr(clip, field) for field in ("label", "group", "start_s", "duration_s", "region")}
        order = parse(NewExample, {"model": name, **fields})
        return await self.add(order, base, clip.path, tidy(clip.path.name))

    async def keep_only(self, name: str, ids: Container[str]) -> None:
        for id in await self._examples.ids(name):
            if id not in ids:
                await self._examples.remove(name, id)

    async def current(self, card: Card) -> Card:
        """`card`; or, if it was taught on an encoder that has changed since, the model fitted again.

        One that cannot be fitted again is served with the head that it has.
        """
        if not card.base or card.name in shipped_cards():
            return card
        if card.network["encoder"] == description_digest(shipped_cards()[card.base]):
            return card
        async with self._refitting:
            if card.digest not in self._not_refitted and await self._catalog.card(card.name) == card:
                try:
                    await self._refit(card)
                except ActiondError as error:
                    log.warning("%s is served as it was fitted on an older encoder. %s", card.name, error)
                    self._not_refitted[card.digest] = True
        return await self._catalog.card(card.name)

    async def _refit(self, card: Card) -> None:
        taught = {same_key(example.label) for example in await self._examples.all(card.name)}
        if lost := [label for label in card.labels if same_key(label) not in taught]:
            raise ConflictError(f"Its examples of {lost[0]!r} were removed.")
        await self.fit(card.name)

    async def fit(self, name: str) -> FitReport:
        check_own_name(name)
        number = await self._catalog.own.begin_fit(name)
        changes = (await self._examples.states.get(name)).changes
        examples = await self._examples.all(name)
        labels = sorted(distinct([example.label for example in examples if example.label != BACKGROUND]))
        if not labels:
            raise InvalidError(f"{name} has no examples of an action. Add some with a label other than `none`.")
        if len({example.base for example in examples}) > 1:
            raise ConflictError(f"{name} has examples for two different bases. Remove those of one.")
        base = await self._load_base(shipped_cards()[examples[0].base])
        described = await map_limited(
            lambda e: self._descriptions(name, e, base), examples, limit=self._engine.pool.count
        )
        blanks = await self._describe_blanks(base)
        # A large fit takes many seconds, so it stays off the pool; one at a time bounds the memory.
        async with self._fitting:
            fitted = await asyncio.to_thread(fit_model, name, base, labels, examples, described, blanks)
        await self._catalog.own.finish_fit(number, fitted.card, fitted.weights)
        await self._examples.states.record_fit(fitted.card, fitted.report, changes)
        return fitted.report

    async def _read(
        self, order: NewExample, sampling: Sampling, source: Path | Recording
    ) -> tuple[list[Frame], float, float]:
        """An example's frames, the length of each of its windows, and its own."""
        async with self._engine.open(source, sampling.view(order.region), order, Priority.REQUEST) as footage:
            if not footage.has_pictures:
                raise InvalidError("An example must be video, since its frames are kept.")
            length_s = footage.span[1] - footage.span[0]
            is_event = isinstance(source, Recording) and not order.duration_s  # as long as its camera kept it
            if length_s < MIN_LENGTH_S and not is_event:
                raise InvalidError(f"This clip lasts {length_s:.2f} s, too short to show an action. Use a longer one.")
            spans = cover(footage.span, window_s=sampling.window_s, most=MOST_WINDOWS)
            if len(spans) == 1:
                frames = await footage.refine(sampling.frames, cheap=False)
            else:
                batches = footage.frames(spans, sampling.frames, cheap=False, memory=sampling.frames)
                async with aclosing(batches):
                    frames = [frame async for batch in batches for frame in batch]
        if not frames:
            raise InvalidError("No frame of this video could be decoded. It is damaged or encrypted; save it again.")
        return frames, spans[0][1] - spans[0][0], length_s

    async def _describe_blanks(self, base: Teachable) -> list[Floats]:
        encoder = description_digest(base.card)
        if encoder not in self._blanks:
            windows = blank_windows(base.card.sampling.size)
            self._blanks[encoder] = await asyncio.gather(*(self._describe(base, window) for window in windows))
        return self._blanks[encoder]

    async def _load_base(self, card: Card) -> Teachable:
        return cast(Teachable, await self._engine.loader.load(card))

    async def _descriptions(self, name: str, example: Example, base: Teachable) -> Floats:
        descriptions = await self._examples.descriptions(name, example.id, description_digest(base.card))
        if descriptions is None:
            packed = await self._examples.packed_frames(name, example.id)
            if not packed:
                raise ConflictError(f"The frames of the example {example.id} are gone. Remove it, and fit again.")
            descriptions = await self._describe(base, frame_files.unpack(packed))
            await self._examples.describe(name, example.id, description_digest(base.card), descriptions)
        return descriptions

    async def _describe(self, base: Teachable, frames: Sequence[Frame]) -> Floats:
        """A row for each window in which the base model sees something."""
        pool, size = self._engine.pool, base.card.sampling.frames
        encoded = await pool.encode(Priority.JOB, base.encoder(), frames, in_order=base.stateful)
        rows = [
            await pool.run(Priority.JOB, base.describe, encoded[n : n + size]) for n in range(0, len(encoded), size)
        ]
        return np.array([row for row in rows if row is not None], np.float32)

"""Add examples to a model, and fit it to them."""

import asyncio
import hashlib
import logging
from collections import Counter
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
from actiond.models.base import ReadsText, Teachable
from actiond.models.cards import Card, Pace, Sampling, shipped_cards
from actiond.models.catalog import check_own_name
from actiond.models.digests import description_digest
from actiond.models.familiarity import feature_space
from actiond.models.taught.fitting import fit
from actiond.models.taught.lesson import Lesson
from actiond.recognition.engine import Engine
from actiond.recognition.evaluation import Tally
from actiond.recognition.pool import Priority
from actiond.recognition.recording import Recording
from actiond.schema.examples import Example, NewExample
from actiond.schema.options import parse
from actiond.schema.results import Documented
from actiond.teaching.examples import Examples
from actiond.video import frame_files
from actiond.video.datasets import Clip
from actiond.video.frames import Frame
from actiond.video.sampling import cover

DEFAULT_BASE = "vtn"
MOST_WINDOWS = 6
"""Per example; a longer one is represented by this many, spread over it."""
MAX_EXAMPLES = 3000
MAX_FPS = 8
REFIT_RETRY_S = 600

log = logging.getLogger(__name__)


class FitReport(Documented):
    name: str
    version: str
    labels: list[str]
    examples: dict[str, int]
    accuracy: float | None = None
    """From 0 to 1, on examples held out group by group. Null if there is nothing to tell apart or hold out."""
    recall: dict[str, float] = {}
    confusion: dict[str, dict[str, int]] = {}
    """For each true label, how often each label was answered."""
    warnings: list[str]


class Teacher:
    def __init__(self, engine: Engine, examples: Examples) -> None:
        self._engine, self._catalog, self._examples = engine, engine.catalog, examples
        self._refitting = asyncio.Lock()
        self._not_refitted: TTLCache[str, bool] = TTLCache(maxsize=1000, ttl=REFIT_RETRY_S)
        self._fitting = asyncio.Lock()
        self._blanks: dict[str, list[Floats]] = {}

    async def base_of(self, name: str, wanted: str | None) -> Card:
        """The model that `name` is taught on: its examples' if it has any, otherwise `wanted`."""
        check_own_name(name)
        if (card := await self._catalog.find(name)) and not card.base:
            raise ConflictError(f"{name} is a trained model. Teach under another name.")
        ids = await self._examples.ids(name)
        if len(ids) >= MAX_EXAMPLES:
            raise TooLargeError(f"{name} has {MAX_EXAMPLES} examples already. Remove some, or use `actiond train`.")
        first = await self._examples.get(name, ids[0]) if ids else None
        if first and wanted not in (None, first.base):
            raise ConflictError(f"{name} is taught on {first.base}. Leave out base, or teach under another name.")
        base = shipped_cards().get(first.base if first else wanted or DEFAULT_BASE)
        if base is None or not base.teachable:
            raise InvalidError("base must be vtn or skeleton-gcn.")
        return base

    async def add(self, order: NewExample, base: Card, source: Path | Recording, source_name: str) -> Example:
        sampling, frames = base.sampling, list[Frame]()
        async with self._engine.open(source, sampling.view(order.region), order, Priority.REQUEST) as footage:
            if not footage.has_pictures:
                raise InvalidError("An example must be video, since its frames are kept.")
            spans = cover(footage.span, window_s=sampling.window_s, most=MOST_WINDOWS)
            if len(spans) == 1:
                frames = await footage.refine(sampling.frames, cheap=False)
            else:
                async with aclosing(
                    footage.frames(spans, sampling.frames, cheap=False, memory=sampling.frames)
                ) as batches:
                    frames = [frame async for batch in batches for frame in batch]
        if not frames:
            raise InvalidError("No frame of this video could be decoded. It is damaged or encrypted; save it again.")
        packed = await self._engine.pool.run(Priority.JOB, frame_files.pack, frames)
        descriptions = await self._describe(await self._load_base(base), frames)
        is_background = same_key(order.label) == BACKGROUND
        if not len(descriptions) and not is_background:
            raise InvalidError(f"{base.name} found nobody in this video. Use a clearer clip, or give a region.")
        example = Example(
            id=hashlib.sha256(packed).hexdigest()[:20],
            label=BACKGROUND if is_background else order.label,
            source=source_name,
            group=order.group,
            base=base.name,
            window_s=round(spans[0][1] - spans[0][0], 3),
        )
        await self._examples.describe(order.model, example.id, description_digest(base), descriptions)
        await self._examples.add(order.model, example, packed)
        return example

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
        if (blanks := self._blanks.get(description_digest(base.card))) is None:
            windows = blank_windows(base.card.sampling.size)
            blanks = self._blanks[description_digest(base.card)] = await asyncio.gather(
                *(self._describe(base, w) for w in windows)
            )
        # A large fit takes many seconds, so it stays off the pool; one at a time bounds the memory.
        async with self._fitting:
            card, weights, report = await asyncio.to_thread(_fit, name, base, labels, examples, described, blanks)
        await self._catalog.own.finish_fit(number, card, weights)
        return report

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


def _fit(
    name: str,
    base: Teachable,
    labels: list[str],
    examples: list[Example],
    described: list[Floats],
    blanks: list[Floats],
) -> tuple[Card, bytes, FitReport]:
    every_label = [*labels, BACKGROUND]
    classes = {same_key(label): number for number, label in enumerate(every_label)}
    owners = np.repeat(np.arange(len(examples)), [len(rows) for rows in described])
    truths = np.array([classes[same_key(example.label)] for example in examples])
    groups = [example.group or example.id for example in examples]
    if len(set(groups)) == 1:
        groups = [example.id for example in examples]
    descriptions = np.concatenate([rows for rows in described if len(rows)])
    described.clear()  # they can be hundreds of megabytes
    lesson = Lesson(
        descriptions,
        truths[owners],
        np.unique(groups, return_inverse=True)[1][owners],
        base.parts,
        base.name_directions(labels) if isinstance(base, ReadsText) else None,
        np.concatenate([descriptions[:0], *(rows for rows in blanks if len(rows))]),
        len(labels),
        feature_space(base.card.name),
    )
    head, held_out = fit(lesson)
    weights = head.to_bytes()
    version = hashlib.sha256(weights + "\n".join(labels).encode()).hexdigest()[:12]
    counts = Counter(every_label[truth] for truth in truths)
    report = FitReport(name=name, version=version, labels=labels, examples=counts, warnings=_warnings(counts))
    if held_out is not None and held_out.shape[1] > 1:
        seen = np.unique(owners)
        guesses = [every_label[held_out[owners == owner].mean(axis=0).argmax()] for owner in seen]
        tally = Tally.of([every_label[truth] for truth in truths[seen]], guesses)
        report.accuracy, report.recall, report.confusion = tally.top1, tally.recall, tally.confusion
    card = Card(
        name=name,
        family="taught",
        version=version,
        description=f"Taught on {base.card.name} from {len(examples)} examples.",
        licence=base.card.licence,
        accuracy={} if report.accuracy is None else {"cross-validated": round(100 * report.accuracy, 1)},
        weights=f"{version}.safetensors",
        base=base.card.name,
        sampling=_sampling(base.card.sampling, [e.window_s for e in examples if e.label != BACKGROUND]),
        network={"encoder": description_digest(base.card)},
        labels=tuple(labels),
    )
    return card, weights, report


def _sampling(base: Sampling, lengths_s: list[float]) -> Sampling:
    """Watch through windows about as long as the examples were."""
    span_s = float(np.clip(np.percentile(lengths_s, 75), 1, base.window_s))
    fps = int(np.clip(2 * round(base.frames / span_s / 2), 2, MAX_FPS))
    pace = Pace(fps=fps, frames=min(round(fps * span_s), base.frames))
    return base.model_copy(
        update={"window_s": round(span_s, 2), "steps": (), "mirror": False, "live": pace, "timeline": pace}
    )


def blank_windows(side: int) -> list[list[Frame]]:
    """Black, grey, white, and noise in grey and in colour."""
    random = np.random.default_rng(0)
    plain = [np.full((side, side, 3), level) for level in (0, 128, 255)]
    noise = [128 + random.normal(0, spread, (side, side, colours)) for spread in (15, 60) for colours in (1, 3)]
    return [[Frame(0, np.broadcast_to(p, (side, side, 3)).clip(0, 255).astype(np.uint8))] for p in plain + noise]


def _warnings(counts: Counter[str]) -> list[str]:
    warnings = [
        f"{label} has {n} of the 5 or more examples that a label needs." for label, n in counts.items() if n < 5
    ]
    if BACKGROUND not in counts:
        warnings.append("Add examples labelled `none` of ordinary activity, or it will be taken for one of the labels.")
    return warnings

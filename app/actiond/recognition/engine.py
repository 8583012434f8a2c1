"""One machine's decoders, workers and loaded models. Every interface classifies through this."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from functools import partial
from pathlib import Path

from ulid import ULID

from actiond.core.settings import Settings
from actiond.models.base import Model, Scorer
from actiond.models.catalog import Catalog
from actiond.models.detector import Detector
from actiond.models.loader import Loader
from actiond.models.naming import named_scorer
from actiond.recognition.analysis import Analysis, Footage, view_for
from actiond.recognition.answers import answer_of, tags_of
from actiond.recognition.pool import InferencePool, Priority
from actiond.recognition.recording import Recording
from actiond.schema.options import ClassifyOptions, Excerpt, Options
from actiond.schema.results import Result, Timing
from actiond.video.decoders import Decoders
from actiond.video.frames import View
from actiond.video.process import start_forkserver


class Engine:
    def __init__(self, settings: Settings, catalog: Catalog) -> None:
        self.catalog = catalog
        self.loader = Loader(settings, catalog)
        self.pool = InferencePool(max(settings.workers, 1))
        self.decoders = Decoders(self.pool.count, patience_s=settings.decoder_patience_s)

    @classmethod
    @asynccontextmanager
    async def start(cls, settings: Settings, catalog: Catalog | None = None) -> AsyncIterator["Engine"]:
        engine = cls(settings, catalog or Catalog(settings))
        start_forkserver()
        try:
            yield engine
        finally:
            engine.decoders.close()
            engine.pool.close()

    async def prepare(self, options: Options, priority: Priority) -> tuple[Model, Scorer]:
        model = await self.loader.load(await self.catalog.card(options.model))
        if not options.labels:
            return model, model.scorer()
        compute = partial(self.pool.run, priority)
        if not isinstance(model, Detector):
            return model, await named_scorer(self.loader, model, options.labels, compute)
        free_text = model.free_text(options.labels)
        named = await named_scorer(self.loader, model.reader, free_text, compute) if free_text else None
        return model, model.detecting(options.labels, named)

    def open(
        self, source: Path | Recording, view: View, excerpt: Excerpt, priority: Priority
    ) -> AbstractAsyncContextManager[Footage]:
        if isinstance(source, Recording):
            return nullcontext(source)
        return self.decoders.open(
            source,
            view,
            start_s=excerpt.start_s,
            duration_s=excerpt.duration_s,
            track=excerpt.track,
            background=priority is Priority.JOB,
        )

    async def classify(
        self,
        source: Path | Recording,
        options: ClassifyOptions,
        *,
        priority: Priority = Priority.REQUEST,
        on_progress: Callable[[float], None] = lambda _: None,
    ) -> Result:
        model, scorer = await self.prepare(options, priority)
        started = time.perf_counter()
        async with self.open(source, view_for(model, options), options, priority) as footage:
            analysis = Analysis(footage, model, scorer, options, self.pool, priority, on_progress)
            analysis.seconds["decode"] += time.perf_counter() - started
            scores, segments = await analysis.run()
            video, warnings = await footage.report()
        return Result(
            **dict(answer_of(scores, scorer.labels, options)),
            id=str(ULID()),
            source="",
            model=model.card.name,
            model_version=model.card.version,
            segments=segments,
            tags=None if segments is None else tags_of(segments),
            video=video,
            start_s=round(footage.span[0], 3),
            end_s=round(footage.span[1], 3),
            frames=analysis.frames,
            warnings=warnings,
            timing_ms=Timing(**{stage: round(seconds * 1000) for stage, seconds in analysis.seconds.items()}),
        )

"""One machine's decoders, workers and loaded models. Every interface classifies through this."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from pathlib import Path

from ulid import ULID

from actiond.options import ClassifyOptions, Excerpt, Options
from actiond.recognition.analysis import Analysis, Footage
from actiond.recognition.catalog import Catalog
from actiond.recognition.model import Model, Scorer
from actiond.recognition.recording import Recording
from actiond.recognition.workers import Priority, Workers
from actiond.results import Answer, Result, Timing, tags_of
from actiond.settings import Settings
from actiond.store import Store
from actiond.video.decoders import Decoders
from actiond.video.frames import View
from actiond.video.process import start_forkserver


class Engine:
    def __init__(self, settings: Settings, catalog: Catalog) -> None:
        self.catalog = catalog
        self.workers = Workers(max(settings.workers, 1))
        self.decoders = Decoders(self.workers.count, patience_s=settings.decoder_patience_s)

    @classmethod
    @asynccontextmanager
    async def start(cls, settings: Settings, catalog: Catalog | None = None) -> AsyncIterator["Engine"]:
        engine = cls(settings, catalog or Catalog(settings, Store(settings)))
        start_forkserver()
        try:
            yield engine
        finally:
            engine.decoders.close()
            engine.workers.close()

    async def prepare(self, options: Options, priority: Priority) -> tuple[Model, Scorer]:
        model = await self.catalog.load(await self.catalog.card(options.model))
        if not options.labels:
            return model, model.scorer()
        return model, await self.workers.run(priority, model.scorer, options.labels)

    def open(
        self, source: Path | Recording, view: View, excerpt: Excerpt, priority: Priority
    ) -> AbstractAsyncContextManager[Footage]:
        if isinstance(source, Recording):
            return nullcontext(source)
        return self.decoders.open(
            source, view, start_s=excerpt.start_s, duration_s=excerpt.duration_s, background=priority is Priority.JOB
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
        async with self.open(source, model.card.sampling.view(options.region), options, priority) as footage:
            analysis = Analysis(footage, model, scorer, options, self.workers, priority, on_progress)
            analysis.seconds["decode"] += time.perf_counter() - started
            scores, segments = await analysis.run()
            video, warnings = await footage.report()
        return Result(
            **dict(Answer.of(scores, scorer.labels, options)),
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

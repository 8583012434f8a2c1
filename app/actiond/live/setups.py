"""What a live stream is scored with, and how much of that survives a change."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from actiond.core.errors import UnavailableError
from actiond.core.regions import WHOLE, Region
from actiond.live.rules import Rules
from actiond.live.shapes import Polygon, bounds
from actiond.live.zones import Alerts, Zone
from actiond.models.base import Model, Scorer
from actiond.models.cards import Card
from actiond.models.catalog import Catalog
from actiond.recognition.pipeline import Pipeline
from actiond.recognition.pool import InferencePool, Priority
from actiond.schema.options import Options
from actiond.video.frames import View
from actiond.video.samples import Plan

MODEL_CHECK_S = 2


@dataclass(frozen=True)
class Setup:
    model: Model
    scorer: Scorer
    options: Options
    rules: Rules = field(default_factory=Rules)
    shapes: Mapping[str, Region | Polygon] = field(default_factory=dict)
    """The named zones. Without any, `options.region` is the one zone."""
    keypoints: bool = False
    snapshots: bool = False

    @property
    def views(self) -> dict[str | None, View]:
        """Each zone's. A model that follows every actor watches the whole picture once for all polygons."""
        sampling = self.model.card.sampling
        views: dict[str | None, View] = {}
        for name, shape in self.shapes.items():
            if isinstance(shape, list):
                shape = WHOLE if sampling.actors else bounds(shape)
            views[name] = sampling.view(shape)
        return views or {None: sampling.view(self.options.region)}

    @property
    def plan(self) -> Plan:
        pace = self.model.card.sampling.live
        return Plan(tuple(dict.fromkeys(self.views.values())), pace.fps, pace.frames, self.snapshots)

    def pipeline(self, pool: InferencePool) -> Pipeline:
        pace = self.model.card.sampling.live
        return Pipeline(pool, Priority.LIVE, self.model, self.scorer, pace, keypoints=self.keypoints)

    def zone(self, name: str | None, pipeline: Pipeline) -> Zone:
        segmenter = partial(pipeline.segmenter, sensitivity=self.options.sensitivity)
        shape = None if name is None else self.shapes[name]
        polygon = shape if isinstance(shape, list) else None
        return Zone(name, pipeline, Alerts(name, self.scorer.labels, self.rules, segmenter), polygon)

    def scores_like(self, other: "Setup") -> bool:
        """Whether its pipelines would do for `other`."""
        return self.model.card == other.model.card and list(self.scorer.labels) == list(other.scorer.labels)

    def segments_like(self, other: "Setup") -> bool:
        lengths_s = self.rules.min_lengths_s(self.scorer.labels)
        is_as_sensitive = self.options.sensitivity == other.options.sensitivity
        return is_as_sensitive and lengths_s == other.rules.min_lengths_s(other.scorer.labels)


async def until_changed(catalog: Catalog, card: Card) -> None:
    """Until the model has been fitted again, replaced or deleted."""
    while True:
        await asyncio.sleep(MODEL_CHECK_S)
        with suppress(UnavailableError):
            if await catalog.find(card.name) != card:
                return

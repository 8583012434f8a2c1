"""Soft targets for distillation, from any served models."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from actiond.core.arrays import Floats
from actiond.core.concurrency import map_limited
from actiond.core.errors import InvalidError
from actiond.core.labels import same_key
from actiond.core.settings import Settings
from actiond.models.cards import Card
from actiond.recognition.engine import Engine
from actiond.recognition.evaluation import rank_every_label
from actiond.schema.options import ClassifyOptions
from actiond.video.datasets import Clip


def teacher_probabilities(
    settings: Settings,
    teachers: Sequence[str],
    say: Callable[[str], None],
    clips: Sequence[Clip],
    labels: Sequence[str],
) -> Floats:
    """`(clips, labels)`: the mean of the teachers' answers, each among `labels` alone."""

    async def ask_all() -> Floats:
        async with Engine.start(settings) as engine:
            cards = [await engine.catalog.card(name) for name in teachers]
            names = [_own_names(card, labels) for card in cards]
            answers = []
            for card, own in zip(cards, names, strict=True):
                say(f"Asking the teacher {card.name} about {len(clips)} clips")
                answers.append(await _ask(engine, card, clips, own))
            return np.asarray(np.mean(answers, axis=0), np.float32)

    with ThreadPoolExecutor(1) as thread:  # the caller's thread may be inside an event loop already
        return thread.submit(asyncio.run, ask_all()).result()


def _own_names(card: Card, labels: Sequence[str]) -> list[str]:
    """What the teacher calls each of the labels."""
    if card.reads_text:
        card.check_labels(labels)
        return list(labels)
    known = card.spellings
    if unknown := [label for label in labels if same_key(label) not in known]:
        raise InvalidError(
            f"The teacher {card.name} does not know {', '.join(unknown[:8])}. "
            "Use vtn, which reads any label, or a model that was taught or trained on these labels."
        )
    return [known[same_key(label)] for label in labels]


async def _ask(engine: Engine, card: Card, clips: Sequence[Clip], names: list[str]) -> Floats:
    options = ClassifyOptions(model=card.name, labels=names if card.reads_text else None)

    async def answer(clip: Clip) -> Floats:
        result = await rank_every_label(engine, clip, options)
        scores = {prediction.label: prediction.score for prediction in result.predictions}
        row = np.array([scores.get(name, 0) for name in names]) + 1e-5  # results are rounded, and 0 has no logarithm
        return np.asarray(row / row.sum())

    return np.stack(await map_limited(answer, clips, limit=2 * engine.pool.count))

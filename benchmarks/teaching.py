"""Accuracy of named labels and of taught models, and the fit of the shipped `everyday` model.

Every clip goes through the code that `actiond teach` and `actiond eval` use. It is read once, as an example of a
scratch model, and each experiment then fits on some of those examples and scores others.
"""

import asyncio
import random
import statistics
from dataclasses import replace

import numpy as np
import tomli_w

from actiond.core.concurrency import map_limited
from actiond.core.settings import Settings
from actiond.models.cards import SHIPPED, shipped_cards
from actiond.models.digests import description_digest
from actiond.models.familiarity import Familiarity, feature_space
from actiond.models.taught.head import Head
from actiond.recognition.evaluation import evaluate
from actiond.schema.options import ClassifyOptions
from actiond.storage.blobs import Blobs
from actiond.storage.database import Database
from actiond.teaching.examples import Examples
from actiond.worker.runner import Runner
from benchmarks import chosen
from harness.data import EVERYDAY_ALIASES, WORK, clips, everyday_clips

SETTINGS = Settings(data_dir=WORK / "teaching", store_url=None)
VTN = shipped_cards()["vtn"]
EVERYDAY_MARGIN = 0.08
"""The least at which no fitting camera gives a wrong segment when its own ordinary footage is left out."""
EVERYDAY_SHARE = 0.65
"""Of a label's typical margin. It was chosen among three values, with `benchmarks/nulls.py`'s figures in view."""


class Bench:
    def __init__(self, runner):
        self.runner = runner
        self.store = Blobs(SETTINGS)
        self.examples = Examples(Database(SETTINGS, pooled=False), self.store)

    async def example(self, clip):
        """The clip as an example of the model `pool`, which outlasts the run."""
        note = f"notes/{description_digest(VTN)}/{clip.path.parent.name}/{clip.path.name}"
        if (id := await self.store.get(note)) is None:
            id = (await self.runner.teacher.add_clip("pool", VTN, clip)).id.encode()
            await self.store.put(note, id)
        example = await self.examples.get("pool", id.decode())
        rows = await self.examples.descriptions("pool", example.id, description_digest(VTN))
        return example.model_copy(update={"label": clip.label, "group": clip.group}), rows

    async def teach(self, some):
        await self.examples.remove_all("bench")
        for example, rows in await map_limited(self.example, some, limit=4):
            await self.examples.describe("bench", example.id, description_digest(VTN), rows)
            await self.examples.add("bench", example, b"")
        await self.runner.teacher.fit("bench")
        card = await self.runner.engine.catalog.card("bench")
        return card, await self.runner.engine.catalog.weights(card)

    async def accuracy(self, training, testing):
        """Top-1 on each test clip's whole length as one window."""
        card, weights = await self.teach(training)
        head, parts = Head.from_bytes(weights), (await self.runner.engine.loader.load(VTN)).parts
        described = await map_limited(self.example, testing, limit=4)
        right = sum(card.labels[head.scores(rows, parts).mean(axis=0).argmax()] == e.label for e, rows in described)
        return right / len(testing)

    async def served(self, testing, **options):
        return (await evaluate(self.runner.engine, testing, ClassifyOptions(**options), closed=True)).top1


async def names(bench):
    testing = clips("jhmdb", "test")
    print(f"JHMDB from label names: {await bench.served(testing, labels=sorted({c.label for c in testing})):.1%}")


async def few(bench):
    training, shares = clips("jhmdb", "train"), []
    for seed in range(5):
        by_label = {}
        for clip in random.Random(seed).sample(training, len(training)):
            by_label.setdefault(clip.label, []).append(clip)
        shares.append(await bench.accuracy([c for some in by_label.values() for c in some[:5]], clips("jhmdb", "test")))
    print(f"JHMDB from 5 clips a class: {statistics.mean(shares):.1%}", [f"{share:.1%}" for share in shares])


async def whole(bench):
    for name in ("jhmdb", "cctv"):
        await bench.teach(clips(name, "train"))
        print(f"{name} from its training split: {await bench.served(clips(name, 'test'), model='bench'):.1%}")


async def falls(bench):
    everything, right = clips("falls"), 0
    for subject in sorted({clip.group for clip in everything}):
        held_out = [clip for clip in everything if clip.group == subject]
        await bench.teach([clip for clip in everything if clip.group != subject])
        report = await evaluate(bench.runner.engine, held_out, ClassifyOptions(model="bench"))
        right += round(report.top1 * len(held_out))
        print(subject, report.confusion)
    print(f"falls, leaving one subject out: {right} of {len(everything)}")


def stricter(head):
    """Ask more of labels whose examples are all alike, as push-ups are; or anyone on the floor passes for them.

    A user's examples may be alike only because they share a camera. everyday's come from many.
    """
    space, labels = feature_space("vtn"), head.prototype_labels.astype(int)
    margins = np.zeros(len(labels))
    for number, (prototype, label) in enumerate(zip(head.prototypes, labels, strict=True)):
        peers = (labels == label) & (np.arange(len(labels)) != number)
        margins[number] = Familiarity(space, head.prototypes[peers], labels[peers]).margin(prototype, label)
    typical = np.array([np.median(margins[labels == label]) for label in np.unique(labels)])
    return replace(head, least_margin=np.maximum(EVERYDAY_SHARE * typical, EVERYDAY_MARGIN))


async def everyday(bench):
    """Write `models/everyday.*`."""
    card, weights = await bench.teach(everyday_clips("train"))
    (SHIPPED / "everyday.safetensors").write_bytes(stricter(Head.from_bytes(weights)).to_bytes())
    accuracy = {}
    for title, name in {"JHMDB split 1": "jhmdb", "ucf18": "ucf18"}.items():
        testing = [clip for clip in everyday_clips("test") if name in clip.path.parts]
        accuracy[title] = round(100 * await bench.served(testing, model="bench"), 1)
    fields = card.model_dump(exclude_defaults=True) | {
        "name": "everyday",
        "description": "37 everyday actions and sports, such as walk, sit, wave and pick, taught on vtn.",
        "licence": "MIT (X-CLIP); taught on JHMDB (CC BY 4.0) and UCF101 (no licence stated)",
        "accuracy": accuracy,
        "weights": "everyday.safetensors",
        "aliases": EVERYDAY_ALIASES,
    }
    (SHIPPED / "everyday.toml").write_text(tomli_w.dumps(fields))
    print("everyday:", accuracy)


async def main():
    checks = chosen(__doc__, names, few, whole, falls, everyday)
    async with Runner.alone(SETTINGS) as runner:
        for check in checks:
            await check(Bench(runner))


if __name__ == "__main__":
    asyncio.run(main())

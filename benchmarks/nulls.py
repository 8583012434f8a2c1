"""How often each built-in model names what is not happening, and how many right answers its caution costs.

    python -m benchmarks.nulls vtn everyday nl-i3d [--per-label 5]

Everything is at default settings, through the serving code. `benchmarks/fit_presence.py` sees the `FITTING` cameras
and no test clip, so the other cameras are reported apart. The ResNet models' margins, vtn's leniencies, everyday's
share and skeleton-gcn's even odds were chosen among a few values with these figures in view.
"""

import argparse
import asyncio
import random
import tempfile
from collections import Counter

from actiond.core.concurrency import map_limited
from actiond.core.settings import Settings
from actiond.recognition.engine import Engine
from actiond.schema.options import ClassifyOptions
from harness.data import DATA, clips, everyday_clips

CAMERAS = sorted((DATA / "calm").glob("*/*"))
FITTING = (
    *("autostrade_2", "car_park_1", "fireplace", "junction_grey", "road_overhead"),
    *("atrium", "courtyard", "pets2009_s2l1", "stairs_group"),
)
ABSURD = "shoot gun", "push ups"
"""What models used to make of fights and falls."""


def right_labels(camera):
    """What a segment may say there. The list is model-labelled, and was fixed before any model's answers were seen."""
    if camera.parent.name == "nobody":
        return set()
    labels = {"walk", "stand", "run", "jogging"}
    if camera.stem.startswith("stairs"):
        labels |= {"climb stairs", "sit"}
    if camera.stem.startswith("train_door"):
        labels |= {"waiting in line"}
    return labels


def per_label(some, count):
    """Up to `count` clips of each label, each from another source video."""
    by_label = {}
    for clip in random.Random(0).sample(some, len(some)):
        by_label.setdefault(clip.label, {}).setdefault(clip.group, clip)
    return [clip for groups in by_label.values() for clip in list(groups.values())[:count]]


def fights_and_falls():
    fights = [clip for clip in clips("cctv", "test") if clip.label == "fight"]
    return fights + [clip for clip in clips("falls") if clip.label == "fall"]


async def report(engine, model, count):
    async def classify(paths, **options):
        parsed = ClassifyOptions(model=model, **options)
        return await map_limited(lambda path: engine.classify(path, parsed), paths, limit=engine.pool.count)

    wrong = {True: [], False: []}
    for camera, result in zip(CAMERAS, await classify(CAMERAS, timeline=True), strict=True):
        named = [segment.label for segment in result.segments if segment.label not in right_labels(camera)]
        wrong[camera.stem in FITTING] += [f"{label} on {camera.stem}" for label in named]
    print(f"{model}: {len(wrong[True])} wrong segments on the fitting cameras {wrong[True]}")
    print(f"{model}: {len(wrong[False])} wrong segments on the other cameras {wrong[False]}")

    testing = clips("kinetics400") if model == "vtn" else per_label(everyday_clips("test"), count)
    results = await classify([clip.path for clip in testing])
    right = [result for clip, result in zip(testing, results, strict=True) if result.predictions[0].label == clip.label]
    kept = sum(result.action is not None for result in right)
    print(f"{model}: keeps {kept} of its {len(right)} right answers on {len(testing)} test clips")

    actions = Counter(result.action for result in await classify([clip.path for clip in fights_and_falls()]))
    absurd = sum(actions[label] for label in ABSURD)
    print(f"{model}: {absurd} absurd answers on {actions.total()} fights and falls {dict(actions)}", flush=True)


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--per-label", type=int, default=5, help="test clips")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        async with Engine.start(Settings(data_dir=folder, store_url=None)) as engine:
            for model in arguments.models:
                await report(engine, model, arguments.per_label)


if __name__ == "__main__":
    asyncio.run(main())

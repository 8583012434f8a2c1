"""How well labels are found from their names alone, at default settings: `python -m benchmarks.names [PART...]`.

- `clips`: top-1 on the test splits of JHMDB and ucf18 in four languages, and how often a clip's own label is named.
- `calm`: how often labels that fit a camera's scenery, but are not happening, are named; and ordinary true ones.
- `scenes`: the segments in the room and at the shelf.
- `time`: what a new label and a second opinion cost.

A label's confidence does not depend on the others, so each video is asked about all of its labels at once.
"""

import asyncio
import sys
import tempfile
import time
from collections import Counter

import numpy as np

from actiond.core.labels import distinct, same_key
from actiond.core.settings import Settings
from actiond.recognition.engine import Engine
from actiond.recognition.pool import Priority
from actiond.schema.options import ClassifyOptions
from harness.data import ROOM, clips
from harness.drawing import picture
from harness.names import LANGUAGES, PHRASES, calm_cameras, translated

TRY_S = 4
SHELF = ROOM.with_name("bottle-detection.mp4")


async def ask(engine, path, labels, **options):
    """The result, and each label's prediction."""
    result = await engine.classify(path, ClassifyOptions(labels=distinct(labels), top_k=len(labels), **options))
    predictions = {same_key(prediction.label): prediction for prediction in result.predictions}
    return result, {label: predictions[same_key(label)] for label in labels}


async def action_clips(engine):
    for name in ("jhmdb", "ucf18"):
        tests = clips(name, "test")
        labels = sorted({clip.label for clip in tests})
        lists = {language: [translated(label, language) for label in labels] for language in LANGUAGES}
        right, named, others = Counter(), Counter(), Counter()
        for clip in tests:
            _, predictions = await ask(engine, clip.path, [label for each in lists.values() for label in each])
            for language, asked in lists.items():
                own = translated(clip.label, language)
                right[language] += max(asked, key=lambda label: predictions[label].score) == own
                named[language] += predictions[own].confidence >= 0.5
                others[language] += np.mean([predictions[label].confidence >= 0.5 for label in asked if label != own])
        for language in LANGUAGES:
            shares = (each[language] / len(tests) for each in (right, named, others))
            print("{}, {}: top-1 {:.1%}, own label named {:.1%}, another named {:.1%}".format(name, language, *shares))


async def calm(engine):
    for split in ("train", "test"):
        named = {"absent, in 4 s": [], "absent, in a whole file": [], "present, in a whole file": []}
        wrong, segments, minutes = Counter(), [], 0
        for path, scenery in calm_cameras(split):
            absent, present = PHRASES["absent"][scenery], PHRASES["present"][scenery]
            whole, predictions = await ask(engine, path, absent + present)
            named["absent, in a whole file"] += [predictions[label].confidence >= 0.5 for label in absent]
            named["present, in a whole file"] += [predictions[label].confidence >= 0.5 for label in present]
            for start_s in np.arange(whole.start_s, whole.end_s - TRY_S + 1, TRY_S):
                _, predictions = await ask(engine, path, absent, start_s=start_s, duration_s=TRY_S)
                named["absent, in 4 s"] += [predictions[label].confidence >= 0.5 for label in absent]
                wrong.update(f"{label} ({path.stem})" for label in absent if predictions[label].confidence >= 0.5)
            timeline, _ = await ask(engine, path, absent, timeline=True)
            segments += [f"{segment.label} ({path.stem})" for segment in timeline.segments]
            minutes += (whole.end_s - whole.start_s) / 60
        for kind, answers in named.items():
            print(f"{split} cameras, {kind}: {np.mean(answers):.1%} of {len(answers)} named")
        print(f"  most often: {dict(wrong.most_common(5))}")
        print(f"  timelines of all twenty: {len(segments)} segments in {minutes:.1f} min: {dict(Counter(segments))}")


async def scenes(engine):
    _, predictions = await ask(engine, ROOM, ["sitting down"], duration_s=3)
    print(f"sitting down, in the empty room: {predictions['sitting down'].confidence}")
    for path, label in (
        (ROOM, "a person standing at a table"),
        (ROOM, "a person"),
        (ROOM, "sitting down"),
        (SHELF, "taking a bottle from a shelf"),
    ):
        result, _ = await ask(engine, path, [label], timeline=True)
        print(
            f"{label}:", *(f"{each.start_s:.1f}-{each.end_s:.1f} ({each.confidence:.2f})" for each in result.segments)
        )


async def timing(engine):
    await engine.prepare(ClassifyOptions(labels=["warming up"]), Priority.REQUEST)
    siglip, labels = await engine.loader.siglip(), PHRASES["absent"]["outdoors"]
    started = time.perf_counter()
    await engine.prepare(ClassifyOptions(labels=labels), Priority.REQUEST)
    print(f"a new label: {(time.perf_counter() - started) / len(labels) * 1000:.0f} ms")
    started = time.perf_counter()
    siglip.texts([f"text number {number}" for number in range(20)])
    print(f"a text in SigLIP: {(time.perf_counter() - started) / 20 * 1000:.0f} ms")
    started = time.perf_counter()
    siglip.pictures([picture(number) for number in range(20)])
    print(f"a picture in SigLIP: {(time.perf_counter() - started) / 20 * 1000:.0f} ms")


async def main():
    parts = {"clips": action_clips, "calm": calm, "scenes": scenes, "time": timing}
    with tempfile.TemporaryDirectory() as folder:
        async with Engine.start(Settings(data_dir=folder)) as engine:
            for name in sys.argv[1:] or parts:
                await parts[name](engine)


if __name__ == "__main__":
    asyncio.run(main())

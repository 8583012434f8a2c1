"""How well labels are found from their names alone, at default settings: `python -m benchmarks.names [PART...]`.

- `clips`: top-1 on the test splits of JHMDB and ucf18 in four languages, and how often a clip's own label is named.
- `pasted`: top-1 on ucf18 clips that are pasted, a quarter of its height, into a `calm` camera's picture.
  `pasted_tuning` is the same on training clips and cameras.
- `calm`: how often labels that fit a camera's scenery, but are not happening, are named; and ordinary true ones.
- `scenes`: the segments in the room and at the shelf.
- `time`: what a new label and a second opinion cost.

A label's confidence does not depend on the others, so each video is asked about all of its labels at once.
"""

import asyncio
import random
import sys
import tempfile
import time
from collections import Counter
from functools import partial

import numpy as np

from actiond.core.labels import distinct, same_key
from actiond.core.settings import Settings
from actiond.recognition.engine import Engine
from actiond.recognition.pool import Priority
from actiond.schema.options import ClassifyOptions
from harness.data import ROOM, WORK, clips
from harness.drawing import picture
from harness.media import ffmpeg
from harness.names import LANGUAGES, PHRASES, calm_cameras, translated

TRY_S = 4
PASTED_CLIPS = {"train": 72, "test": 120}
QUICK_H264 = ("-c:v", "libx264", "-preset", "ultrafast", "-crf", 20, "-pix_fmt", "yuv420p", "-an")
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


def paste(clip, camera, *, running):
    """The clip, 180 rows high, somewhere in 720 rows of the camera's video, or of one picture of it."""
    hold = "" if running else ",trim=end_frame=1,tpad=stop=29:stop_mode=clone"
    name = f"{camera.stem}-{'running' if running else 'still'}"
    graph = f"fps=10,scale=-2:720,setsar=1{hold}"
    background = ffmpeg("-ss", 2, "-t", 3, "-i", camera, "-vf", graph, *QUICK_H264, WORK / f"back-{name}.mp4")
    place = random.Random(clip.path.name)
    graph = "[1:v]fps=10,scale=-2:180[small];"
    graph += f"[0:v][small]overlay=(W-w)*{place.random()}:(H-h)*{place.random()}:shortest=1"
    output = WORK / f"pasted-{clip.path.stem}-{name}.mp4"
    return ffmpeg("-i", background, "-i", clip.path, "-filter_complex", graph, *QUICK_H264, output)


async def pasted(engine, split="test"):
    every = sorted(clips("ucf18", split), key=lambda clip: clip.label)
    labels = sorted({clip.label for clip in every})
    count = PASTED_CLIPS[split]
    cameras = [path for path, _ in calm_cameras(split)]
    right = Counter()
    for number in range(count):
        clip, camera = every[number * len(every) // count], cameras[number % len(cameras)]
        videos = {
            "as they are": clip.path,
            "in a still picture": paste(clip, camera, running=False),
            "in running video": paste(clip, camera, running=True),
        }
        for way, path in videos.items():
            _, predictions = await ask(engine, path, labels)
            right[way] += max(labels, key=lambda label: predictions[label].score) == clip.label
    print(f"{count} {split} clips, top-1:", ", ".join(f"{way} {total / count:.1%}" for way, total in right.items()))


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
    parts = {"clips": action_clips, "pasted": pasted, "calm": calm, "scenes": scenes, "time": timing}
    tuning = {"pasted_tuning": partial(pasted, split="train")}
    with tempfile.TemporaryDirectory() as folder:
        async with Engine.start(Settings(data_dir=folder)) as engine:
            for name in sys.argv[1:] or parts:
                await (parts | tuning)[name](engine)


if __name__ == "__main__":
    asyncio.run(main())

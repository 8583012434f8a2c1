"""What `watch` finds and what it raises falsely, at three sensitivities.

`fitting` is the data that its thresholds and fight head were chosen on, and `held_out` the rest.
"""

import asyncio
import csv
import re
import time
from contextlib import closing
from functools import cache

from actiond.recognition.pipeline import Pipeline
from actiond.recognition.pool import InferencePool, Priority
from actiond.recognition.segments import MIN_LENGTH_S
from actiond.video.file import VideoFile
from benchmarks import chosen
from harness.data import DATA, ROOM, WORK, calm_files, clips
from harness.media import CODECS, ffmpeg
from harness.models import load_model

SENSITIVITIES = (0.25, 0.5, 0.75)
EARLY_S, LATE_S = 2.5, 4


@cache
def model():
    return load_model("watch")


async def play(path):
    pool, sampling = InferencePool(1), model().card.sampling
    pipeline = Pipeline(pool, Priority.JOB, model(), model().scorer(), sampling.live)
    with closing(VideoFile(path, sampling.view())) as video, closing(pool):
        length_s = video.span()[1]
        video.plan([video.span()], round(length_s * sampling.live.fps), False, 1)
        steps = [step for frames in iter(lambda: video.take(8), []) for step in await pipeline.push(frames)]
        return pipeline, steps + await pipeline.finish(), length_s


@cache
def watched(path):
    return asyncio.run(play(path))


def events(path, label, sensitivity):
    """The label's episodes. A file is scored once, whatever the sensitivity."""
    pipeline, steps, length_s = watched(path)
    least = {model().card.labels.index(label): min(MIN_LENGTH_S, length_s / 2)}
    segmenter = pipeline.segmenter(least, sensitivity)
    return [episode for step in steps for phase, episode in segmenter.push(step) if phase == "start"]


def held(path):
    """The clip with its last picture held for 3 s, as a camera would go on showing it."""
    output = WORK / f"held-{path.parent.name}-{path.name}"
    return ffmpeg("-i", path, "-vf", "tpad=stop_mode=clone:stop_duration=3", *CODECS["h264"], "-crf", 18, output)


def gmdcsa_falls():
    for clip in clips("falls"):
        if clip.label == "fall":
            subject, number = clip.path.stem.split("_")
            rows = (DATA / f"falls/_annotations/{subject}_Fall.csv").read_text().splitlines()
            row = next(row for row in rows if row.startswith(f"{number}.mp4"))
            yield clip.path, float(re.search(r"Fall(?:ing)? *\(\w+\)? *\[ *([\d.]+)", row)[1])


def ur_falls():
    with (DATA / "urfall/falls.csv").open() as file:
        return [(held(DATA / "urfall" / row["path"]), float(row["falling_from_s"])) for row in csv.DictReader(file)]


def count(title, cases, is_found):
    """How many are found at each sensitivity, and the odd ones out at the default."""
    found = [[is_found(case, sensitivity) for case in cases] for sensitivity in SENSITIVITIES]
    usual = sum(found[1]) > len(cases) / 2
    odd = [
        (case[0] if isinstance(case, tuple) else case).stem
        for case, is_so in zip(cases, found[1], strict=True)
        if is_so != usual
    ]
    print(f"{title}: {' / '.join(str(sum(row)) for row in found)} of {len(cases)}  {' '.join(odd)}", flush=True)


def on_time(fall, sensitivity):
    path, start_s = fall
    return any(-EARLY_S <= episode.start_s - start_s <= LATE_S for episode in events(path, "fall", sensitivity))


def has(label):
    return lambda path, sensitivity: bool(events(path, label, sensitivity))


def calm_and_fights(split):
    started = time.process_time()
    calm = calm_files(for_fitting=split == "train")
    for kind in ("people", "nobody"):
        count(f"person in {kind}", [path for path in calm if path.parent.name == kind], has("person"))
    length_s = sum(watched(path)[2] for path in calm)
    print(
        f"calm: {length_s / 60:.1f} minutes, {1000 * (time.process_time() - started) / length_s:.0f} ms of CPU a second"
    )
    for kind in ("fight", "calm"):
        count(f"fight in cctv's {kind}", [c.path for c in clips("cctv", split) if c.label == kind], has("fight"))
    ordinary = calm + [clip.path for clip in clips("cctv", split) if clip.label == "calm"]
    for title, paths in {"calm": calm, "calm and cctv's calm clips": ordinary}.items():
        hours = sum(watched(path)[2] for path in paths) / 3600
        for label in ("fall", "fight"):
            false = [sum(len(events(path, label, sensitivity)) for path in paths) for sensitivity in SENSITIVITIES]
            print(f"false {label} events in {title}, {hours:.3f} hours: {' / '.join(map(str, false))}")


def fitting():
    count("falls", list(gmdcsa_falls()), on_time)
    count("fall in daily activities", [clip.path for clip in clips("falls") if clip.label == "daily"], has("fall"))
    count("fight in falls and daily activities", [clip.path for clip in clips("falls")], has("fight"))
    print("visits to the room:", [(round(e.start_s, 1), round(e.end_s, 1)) for e in events(ROOM, "person", 0.5)])
    print("falls and fights there:", events(ROOM, "fall", 0.5), events(ROOM, "fight", 0.5))
    calm_and_fights("train")


def held_out():
    falls = ur_falls()
    count("urfall", falls, on_time)
    count("fight in urfall", [path for path, _ in falls], has("fight"))
    calm_and_fights("test")


if __name__ == "__main__":
    print("Sensitivity", " / ".join(map(str, SENSITIVITIES)))
    for check in chosen(__doc__, fitting, held_out):
        check()

"""vtn's accuracy on files: the Kinetics clips by every path, off-centre action, timelines, and saying "nothing"."""

import asyncio
import random
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from actiond.core.settings import Settings
from actiond.models.cards import shipped_cards
from actiond.models.catalog import Catalog
from benchmarks import chosen
from harness.data import KINETICS_NAMES, ROOM, WORK, clips, tuning_clips
from harness.media import CODECS, blank_videos, ffmpeg, join, shrink_to_side
from harness.service import Actiond

VTN = shipped_cards()["vtn"]


def each(work, items):
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(work, items))


def ranking(result):
    return [prediction["label"] for prediction in result["predictions"]]


def report(title, some, results):
    top1 = sum(ranking(result)[0] == clip.label for clip, result in zip(some, results, strict=True))
    top5 = sum(clip.label in ranking(result) for clip, result in zip(some, results, strict=True))
    frames = statistics.mean(result["frames"] for result in results)
    print(f"{title}: top-1 {top1}, top-5 {top5} of {len(some)}; {frames:.1f} frames a clip", flush=True)


def default(server):
    kinetics = clips("kinetics400")
    report("default", kinetics, each(lambda clip: server.classify(clip.path), kinetics))


def all_frames(server):
    kinetics = clips("kinetics400")
    report("all 16 frames", kinetics, each(lambda clip: server.classify(clip.path, all_frames=True), kinetics))


def fp32(server):
    """The same graphs without quantisation, added to the catalog as a model of its own."""
    card = VTN.model_copy(update={"name": "vtn-fp32", "weights": None})
    asyncio.run(Catalog(Settings(data_dir=server.data_dir)).add(card, b""))
    kinetics = clips("kinetics400")
    report("fp32", kinetics, each(lambda clip: server.classify(clip.path, model=card.name), kinetics))


def off_centre(server):
    kinetics = clips("kinetics400")
    results = each(lambda clip: server.classify(clip.path), kinetics)
    sure = [(c, ranking(r)[0]) for c, r in zip(kinetics, results, strict=True) if r["predictions"][0]["score"] > 0.7]
    still = ffmpeg("-i", ROOM, "-frames:v", 1, WORK / "room.png")

    def keeps(numbered):
        number, (clip, label) = numbered
        video = shrink_to_side(clip.path, WORK / f"side-{number % 2}-{clip.path.name}", right=number % 2, still=still)
        return ranking(server.classify(video))[0] == label

    print(f"shrunk into a side third: {sum(each(keeps, enumerate(sure)))} of {len(sure)} keep their label")


def timeline(server, *, tuning=False, **options):
    """Twenty clips of different classes, 10 s each, in several draws."""
    pool, shares, errors_s = tuning_clips() if tuning else clips("kinetics400"), [], []
    for seed in range(3):
        shuffled = random.Random(seed).sample(pool, len(pool))
        chosen = list({clip.label: clip for clip in shuffled}.values())[:20]
        path = WORK / f"joined-{'tuning' if tuning else 'kinetics'}-{seed}.mp4"
        video = join(
            [clip.path for clip in chosen],
            path,
            seconds=10,
            size=(456, 256),
            fps=25,
            whole=True,
            encoding=CODECS["h264"],
        )
        segments = server.classify(video, timeline=True, **options)["segments"]
        right_s = sum(
            max(min(segment["end_s"], 10 * n + 10) - max(segment["start_s"], 10 * n), 0)
            for n, clip in enumerate(chosen)
            for segment in segments
            if segment["label"] in KINETICS_NAMES.get(clip.label, [clip.label])
        )
        edges = np.array([segment[edge] for segment in segments for edge in ("start_s", "end_s")])
        shares.append(right_s / (10 * len(chosen)))
        errors_s += [np.abs(edges - 10 * n).min() for n in range(1, len(chosen))]
    listed = ", ".join(f"{share:.1%}" for share in shares)
    print(f"timeline: right {np.mean(shares):.1%} of the time ({listed}); median boundary {np.median(errors_s):.2f} s")


def timeline_sensitive(server):
    timeline(server, sensitivity=1)


def timeline_tuning(server):
    timeline(server, tuning=True)


def nothing(server):
    kinetics, calm = clips("kinetics400"), [clip for clip in clips("cctv", "test") if clip.label == "calm"]
    for name, labels in {"own labels": {}, "a list of one": {"labels": ["fighting"]}}.items():
        empty = {video.stem: server.classify(video, **labels)["action"] for video in blank_videos(WORK)}
        empty["room"] = server.classify(ROOM, duration_s=3, **labels)["action"]
        nulls = sum(each(lambda clip, labels=labels: server.classify(clip.path, **labels)["action"] is None, calm))
        print(f"{name}: {empty}; null on {nulls} of {len(calm)} calm clips")
    results = each(lambda clip: server.classify(clip.path), kinetics)
    right = [result for clip, result in zip(kinetics, results, strict=True) if ranking(result)[0] == clip.label]
    print(f"correctly ranked clips that keep their action: {sum(bool(r['action']) for r in right)} of {len(right)}")

    def ask(clip):
        wrong = random.Random(clip.path.name).sample([label for label in VTN.labels if label != clip.label], 3)
        without, given = (
            server.classify(clip.path, labels=labels)["action"] for labels in (wrong, [*wrong, clip.label])
        )
        return without is None, given == clip.label

    nulls, named = map(sum, zip(*each(ask, kinetics), strict=True))
    print(f"three wrong labels: {nulls} of {len(kinetics)} null; with the true one added: {named} give it")


def main():
    checks = chosen(
        __doc__, default, all_frames, fp32, off_centre, timeline, timeline_sensitive, timeline_tuning, nothing
    )
    with tempfile.TemporaryDirectory() as scratch, Actiond(Path(scratch)).wait_ready() as server:
        for check in checks:
            check(server)


if __name__ == "__main__":
    main()

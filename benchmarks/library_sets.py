"""The queries and the joined file that the library is measured on."""

import json
import random
import tomllib
from pathlib import Path

import av
import cv2
import numpy as np

from harness.data import WORK, clips
from harness.library import overlap_share

LIBRARY = WORK / "library"
QUERIES = tomllib.loads(Path(__file__).with_name("library_queries.toml").read_text("utf-8"))
JOINED_S, JOINED_SIZE, JOINED_FPS = 1800, (480, 270), 15


def average_precision(is_right, count):
    """Of a ranking, of which `count` items in all are right."""
    ranks = np.flatnonzero(is_right) + 1
    return float((np.arange(1, len(ranks) + 1) / ranks).sum() / count)


def joined_file():
    """Half an hour of test clips, whole and shuffled; and their names, labels and times."""
    path = WORK / "library-joined.mp4"
    listed = path.with_suffix(".json")
    if not listed.exists():
        some = clips("kinetics400") + clips("ucf18", "test")
        random.Random(0).shuffle(some)
        listed.write_text(json.dumps(join(some + clips("jhmdb", "test")[::2], path, JOINED_S)))
    return path, json.loads(listed.read_text())


def join(some, path, most_s):
    """Keyframes come every 2 s, and never tell where a cut is."""
    stretches, count = [], 0
    with av.open(path, "w") as output:
        options = {"preset": "superfast", "x264-params": f"keyint={2 * JOINED_FPS}:scenecut=0"}
        stream = output.add_stream("libx264", rate=JOINED_FPS, options=options)
        stream.width, stream.height = JOINED_SIZE
        stream.codec_context.thread_count = 1
        for clip in some:
            first = count
            for picture in _pictures(clip.path):
                output.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
                count += 1
            stretches.append((clip.path.stem, clip.label, first / JOINED_FPS, count / JOINED_FPS))
            if count >= most_s * JOINED_FPS:
                break
        output.mux(stream.encode())
    return stretches


def _pictures(path):
    """At the joined file's rate, and whole, between bars."""
    width, height = JOINED_SIZE
    with av.open(path) as container:
        given, scaler, first_s = 0, av.video.reformatter.VideoReformatter(), None
        for frame in container.decode(video=0):
            first_s = frame.time if first_s is None else first_s
            if frame.time - first_s < given / JOINED_FPS - 1e-3:
                continue
            scale = min(width / frame.width, height / frame.height)
            size = {"width": int(frame.width * scale), "height": int(frame.height * scale)}
            picture = scaler.reformat(frame, format="rgb24", threads=1, **size).to_ndarray()
            across, down = width - size["width"], height - size["height"]
            bars = down // 2, down - down // 2, across // 2, across - across // 2
            while frame.time - first_s >= given / JOINED_FPS - 1e-3:
                yield cv2.copyMakeBorder(picture, *bars, cv2.BORDER_CONSTANT)
                given += 1


def joined_queries(stretches):
    """Each label of Kinetics and ucf18, and each description of a clip in the file, with the right stretches."""
    tested = {clip.label for clip in clips("kinetics400") + clips("ucf18", "test")}
    by_label = {label: [each[2:] for each in stretches if each[1] == label] for label in sorted(tested)}
    present = QUERIES["reported"]["present"].items()
    by_description = {text: [each[2:] for each in stretches if each[0] in names] for text, names in present}
    return by_label, {text: spans for text, spans in by_description.items() if spans}


async def report_joined(name, first_hit, stretches):
    for kind, queries in zip(("labels", "descriptions"), joined_queries(stretches), strict=True):
        shares = []
        for text, spans in queries.items():
            hit = await first_hit(text)
            shares.append(max(overlap_share(hit, *span) for span in spans) if hit else 0)
        half, touching = sum(share >= 0.5 for share in shares), sum(share > 0.05 for share in shares)
        print(f"{name}, {len(shares)} {kind}: {touching} first hits are right, and {half} by half or more", flush=True)

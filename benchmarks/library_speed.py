"""Indexing against SigLIP 2 under OpenVINO on a frame a second, on the joined file and on `calm`.

    python -m benchmarks.library_speed speed      about 2 minutes; both sides have every core, and their models loaded
    python -m benchmarks.library_speed quality    the same searches of both indexes; the peer's is made once and kept

The peer decodes all of the footage, and encodes `SAMPLE` of its frames, from which the time for all is worked out.
"""

import asyncio
import os
import tempfile
import time
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import psutil
from sqlalchemy import text as sql

from actiond.core.arrays import unit
from actiond.core.concurrency import map_limited
from actiond.core.settings import Settings
from actiond.schema.library import SearchOptions
from actiond.worker.runner import Runner
from benchmarks import chosen
from benchmarks.library_peer import Peer, frame_a_second
from benchmarks.library_sets import QUERIES, joined_file, report_joined
from harness.data import DATA, WORK, clips
from harness.siglip import load_siglip

SAMPLE = 150
PEER_MARGINS = (0.02, 0.04, 0.06, 0.08)
"""The peer's hit is its best second, with the neighbours whose cosine is within one of these."""


def footage():
    return {"joined": [joined_file()[0]], "calm": sorted(DATA.resolve().glob("calm/*/*"))}


def cpu_s():
    """Of this process and its descendants, living or ended."""
    this = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in [this, *this.children(recursive=True)])


async def index_all(runner, paths):
    async def index(path):
        await runner.library.index(await runner.library.files.register(path, Path(path.parent.name)), path)

    await map_limited(index, paths, limit=runner.engine.pool.count + 1)


async def speed():
    peer, cores = Peer(), len(os.sched_getaffinity(0))
    for name, paths in footage().items():
        started = cpu_s()
        frames = sum(1 for path in paths for _ in frame_a_second(path))
        decoding_s = cpu_s() - started
        sample = list(islice((picture for path in paths for _, picture in frame_a_second(path)), SAMPLE))
        peer.encode(sample[:4])
        started = np.array([time.perf_counter(), cpu_s()])
        peer.encode(sample)
        each_s = (np.array([time.perf_counter(), cpu_s()]) - started) / len(sample)
        theirs_s = frames * each_s + [decoding_s / cores, decoding_s]

        with tempfile.TemporaryDirectory() as folder:
            async with Runner.alone(Settings(data_dir=Path(folder))) as runner:
                await index_all(runner, [clips("ucf18", "train")[0].path.resolve()])
                started = np.array([time.perf_counter(), cpu_s()])
                await index_all(runner, paths)
                ours_s = np.array([time.perf_counter(), cpu_s()]) - started
                sizes = "SELECT sum(length(entries)), (SELECT sum(length(jpeg)) FROM thumbnails) FROM index_parts"
                stored = (await runner.services.database.execute(sql(sizes))).one()
        for clock, ours, theirs in zip(("wall", "CPU"), ours_s, theirs_s, strict=True):
            print(f"{name}, {frames} s, {clock}: {ours:.1f} s against {theirs:.1f} s, {theirs / ours:.2f} times")
        vectors, thumbnails = (size * 3.6 / frames for size in stored)
        print(f"  the peer's frame takes {1000 * each_s[1]:.0f} ms of CPU")
        print(f"  an hour takes {vectors:.0f} kB of vectors and {thumbnails:.0f} kB of thumbnails", flush=True)


def peer_index(name, paths):
    """Each second's file, time and unit vector."""
    kept = WORK / f"library-peer-{name}.npz"
    if not kept.exists():
        seconds = []

        def pictures():
            for path in paths:
                for time_s, picture in frame_a_second(path):
                    seconds.append((path.stem, time_s))
                    yield picture

        vectors = Peer().encode(pictures())
        np.savez(kept, files=[file for file, _ in seconds], times_s=[time_s for _, time_s in seconds], vectors=vectors)
    with np.load(kept) as stored:
        return stored["files"], stored["times_s"], unit(stored["vectors"])


async def peer_hit(siglip, index, margin, text):
    files, times_s, vectors = index
    cosines = vectors @ siglip.texts([text])[0]
    best = first = last = int(cosines.argmax())
    joins = (cosines > cosines[best] - margin) & (files == files[best])
    while first > 0 and joins[first - 1]:
        first -= 1
    while last + 1 < len(joins) and joins[last + 1]:
        last += 1
    return {"source": str(files[best]), "start_s": times_s[first] - 0.5, "end_s": times_s[last] + 0.5}


async def our_hit(runner, text):
    """The peer always answers, so here actiond does too."""
    hits = await runner.library.find_text(text, SearchOptions(top_k=1, min_confidence=0))
    return hits.items[0].model_dump()


async def report_calm(name, first_hit):
    """Where a description holds only for a while, half of the hit must lie within it."""
    wrong = []
    for description, truth in QUERIES["calm"].items():
        hit = await first_hit(description)
        start_s, end_s = truth.get("during_s", (0, np.inf))
        shared_s = min(hit["end_s"], end_s) - max(hit["start_s"], start_s)
        if Path(hit["source"]).stem not in truth["files"] or shared_s < (hit["end_s"] - hit["start_s"]) / 2:
            wrong.append(description)
    print(f"{name}, calm: {len(QUERIES['calm']) - len(wrong)} of {len(QUERIES['calm'])} right; not {wrong}", flush=True)


async def quality():
    siglip = load_siglip()
    for name, paths in footage().items():
        report = report_calm if name == "calm" else partial(report_joined, stretches=joined_file()[1])
        async with Runner.alone(Settings(data_dir=WORK / f"library-{name}")) as runner:
            await index_all(runner, paths)
            await report("actiond", partial(our_hit, runner))
        index = peer_index(name, paths)
        for margin in PEER_MARGINS:
            await report(f"peer within {margin}", partial(peer_hit, siglip, index, margin))


if __name__ == "__main__":
    __spec__.name = "__main__"  # or each decoder process would import all of this again, as it does not in the product
    for check in chosen(__doc__, speed, quality):
        asyncio.run(check())

"""How well the library finds things, and what it costs.

    python -m benchmarks.library index     all the labelled video into one library, which is kept (minutes)
    python -m benchmarks.library quality   searches of that library by name, by example and by description
    python -m benchmarks.library joined    where hits begin and end in half an hour of joined clips
    python -m benchmarks.library scale     a thousand hours of made-up entries
    python -m benchmarks.library stalls    what indexing costs short requests and a camera

`benchmarks.library_speed` has the comparison with the peer.
"""

import asyncio
import json
import statistics
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
from websockets.sync.client import connect

from actiond.core.settings import Settings
from actiond.library.entries import ENTRY
from actiond.library.parts import Parts
from actiond.library.survey.process import Facts
from actiond.schema.library import MAX_HITS, Example, SearchOptions
from actiond.services import Services
from actiond.worker.runner import Runner
from benchmarks import chosen
from benchmarks.library_sets import LIBRARY, QUERIES, average_precision, joined_file, report_joined
from harness.cameras import RtspServer
from harness.data import DATA, WORK, clips
from harness.library import actiond
from harness.service import Actiond

HOURS, ENTRIES_AN_HOUR = 1000, 720
"""An entry every 5 s is what the budget allows edited footage."""
STALLS_S = 15


async def index():
    finished = actiond(LIBRARY, "index", DATA)
    print(finished.stderr)


async def quality():
    """Searches are of the whole library, with the defaults. Other sets' hits are then struck out of each ranking."""
    everything = SearchOptions(top_k=MAX_HITS)
    async with Runner.alone(Settings(data_dir=LIBRARY)) as runner:
        library = runner.library
        for name in ("ucf18", "kinetics400"):
            labels = {clip.path.name: clip.label for clip in clips(name, "test")}
            precisions = []
            for label in sorted(set(labels.values())):
                hits = await library.find_text(label, everything)
                precisions.append(_precision(hits, labels, label))
            print(f"{name}, by name: mAP {np.mean(precisions):.3f} over {len(precisions)} labels", flush=True)

        tests, precisions = clips("ucf18", "test"), []
        for clip in tests:  # its stored entries are those that an upload of it would get
            id = await library.files.register(clip.path.resolve(), Path("ucf18"))
            hits = await library.find_like_moment(Example(video=id), everything)
            others = {other.path.name: other.label for other in tests if other.group != clip.group}
            precisions.append(_precision(hits, others, clip.label))
        print(f"ucf18, by example, without the clip's own group: mAP {np.mean(precisions):.3f}", flush=True)

        present, listed, judged = QUERIES["reported"]["present"], 0, 0
        for text, names in present.items():
            hits = (await library.find_text(text, SearchOptions(top_k=1))).items
            first = Path(hits[0].source).stem if hits else None
            if first in names:
                listed += 1
            elif first in QUERIES["reported"]["judged"].get(text, ()):
                judged += 1
            else:
                print(f"  {text}: {hits[0].thumbnail_url if hits else 'nothing'}")
        print(f"Of {len(present)} descriptions, {listed} have a listed file first, and {judged} another that is right")
        absent = QUERIES["reported"]["absent"]
        answered = [text for text in absent if (await library.find_text(text, SearchOptions(top_k=1))).items]
        print(f"Absent things that return nothing: {len(absent) - len(answered)} of {len(absent)}; not {answered}")


def _precision(hits, labels, wanted):
    """A clip counts at its best hit, and one that was not returned is missed."""
    ranked = dict.fromkeys(hit.source for hit in hits.items if hit.source in labels)
    return average_precision([labels[name] == wanted for name in ranked], list(labels.values()).count(wanted))


async def joined():
    path, stretches = joined_file()
    folder = WORK / "library-joined"
    print(actiond(folder, "index", path).stderr)
    async with Runner.alone(Settings(data_dir=folder)) as runner:

        async def first_hit(text):
            hits = (await runner.library.find_text(text, SearchOptions(top_k=1))).items
            return hits[0].model_dump() if hits else None

        await report_joined("actiond", first_hit, stretches)


async def scale():
    with tempfile.TemporaryDirectory() as scratch:
        await _make_up(Path(scratch) / "data")
        with Actiond(Path(scratch), workers=2) as server:
            server.wait_ready()
            times_ms = []
            for text in [*list(QUERIES["tuning"]["present"])[:15], "riding a bike", "doing push ups", "falling over"]:
                started = time.perf_counter()
                assert server.http.get("/search", params={"q": text, "min_confidence": 0}).json()["items"]
                times_ms.append(1000 * (time.perf_counter() - started))
                if len(times_ms) == 1:
                    first_cpu_s = server.total(lambda process: sum(process.cpu_times()[:2]))
            cpu_s = server.total(lambda process: sum(process.cpu_times()[:2])) - first_cpu_s
            resident = server.total(lambda process: process.memory_info().rss)
    first_ms, *rest = times_ms
    print(f"{HOURS} hours: the first query, which loads all, {first_ms / 1000:.1f} s; {resident / 1e9:.2f} GB resident")
    print(
        f"New texts: median {statistics.median(rest):.0f} ms, most {max(rest):.0f}; CPU {1000 * cpu_s / len(rest):.0f}"
    )
    print(f"Vectors take {ENTRIES_AN_HOUR * ENTRY.itemsize / 1e3:.0f} kB an hour")


async def stalls():
    """Short requests and a camera, alone and while every job slot is indexing."""
    clip, uploads = clips("ucf18", "test")[0].path, [joined_file()[0], *sorted(DATA.glob("calm/*/*"))]
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        rtsp = stack.enter_context(RtspServer(Path(scratch)))
        server = stack.enter_context(Actiond(Path(scratch), allow_hosts="127.0.0.1")).wait_ready()
        socket = stack.enter_context(connect(f"{server.ws_url}/live", max_queue=None))
        socket.send(json.dumps({"url": rtsp.publish("open/camera", DATA / "calm/people/shop_front.mp4")}))
        for name in ("alone", "while indexing"):
            jobs = [server.upload("/videos", path).json()["id"] for path in (uploads if name != "alone" else ())]
            waits_ms, lags_ms, until = [], [], time.monotonic() + STALLS_S
            while time.monotonic() < until:
                started = time.perf_counter()
                server.classify(clip)
                waits_ms.append(1000 * (time.perf_counter() - started))
                time.sleep(0.5)
            with suppress(TimeoutError):
                while True:
                    lags_ms.append(json.loads(socket.recv(0)).get("lag_ms", 0))
            assert not jobs or server.http.get(f"/jobs/{jobs[0]}").json()["status"] == "running"
            request = f"a request takes {statistics.median(waits_ms):.0f} ms, at most {max(waits_ms):.0f}"
            print(f"{name}: {request}; the camera is at most {max(lags_ms)} ms behind", flush=True)


async def _make_up(data_dir):
    """Videos of an hour each, with random vectors and no thumbnails."""
    services, random = Services(Settings(data_dir=data_dir)), np.random.default_rng(0)
    parts = Parts(services.database)
    step_s = 3600 / ENTRIES_AN_HOUR
    for hour in range(HOURS):
        async with services.database.transaction() as transaction:
            names = {"digest": str(hour), "source": f"{hour}.mp4", "folder": ""}
            id = await services.videos.add(transaction, size=1, recorded_at=time.time(), **names)
        run = await parts.current_run(id)
        entries = np.zeros(ENTRIES_AN_HOUR, ENTRY)
        for name in ("picture", "motion"):
            entries[name] = random.integers(0, 256, entries[name].shape, np.uint8)
        entries["scales"] = 1 / 128, 1 / 104
        entries["start_s"] = step_s * np.arange(ENTRIES_AN_HOUR)
        entries["end_s"] = entries["start_s"] + step_s
        run = await parts.advance(run, 3600, Facts(3600, 640, 360, None, []), entries, [])
        await parts.finish(run, [])
    await services.close()


if __name__ == "__main__":
    for check in chosen(__doc__, index, quality, joined, scale, stalls):
        asyncio.run(check())

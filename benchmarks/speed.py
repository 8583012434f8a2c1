"""actiond beside its peers over HTTP: uncached, with default settings.

Latency is the median with one client, and throughput is clips a second with four. The OpenVINO peer runs under both
of its performance hints, and its better figure counts.
"""

import argparse
import math
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import product
from pathlib import Path

import httpx

from harness.data import WORK, clips
from harness.media import CODECS, ffmpeg, fit_into
from harness.processes import Process, free_port
from harness.service import Actiond, environment

HD_CLIPS, LEAST_CLIPS = 8, 4
TURN = 8
"""Servers take turns of this many clips a client, so that a machine whose speed drifts favours none."""


def hd_sets():
    """10 s of 1080p at 30 fps and 5 Mbit/s, scaled up from evenly spaced Kinetics clips."""
    everything = clips("kinetics400")
    sources = everything[7 :: len(everything) // HD_CLIPS][:HD_CLIPS]
    return {
        f"1080p {codec}, keyframes {seconds} s apart": [
            (
                ffmpeg(
                    *("-stream_loop", 1, "-i", clip.path, "-t", 10, "-vf", fit_into(1920, 1080, 30), "-an", *encoder),
                    *("-b:v", "5M", "-g", 30 * seconds, "-sc_threshold", 0),
                    WORK / f"hd-{codec}-{seconds}-{number}.mp4",
                ),
                clip.label,
            )
            for number, clip in enumerate(sources)
        ]
        for codec, encoder in CODECS.items()
        for seconds in (1, 8)
    }


def measure(urls, videos, clients):
    """For each server: median milliseconds, clips a second, and how many were right in the top 1 and top 5."""
    bodies = [(path.read_bytes(), label) for path, label in videos] * math.ceil(LEAST_CLIPS * clients / len(videos))
    answers, busy_s = {url: [] for url in urls}, dict.fromkeys(urls, 0)
    with httpx.Client(timeout=600, headers={"cache-control": "no-cache"}) as http, ThreadPoolExecutor(clients) as pool:

        def post(url, item):
            started = time.perf_counter()
            result = http.post(f"{url}/classify", files={"file": item[0]}).raise_for_status().json()
            ranking = [each["label"] for each in result["predictions"]]
            return time.perf_counter() - started, ranking[0] == item[1], item[1] in ranking

        for url in urls:
            list(pool.map(partial(post, url), bodies[:clients]))
        for start, url in product(range(0, len(bodies), TURN * clients), urls):
            started = time.perf_counter()
            answers[url] += pool.map(partial(post, url), bodies[start : start + TURN * clients])
            busy_s[url] += time.perf_counter() - started
    for url in urls:
        seconds, top1, top5 = zip(*answers[url], strict=True)
        right = f"{sum(top1)}/{sum(top5)} of {len(bodies)}"
        yield {"ms": 1000 * statistics.median(seconds), "rate": len(bodies) / busy_s[url], "right": right}


def peer(runtime, folder):
    port, root = free_port(), Path(__file__).parents[1]
    command = [sys.executable, "-m", "benchmarks.peer", runtime, "--port", port, "--cache", WORK / "peer.xml"]
    server = Process(command, folder / f"{runtime}.log", env=environment() | {"PYTHONPATH": str(root)}, port=port)
    server.url = f"http://127.0.0.1:{port}"
    return server


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", choices=["kinetics", "1080p"])
    parser.add_argument("--peers", nargs="*", default=["openvino-latency", "openvino-throughput", "transformers"])
    arguments = parser.parse_args()
    sets = (
        hd_sets() if arguments.sets == "1080p" else {"kinetics400": [(c.path, c.label) for c in clips("kinetics400")]}
    )
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        servers = {"actiond": stack.enter_context(Actiond(Path(scratch))).wait_ready()}
        servers |= {name: stack.enter_context(peer(name, Path(scratch))) for name in arguments.peers}
        for (title, videos), clients in product(sets.items(), (1, 4)):
            # The throughput hint gives a lone clip one core, so it never wins on latency.
            names = [name for name in servers if clients > 1 or name != "openvino-throughput"]
            for name, got in zip(names, measure([servers[n].url for n in names], videos, clients), strict=True):
                figure = f"{got['ms']:.0f} ms" if clients == 1 else f"{got['rate']:.2f} clips/s"
                print(title, name, figure, got["right"], f"{servers[name].megabytes():.0f} MB", sep=" | ", flush=True)


if __name__ == "__main__":
    main()

"""actiond beside its peers over HTTP: uncached, with default settings.

Latency is the median with one client, and throughput is clips a second with four. Each OpenVINO peer runs under both
of its performance hints, and its better figure counts. The first run converts the peers and encodes the 1080p clips.
"""

import argparse
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import product
from pathlib import Path

import httpx
from numpy._core._multiarray_umath import __cpu_features__

from benchmarks.peer import CONVERTED, import_intel
from harness.data import WORK, clips
from harness.media import CODECS, ffmpeg, fit_into
from harness.processes import Process, free_port
from harness.service import Actiond, environment

HINTS = {"openvino": ["latency", "throughput"], "openvino-int8": ["latency", "throughput"], "transformers": ["latency"]}
HD_SETS = {"1080p": [("h264", 1), ("h264", 2), ("h265", 2)], "1080p-sparse": [("h264", 8), ("h265", 8)]}
"""Codecs, and seconds between keyframes."""
HD_CLIPS, LEAST_CLIPS = 8, 4
TURN = 8
"""Servers take turns of this many clips a client, so that a machine whose speed drifts favours none."""


def hd_set(codec, seconds):
    """10 s of 1080p at 30 fps and 5 Mbit/s, with keyframes `seconds` apart, from evenly spaced Kinetics clips."""
    everything = clips("kinetics400")
    videos = []
    for number, clip in enumerate(everything[7 :: len(everything) // HD_CLIPS][:HD_CLIPS]):
        source = ("-stream_loop", 1, "-i", clip.path, "-t", 10, "-vf", fit_into(1920, 1080, 30), "-an")
        encoding = (*CODECS[codec], "-b:v", "5M", "-g", 30 * seconds, "-sc_threshold", 0)
        videos.append((ffmpeg(*source, *encoding, WORK / f"hd-{codec}-{seconds}-{number}.mp4"), clip.label))
    return videos


def video_sets(name):
    if name == "kinetics":
        return {"Kinetics": [(clip.path, clip.label) for clip in clips("kinetics400")]}
    return {f"1080p {codec}, keyframes {gap} s apart": hd_set(codec, gap) for codec, gap in HD_SETS[name]}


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


def start_peer(runtime, hint, folder):
    port, root = free_port(), Path(__file__).parents[1]
    command = [sys.executable, "-m", "benchmarks.peer", runtime, "--hint", hint, "--port", port]
    log = folder / f"{runtime}-{hint}.log"
    server = Process(command, log, env=environment() | {"PYTHONPATH": str(root)}, port=port)
    server.url = f"http://127.0.0.1:{port}"
    return server


def compare(title, videos, servers, clients):
    """`servers` are by name and hint, with actiond first. A peer's better hint counts."""
    if clients == 1:  # the throughput hint gives a lone clip one core, so it never wins on latency
        servers = {(name, hint): server for (name, hint), server in servers.items() if hint != "throughput"}
    results = measure([server.url for server in servers.values()], videos, clients)
    best = {}
    for (name, hint), got in zip(servers, results, strict=True):
        got["speed"] = 1 / got["ms"] if clients == 1 else got["rate"]
        got["megabytes"] = servers[name, hint].megabytes()
        if name not in best or got["speed"] > best[name]["speed"]:
            best[name] = got
    for name, got in best.items():
        figure = f"{got['ms']:.0f} ms" if clients == 1 else f"{got['rate']:.2f} clips/s"
        ratio = f"actiond is {best['actiond']['speed'] / got['speed']:.2f} times as fast"
        print(title, name, figure, ratio, got["right"], f"{got['megabytes']:.0f} MB", sep=" | ", flush=True)


def processor():
    """Its name and the instructions that matter here."""
    core = import_intel("openvino").Core()
    name = core.get_property("CPU", "FULL_DEVICE_NAME").strip()
    found = [feature for feature in ("AVX2", "AVX512F", "AVX512VNNI", "ASIMDDP") if __cpu_features__.get(feature)]
    precision = core.get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name()
    return f"{name} ({', '.join(found)}), {os.cpu_count()} cores; OpenVINO's default precision is {precision}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", choices=["kinetics", *HD_SETS])
    parser.add_argument("--peers", nargs="*", choices=HINTS, default=["openvino", "openvino-int8"])
    arguments = parser.parse_args()
    print(processor(), flush=True)
    sets = video_sets(arguments.sets)
    if not all(path.exists() for path in CONVERTED.values()):
        subprocess.run([sys.executable, "-m", "benchmarks.peer_model"], check=True)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        servers = {("actiond", None): stack.enter_context(Actiond(Path(scratch))).wait_ready()}
        for name in arguments.peers:
            for hint in HINTS[name]:
                servers[name, hint] = stack.enter_context(start_peer(name, hint, Path(scratch)))
        for (title, videos), clients in product(sets.items(), (1, 4)):
            compare(title, videos, servers, clients)


if __name__ == "__main__":
    main()

"""actiond beside its peers over HTTP: uncached, with default settings, one server at a time.

Latency is the median with one client, and throughput is clips a second with four. The OpenVINO peer runs under both
of its performance hints, and its better figure counts.
"""

import argparse
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from benchmarks.data import WORK, clips
from benchmarks.harness import Actiond, Process, environment, free_port
from benchmarks.media import CODECS, ffmpeg, fit_into

HD_CLIPS = 8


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


def measure(url, videos, clients):
    """Median milliseconds, clips a second, and how many were right in the top 1 and top 5."""
    bodies = [(path.read_bytes(), label) for path, label in videos] * (2 if clients > 1 and len(videos) < 20 else 1)
    with httpx.Client(timeout=600, headers={"cache-control": "no-cache"}) as http, ThreadPoolExecutor(clients) as pool:

        def post(item):
            started = time.perf_counter()
            result = http.post(f"{url}/classify", files={"file": item[0]}).raise_for_status().json()
            ranking = [each["label"] for each in result["predictions"]]
            return time.perf_counter() - started, ranking[0] == item[1], item[1] in ranking

        list(pool.map(post, bodies[:clients]))
        started = time.perf_counter()
        seconds, top1, top5 = zip(*pool.map(post, bodies), strict=True)
        rate = len(bodies) / (time.perf_counter() - started)
    return {"ms": 1000 * statistics.median(seconds), "rate": rate, "right": f"{sum(top1)}/{sum(top5)} of {len(bodies)}"}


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
    with tempfile.TemporaryDirectory() as scratch:
        for name in ["actiond", *arguments.peers]:
            with Actiond(Path(scratch)).wait_ready() if name == "actiond" else peer(name, Path(scratch)) as server:
                for title, videos in sets.items():
                    # The throughput hint gives a lone clip one core, so it never wins on latency.
                    one = None if name == "openvino-throughput" else measure(server.url, videos, 1)
                    four = measure(server.url, videos, 4)
                    latency = f"{one['ms']:.0f} ms" if one else "-"
                    memory = f"{server.megabytes():.0f} MB"
                    print(
                        title,
                        name,
                        latency,
                        f"{four['rate']:.2f} clips/s",
                        four["right"],
                        memory,
                        sep=" | ",
                        flush=True,
                    )


if __name__ == "__main__":
    main()

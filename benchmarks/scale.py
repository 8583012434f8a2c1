"""Start-up, the cache, each model's window, long files, more workers, and teaching."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from actiond.models.cards import shipped_cards
from benchmarks import chosen
from benchmarks.speed import measure
from harness.data import ROOM, WORK, clips
from harness.media import CODECS, ffmpeg, fit_into, join, repeat
from harness.servers import redis_server
from harness.service import Actiond, environment


@contextmanager
def timed(title):
    started = time.perf_counter()
    yield
    print(f"{title}: {time.perf_counter() - started:.2f} s", flush=True)


def start(folder):
    with timed("build, after the download"):
        command = [sys.executable, "-m", "actiond", "models", "pull", "vtn"]
        subprocess.run(command, env=environment(cache_dir=folder / "cache", data_dir=folder), check=True)
    with timed("ready"):
        server = Actiond(folder).wait_ready()
    with server:
        video = min((clip.path for clip in clips("kinetics400")), key=lambda path: abs(path.stat().st_size - 1e6))
        times_ms = []
        for _ in range(41):
            started = time.perf_counter()
            server.upload("/classify", video)
            times_ms.append(1000 * (time.perf_counter() - started))
        print(f"cache hit on {video.stat().st_size / 1e6:.2f} MB: {statistics.median(times_ms[1:]):.1f} ms")


def windows(folder):
    """The time spent in the model, on a clip that is one window for all of them."""
    with Actiond(folder).wait_ready() as server:
        for name in shipped_cards():
            results = [server.classify(clip.path, model=name, all_frames=True) for clip in clips("ucf18", "test")[::16]]
            print(f"{name}: {statistics.median(result['timing_ms']['model'] for result in results)} ms", flush=True)


def long_files(folder):
    """Timelines of 720p under x264's default keyframe interval: Kinetics clips and a fixed camera, each repeated."""
    encoding = (*CODECS["h264"], "-b:v", "2500k", "-an")
    paths = [clip.path for clip in clips("kinetics400")[::10]]
    piece = join(paths, WORK / "720p.mp4", seconds=10, size=(1280, 720), fps=30, encoding=encoding)
    room = ffmpeg("-i", ROOM, "-vf", fit_into(1280, 720, 10), *CODECS["h264"], "-an", WORK / "room-720p.mp4")
    for source, minutes in ((piece, 6), (piece, 60), (room, 60)):
        video = repeat(source, source.with_stem(f"{source.stem}-{minutes}"), 60 * minutes)
        peaks, done = [], threading.Event()
        with Actiond(folder).wait_ready() as server:

            def watch(server=server, peaks=peaks, done=done):
                while not done.wait(1):
                    peaks.append(server.megabytes())

            threading.Thread(target=watch).start()
            started = time.perf_counter()
            server.classify(video, timeline=True)
            seconds = time.perf_counter() - started
            done.set()
        print(
            f"{video.stem}: {seconds:.1f} s, {60 * minutes / seconds:.0f} times real time, {max(peaks):.0f} MB",
            flush=True,
        )


def workers(folder):
    """Each worker is pinned to a core; the API, Redis and the clients use what is left."""
    videos = [(clip.path, clip.label) for clip in clips("kinetics400")]
    with ExitStack() as stack:
        redis = stack.enter_context(redis_server(folder))
        api = stack.enter_context(Actiond(folder, workers=0, redis_url=redis.url))
        for count, core in enumerate(sorted(os.sched_getaffinity(0))[:2], 1):
            stack.enter_context(Actiond(folder, "worker", prefix=["taskset", "-c", core], redis_url=redis.url))
            api.wait_ready()
            time.sleep(3)
            print(f"{count} one-core workers: {next(measure([api.url], videos, 4))['rate']:.2f} clips/s", flush=True)


def teaching(folder):
    for clip in [clip for clip in clips("ucf18", "train") if clip.label < "h"][::2][:50]:
        (folder / "clips" / clip.label).mkdir(parents=True, exist_ok=True)
        shutil.copy(clip.path, folder / "clips" / clip.label)
    with timed("actiond teach, 50 clips"):
        command = [sys.executable, "-m", "actiond", "teach", "mine", folder / "clips"]
        subprocess.run(command, env=environment(data_dir=folder / "data"), check=True, capture_output=True)
    with Actiond(folder).wait_ready() as server:
        costs_s = {"vtn": 0, "mine": 0}
        for number, path in enumerate(sorted(folder.glob("clips/*/*"))[:31]):
            for model in costs_s:
                before_s = server.cpu_s()
                server.classify(path, model=model, all_frames=True)
                costs_s[model] += (server.cpu_s() - before_s) * (number > 0)
        print(f"CPU of the taught model over vtn's, on the same 16 frames: {costs_s['mine'] / costs_s['vtn']:.3f}")


def main():
    checks = chosen(__doc__, start, windows, long_files, workers, teaching)
    for check in checks:
        with tempfile.TemporaryDirectory() as scratch:
            check(Path(scratch))


if __name__ == "__main__":
    main()

"""Start-up, the cache, each model's window, long files, more workers, and teaching."""

import asyncio
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from pathlib import Path

from actiond.core.settings import Settings
from actiond.models.cards import shipped_cards
from actiond.recognition.engine import Engine
from actiond.schema.options import ClassifyOptions
from benchmarks import chosen
from benchmarks.speed import measure
from harness.data import ROOM, WORK, clips
from harness.drawing import draw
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


def timeline_sources():
    """720p: Kinetics clips and a busy fixed camera under x264's keyframe interval, and a mostly still, noisy one."""
    encoding = (*CODECS["h264"], "-b:v", "2500k", "-an")
    paths = [clip.path for clip in clips("kinetics400")[::10]]
    edited = join(paths, WORK / "720p.mp4", seconds=10, size=(1280, 720), fps=30, encoding=encoding)
    busy = ffmpeg("-i", ROOM, "-vf", fit_into(1280, 720, 10), *CODECS["h264"], "-an", WORK / "room-720p.mp4")
    graph = "split[a][b];[a]trim=0:0.1,loop=999:1,setpts=N/10/TB[empty];[b]trim=0:20,setpts=PTS-STARTPTS[visit];"
    graph += "[empty][visit]concat,scale=1280:720,noise=alls=4:allf=t,fps=10"
    encoding = (*CODECS["h264"], "-bf", 0, "-g", 20, "-an")
    still = ffmpeg("-i", ROOM, "-filter_complex", graph, *encoding, WORK / "room-mostly-still.mp4")
    return edited, busy, still


def time_timeline(folder, source, minutes, env):
    video = repeat(source, source.with_stem(f"{source.stem}-{minutes}"), 60 * minutes)
    with Actiond(folder, env=env).wait_ready() as server, ThreadPoolExecutor(1) as pool:
        started, before_s = time.perf_counter(), server.cpu_s()
        request = pool.submit(server.classify, video, timeline=True)
        megabytes = 0
        while not wait([request], timeout=1).done:
            megabytes = max(megabytes, server.megabytes())
        request.result()
        seconds, cpu_s = time.perf_counter() - started, server.cpu_s() - before_s
    speed = f"{60 * minutes / seconds:.0f} times real time"
    return f"{video.stem}: {seconds:.1f} s, {speed}, {cpu_s:.1f} s of CPU, {megabytes:.0f} MB"


def timelines(folder, minutes=6):
    """`ACTIOND_BENCH_BASELINE` may name the `app` folder of another version, which is then timed too."""
    for source in timeline_sources():
        print(time_timeline(folder / "new", source, minutes, {}), flush=True)
        if baseline := os.environ.get("ACTIOND_BENCH_BASELINE"):
            print("  baseline", time_timeline(folder / "old", source, minutes, {"PYTHONPATH": baseline}), flush=True)


def long_files(folder):
    timelines(folder, minutes=60)


def seeking(folder):
    """Ten seconds near the end of ten hours at 30 fps, where the file lies: an upload would take far longer."""
    minute = WORK / "drawn-minute.mp4"
    if not minute.exists():
        draw(minute, seconds=60, fps=30)
    video = repeat(minute, WORK / "ten-hours.mp4", 36_000)

    async def classify():
        async with Engine.start(Settings(data_dir=folder)) as engine:
            await engine.classify(minute, ClassifyOptions(duration_s=10))
            with timed("ten seconds near the end of ten hours"):
                await engine.classify(video, ClassifyOptions(start_s=35_980, duration_s=10))

    asyncio.run(classify())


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
    checks = chosen(__doc__, start, windows, timelines, long_files, seeking, workers, teaching)
    for check in checks:
        with tempfile.TemporaryDirectory() as scratch:
            check(Path(scratch))


if __name__ == "__main__":
    main()

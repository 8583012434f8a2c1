"""Live streams against a real RTSP server: delay, outages, many cameras and leaks."""

import asyncio
import json
import os
import random
import signal
import statistics
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import redis
from websockets.asyncio.client import connect as connect_async
from websockets.sync.client import connect

from actiond.core.concurrency import cancel
from benchmarks import chosen
from harness.cameras import RtspServer
from harness.data import ROOM, WORK, clips
from harness.deployments import deploy
from harness.drawing import jpeg, picture
from harness.media import CAMERA, CODECS, ffmpeg, fit_into, join
from harness.mocks import FakeCamera, messages
from harness.processes import wait_for

CHANGES = ["clay pottery making", "tai chi", "arm wrestling", "playing trombone", "using segway", "shuffling cards"]

SOAK_S = float(os.environ.get("ACTIOND_BENCH_SOAK_S", 600))


def changing_video(codec):
    paths = [next(clip.path for clip in clips("kinetics400") if clip.label == label) for label in CHANGES]
    return join(paths, WORK / f"changes-{codec}.mp4", seconds=8, encoding=(*CODECS[codec], *CAMERA))


def delay(folder):
    """From a change of action leaving the publisher to the new label arriving, and each prediction's `lag_ms`."""
    with RtspServer(folder) as rtsp, deploy("embedded", folder, allow_hosts="127.0.0.1") as service:

        def watch(codec):
            started, heard = time.monotonic(), []  # before the publisher starts, so its own delay counts too
            with connect(f"{service.api.ws_url}/live") as socket:
                socket.send(json.dumps({"url": rtsp.publish(f"open/{codec}", video[codec])}))
                while (now_s := time.monotonic() - started) < 8 * len(CHANGES) + 6:
                    heard.append((now_s, json.loads(socket.recv())))
            predictions = [(heard[n + 1][0], m) for n, (_, m) in enumerate(heard[:-1]) if m["type"] == "prediction"]
            delays_s = [
                next((t - 8 * n for t, m in predictions if t > 8 * n and m["action"] == label), np.inf)
                for n, label in enumerate([*CHANGES[1:], CHANGES[0]], 1)
            ]
            lag = np.percentile([message["lag_ms"] for _, message in predictions], 95)
            print(
                codec,
                f"new label in {statistics.median(delays_s):.1f} s",
                np.round(delays_s, 1),
                f"p95 lag {lag:.0f} ms",
            )

        video = {codec: changing_video(codec) for codec in CODECS}
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(watch, CODECS))


def outages(folder):
    with RtspServer(folder) as rtsp, deploy("redis", folder, allow_hosts="127.0.0.1") as service:

        def took(title, condition, name="a"):
            started = time.monotonic()
            wait_for(lambda: condition(service.api.http.get(f"/cameras/{name}").json()))
            print(f"{title}: {time.monotonic() - started:.1f} s", flush=True)

        def offline(camera):
            return camera["state"] == "offline"

        def predicting(camera):
            return camera["prediction"]

        service.api.http.put("/cameras/a", json={"url": rtsp.publish("open/a", changing_video("h264"))})
        took("first prediction", predicting)
        rtsp.kill()
        took("killed server is offline", offline)
        time.sleep(10)
        rtsp.start()
        rtsp.publish("open/a", changing_video("h264"))
        took("  and back", predicting)
        rtsp.signal(signal.SIGSTOP)
        took("frozen server is offline", offline)
        time.sleep(10)
        rtsp.signal(signal.SIGCONT)
        rtsp.publish("open/a", changing_video("h264"))
        took("  and back", predicting)
        holder = next(worker for worker in service.workers if "Camera a" in worker.log.read_text())
        holder.kill()
        last = service.api.http.get("/cameras/a").json()["prediction"]
        took("killed worker's camera resumes", lambda camera: camera["prediction"] not in (None, last))
        with FakeCamera(None) as silent:
            service.api.http.put("/cameras/b", json={"url": f"rtsp://{silent.place}/b"})
            took("silent server is offline", offline, "b")


def soak(folder, moving, still, seconds, kind="embedded"):
    """640x360 at 15 fps. The RTSP server, its publishers and this script share the cores with the service."""
    quiet = ("-vf", f"trim=duration=3,{fit_into(640, 360, 15)}", *CODECS["h264"], *CAMERA)
    videos = {
        "h264": changing_video("h264"),
        "h265": changing_video("h265"),
        "still": ffmpeg("-i", ROOM, *quiet, WORK / "still.mp4"),
    }
    names = [f"{list(CODECS)[n % 2]}-{n}" for n in range(moving)] + [f"still-{n}" for n in range(still)]
    with RtspServer(folder) as rtsp, deploy(kind, folder, allow_hosts="127.0.0.1") as service:
        urls, api, lags, states = (
            {k: rtsp.publish(f"open/{k}", v) for k, v in videos.items()},
            service.api,
            [],
            Counter(),
        )
        for name in names:
            api.http.put(f"/cameras/{name}", json={"url": urls[name.partition("-")[0]]})
        wait_for(lambda: all(camera["prediction"] for camera in api.http.get("/cameras").json()["items"]), 60)
        time.sleep(10)

        async def listen(name):
            async with connect_async(f"{api.ws_url}/cameras/{name}/live") as socket:
                async for text in socket:
                    message = json.loads(text)
                    lags.extend([message["lag_ms"]] if message["type"] == "prediction" else [])
                    states.update([message["state"]] if message["type"] == "status" else [])

        def total(measure):
            return sum(map(measure, service.processes))

        async def run():
            listeners, memory = [asyncio.create_task(listen(name)) for name in names * (kind == "embedded")], []
            for _ in range(5):
                await asyncio.sleep(seconds / 5)
                memory.append(round(await asyncio.to_thread(total, lambda process: process.megabytes("pss"))))
            await cancel(listeners)
            return memory

        counters = service.redis and redis.Redis(port=service.redis.port)
        before, cpu_s = counters and counters.info(), total(lambda process: process.cpu_s())
        memory = asyncio.run(run())
        share = (total(lambda process: process.cpu_s()) - cpu_s) / seconds / len(names)
        print(
            f"{moving} moving and {still} still for {seconds} s:",
            f"{share * 1000:.0f} ms of CPU a second each; MB {memory}",
        )
        if counters:
            for name in ("total_commands_processed", "total_net_input_bytes", "total_net_output_bytes"):
                print(f"  Redis {name}: {(counters.info()[name] - before[name]) / seconds:.0f} a second")
            print(f"  Redis memory: {before['used_memory']} bytes")
        else:
            print(
                f"  {len(lags) / seconds / len(names):.2f} predictions a second each;",
                f"lag p95 {np.percentile(lags, 95):.0f} ms, most {max(lags)} ms; {dict(states)}",
            )


def moving(folder):
    soak(folder, 16, 0, SOAK_S)


def mostly_still(folder):
    soak(folder, 8, 32, SOAK_S)


def redis_load(folder):
    for cameras in (1, 11):
        (folder / str(cameras)).mkdir()
        soak(folder / str(cameras), cameras, 0, 20, "redis")


def churn(folder):
    with RtspServer(folder) as rtsp, deploy("embedded", folder, allow_hosts="127.0.0.1") as service:
        server, url = service.api, rtsp.publish("open/a", changing_video("h264"))

        def visit(number):
            with connect(f"{server.ws_url}/live") as socket:
                socket.send(json.dumps({"url": url}) if number % 2 else jpeg(picture(0)))
                messages(
                    socket, lambda message: message.get("state") == "connecting" or message["type"] == "prediction"
                )
                time.sleep(random.uniform(0, 0.3))

        for visits in (50, 500):
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(visit, range(visits)))
            time.sleep(3)
            threads, files = server.total(lambda p: p.num_threads()), server.total(lambda p: p.num_fds())
            print(
                f"after {visits} more: {len(server.family())} processes,",
                f"{threads} threads, {files} files, {server.megabytes():.0f} MB",
            )


def main():
    checks = chosen(__doc__, delay, outages, moving, mostly_still, redis_load, churn)
    for check in checks:
        with tempfile.TemporaryDirectory() as scratch:
            check(Path(scratch))


if __name__ == "__main__":
    main()

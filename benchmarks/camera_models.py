"""What a busy camera costs on `watch` and on `vtn`: ten of the calm recordings at once, as RTSP at 640x360 and 15 fps.

`ACTIOND_BENCH_BASELINE` may name the `app` folder of another version, whose `vtn` is then measured too.
"""

import os
import tempfile
import time
from pathlib import Path

from harness.cameras import RtspServer
from harness.data import WORK, calm_files
from harness.media import CAMERA, CODECS, ffmpeg, fit_into
from harness.processes import wait_for
from harness.service import Actiond

SETTLE_S, MEASURE_S = 8, 30


def videos():
    shape = ("-t", 45, "-vf", fit_into(640, 360, 15), *CODECS["h264"], *CAMERA)
    return [ffmpeg("-i", path, *shape, WORK / f"camera-{path.stem}.mp4") for path in calm_files()[::2]]


def measure(folder, urls, model, env):
    with Actiond(folder, allow_hosts="127.0.0.1", env=env).wait_ready() as server:

        def cameras():
            return server.http.get("/cameras").json()["items"]

        for number, url in enumerate(urls):
            server.http.put(f"/cameras/camera-{number}", json={"url": url, "model": model}).raise_for_status()
        wait_for(lambda: all(camera["prediction"] for camera in cameras()), 120)
        time.sleep(SETTLE_S)
        before_s, lags_ms = server.cpu_s(), []
        for _ in range(MEASURE_S // 2):
            time.sleep(2)
            lags_ms += [camera["lag_ms"] or 0 for camera in cameras()]
        cost_ms = 1000 * (server.cpu_s() - before_s) / MEASURE_S / len(urls)
        return f"{cost_ms:.0f} ms of CPU a second each, lag at most {max(lags_ms)} ms, {server.megabytes('pss'):.0f} MB"


def main():
    runs = {"watch": ("watch", {}), "vtn": ("vtn", {})}
    if baseline := os.environ.get("ACTIOND_BENCH_BASELINE"):
        runs["baseline vtn"] = "vtn", {"PYTHONPATH": baseline}
    with tempfile.TemporaryDirectory() as scratch, RtspServer(Path(scratch)) as rtsp:
        urls = [rtsp.publish(f"open/{video.stem}", video) for video in videos()]
        for name, (model, env) in runs.items():
            print(f"{name}: {measure(Path(scratch) / name, urls, model, env)}", flush=True)


if __name__ == "__main__":
    main()

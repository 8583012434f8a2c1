"""A camera's CPU besides its model: the relay, the decoder, framing, and the ring of packets.

python -m benchmarks.camera_cost [SECONDS]
"""

import asyncio
import sys
import tempfile
import time
from contextlib import aclosing
from pathlib import Path

import psutil
import uvloop

from actiond.live.clips import PacketRing
from actiond.live.sources import CameraSource
from actiond.network.guard import Guard
from actiond.network.links import Link
from actiond.video.frames import View
from actiond.video.samples import Plan
from harness.cameras import RtspServer
from harness.data import ROOM, WORK
from harness.media import CAMERA, CODECS, ffmpeg, fit_into

PLANS = {"2 a second": Plan((View(224),), 2, 8, True), "6 a second": Plan((View(224, actors=True),), 6, 8, True)}
WARM_UP_S = 3


def room(name, start_s, seconds):
    shape = ("-vf", fit_into(640, 360, 15), *CODECS["h264"], *CAMERA)
    return ffmpeg("-ss", start_s, "-t", seconds, "-i", ROOM, *shape, WORK / f"room-{name}.mp4")


def decoders_cpu_s():
    """Decoders are the fork server's children. Schedstat counts in nanoseconds, where `cpu_times` counts in ticks."""
    decoders = [each for child in psutil.Process().children() for each in child.children()]
    return sum(int(Path(f"/proc/{each.pid}/schedstat").read_text().split()[0]) for each in decoders) / 1e9


async def cost(url, plan, seconds):
    """Milliseconds of CPU a second, in this process and in the decoder."""
    source, before = CameraSource(Guard("127.0.0.1"), Link(url=url), PacketRing()), None
    async with aclosing(source.connect(plan)) as feed:
        async for sample in feed:
            time_s = getattr(sample, "time_s", 0)
            if before is None and time_s >= WARM_UP_S:
                decoders_s = decoders_cpu_s()
                before = time.process_time(), decoders_s
            if time_s >= WARM_UP_S + seconds:
                after = time.process_time(), decoders_cpu_s()
                break
    return [1000 * (end - start) / seconds for start, end in zip(before, after, strict=True)]


async def main(seconds):
    with tempfile.TemporaryDirectory() as folder, RtspServer(Path(folder)) as server:
        for scene, video in {"still": room("still", 0, 2), "busy": room("busy", 6, 8)}.items():
            url = await asyncio.to_thread(server.publish, "open/room", video)
            for name, plan in PLANS.items():
                worker_ms, decoder_ms = await cost(url, plan, seconds)
                print(f"{scene}, {name}: worker {worker_ms:.1f} + decoder {decoder_ms:.1f} ms of CPU a second")


if __name__ == "__main__":
    uvloop.run(main(float(sys.argv[1]) if sys.argv[1:] else 16))

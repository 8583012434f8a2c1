"""How much longer a short request takes, and how far a camera falls behind, beside work that could crowd them out."""

import asyncio
import json
import socket
import statistics
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
from websockets.sync.client import connect

from actiond.core.settings import Settings
from actiond.models.cards import shipped_cards
from actiond.models.digests import description_digest
from actiond.models.vtn.model import Vtn
from actiond.schema.examples import Example
from actiond.services import Services
from harness.cameras import RtspServer
from harness.drawing import draw
from harness.service import Actiond

HEAD = "POST {target} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {size}\r\n\r\n"
EXAMPLES, WINDOWS = 1000, 6


def report(name, server, clip, camera):
    times_s, lags_ms = [], []
    for _ in range(8):
        began = time.perf_counter()
        server.classify(clip)
        times_s.append(time.perf_counter() - began)
        time.sleep(0.3)
    with suppress(TimeoutError):
        while True:
            lags_ms.append(json.loads(camera.recv(0)).get("lag_ms", 0))
    request = f"median {statistics.median(times_s):.2f} s, worst {max(times_s):.2f} s"
    print(f"{name}: {request}; the camera is at most {max(lags_ms)} ms behind", flush=True)


@contextmanager
def sending(server, requests):
    """Each is a target, a body and the size that it claims. They are left unanswered until the block ends."""
    with ExitStack() as stack:
        for target, body, size in requests:
            line = stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            line.sendall(HEAD.format(target=target, size=size).encode() + body)
        time.sleep(1)
        yield


async def make_up_examples(data_dir):
    """Random descriptions cost a fit as much as real ones."""
    services, random = Services(Settings(data_dir=data_dir)), np.random.default_rng(0)
    encoder, width = description_digest(shipped_cards()["vtn"]), sum(part.size for part in Vtn.parts)
    for number in range(EXAMPLES):
        example = Example(id=f"{number:020}", label=f"action {number % 20}", source="", base="vtn", window_s=2)
        await services.examples.add("many", example, b"")
        await services.examples.describe("many", example.id, encoder, random.random((WINDOWS, width), np.float32))
    await services.close()


def main():
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        folder = Path(scratch)
        short, long = draw(folder / "short.mp4"), draw(folder / "long.mp4", seconds=1200, fps=2).read_bytes()
        asyncio.run(make_up_examples(folder / "data"))
        server = stack.enter_context(Actiond(folder, workers=2, drain_s=0, allow_hosts="127.0.0.1")).wait_ready()
        server.classify(short, labels="a ball")
        rtsp = stack.enter_context(RtspServer(folder))
        camera = stack.enter_context(connect(f"{server.ws_url}/live", max_queue=None))
        camera.send(json.dumps({"url": rtsp.publish("open/camera", draw(folder / "camera.mp4", seconds=20))}))
        time.sleep(4)
        clip = short.read_bytes()
        labels = "&".join(f"labels=new+action+{number}" for number in range(1000))
        crowds = {
            "alone": [],
            "beside 520 stalled uploads": [("/classify", b"half", 999)] * 520,
            f"beside a fit of {EXAMPLES} examples": [("/models/many/fit", b"", 0)],
            "beside five long requests": [(f"/classify?timeline=true&top_k={k}", long, len(long)) for k in range(1, 6)],
            "beside 1,000 new labels": [(f"/classify?{labels}", clip, len(clip))],
        }
        for name, requests in crowds.items():
            with sending(server, requests):
                report(name, server, short, camera)


if __name__ == "__main__":
    main()

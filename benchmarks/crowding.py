"""How much longer a short request takes beside five long ones, and beside 520 stalled uploads."""

import socket
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from harness.drawing import draw
from harness.service import Actiond

HEAD = "POST /classify?{query} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {size}\r\n\r\n"


def report(name, server, clip):
    times = []
    for _ in range(8):
        began = time.perf_counter()
        server.classify(clip)
        times.append(time.perf_counter() - began)
    print(f"{name}: median {statistics.median(times):.2f} s, worst {max(times):.2f} s", flush=True)


def send(stack, server, query, body, size):
    line = stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
    line.sendall(HEAD.format(query=query, size=size).encode() + body)


def main():
    with tempfile.TemporaryDirectory() as scratch, Actiond(folder := Path(scratch), workers=2, drain_s=0) as server:
        short, long = draw(folder / "short.mp4"), draw(folder / "long.mp4", seconds=1200, fps=2).read_bytes()
        server.wait_ready().classify(short)
        report("alone", server, short)
        with ExitStack() as stack:
            for _ in range(520):
                send(stack, server, "", b"half", 999)
            time.sleep(1)
            report("beside 520 stalled uploads", server, short)
        with ExitStack() as stack:
            for top_k in range(1, 6):
                send(stack, server, f"timeline=true&top_k={top_k}", long, len(long))
            time.sleep(1)
            report("beside five long requests", server, short)


if __name__ == "__main__":
    main()

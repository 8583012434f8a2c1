import select
import socket
from contextlib import ExitStack

from harness.processes import wait_for
from harness.service import Actiond


def test_long_requests_leave_room_for_a_short_one(vtn, videos, tmp_path):
    """One core has three slots, and three more for long requests. The seventh waits for one of those."""
    body = videos.long.read_bytes()
    head = "POST /classify?timeline=true&top_k={} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n"
    with Actiond(tmp_path, workers=1, drain_s=0) as server, ExitStack() as stack:
        server.wait_ready()
        lines = [stack.enter_context(socket.create_connection(("127.0.0.1", server.port))) for _ in range(7)]
        for number, line in enumerate(lines, 1):
            line.sendall(head.format(number, len(body)).encode() + body)
        wait_for(lambda: 'wait_seconds_count{queue="requests"} 7.0' in server.http.get("/metrics").text, 60)
        assert server.classify(videos.short)["predictions"]
        answered, _, _ = select.select(lines, [], [], 0)
        assert not answered

import socket
import time
from contextlib import suppress

import pytest
from websockets.sync.client import connect

from harness.drawing import jpeg, picture
from harness.mocks import messages
from harness.processes import wait_for
from harness.service import Actiond

PATIENCE_S = 2
HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"


@pytest.fixture(scope="module")
def impatient(vtn, tmp_path_factory):
    with Actiond(tmp_path_factory.mktemp("impatient"), client_patience_s=PATIENCE_S) as server:
        yield server.wait_ready()


def opened(server, sent):
    line = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    line.sendall(sent)
    return line


def heard_until_dropped(line):
    heard = b""
    with line, suppress(ConnectionResetError):
        while data := line.recv(65536):
            heard += data
    return heard


def test_silent_and_stalled_clients_are_dropped(impatient):
    upload = b"POST /classify HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999\r\n\r\nhalf"
    silent, cut, stalled, reused = (opened(impatient, sent) for sent in (b"", HEALTH[:20], upload, HEALTH))
    assert reused.recv(4096).startswith(b"HTTP/1.1 200")
    reused.sendall(HEALTH[:20])
    assert heard_until_dropped(silent) == heard_until_dropped(cut) == b""
    assert heard_until_dropped(stalled).startswith(b"HTTP/1.1 408")
    assert b"HTTP" not in heard_until_dropped(reused)
    wait_for(lambda: not list((impatient.data_dir / "uploads").iterdir()))


def test_headers_that_trickle_for_ever_are_dropped(impatient):
    with opened(impatient, b"GET /healthz HTTP/1.1\r\nX: ") as line, pytest.raises(ConnectionError):
        for _ in range(600):
            line.sendall(b"x")
            time.sleep(0.1)


def test_a_slow_upload_and_a_quiet_websocket_are_kept(impatient, videos):
    def slowly(data, pieces=30):
        for piece in range(pieces):
            time.sleep(1.5 * PATIENCE_S / pieces)
            yield data[piece * len(data) // pieces : (piece + 1) * len(data) // pieces]

    with connect(f"{impatient.ws_url}/live") as quiet:
        assert impatient.http.post("/classify", content=slowly(videos.short.read_bytes())).json()["predictions"]
        quiet.send(jpeg(picture(0)))
        assert messages(quiet, lambda message: message["type"] == "prediction")

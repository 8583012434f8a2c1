import asyncio
import json
import re
import signal
import time
from itertools import pairwise

import pytest
from websockets.sync.client import connect

from actiond.core.concurrency import cancel
from actiond.live import pipes
from actiond.storage.broker.memory import MemoryBroker
from harness.deployments import deploy
from harness.drawing import draw, jpeg, picture
from harness.media import CODECS, ffmpeg, join
from harness.mocks import messages
from harness.processes import wait_for
from harness.quirks import Doorman, HttpCamera
from tests.conftest import need_program

NULL_PACKET = b"\x47\x1f\xff\x10" + bytes(184)
"""MPEG-TS padding."""


def predicted(message):
    return message["type"] == "prediction"


def test_pictures_get_predictions_before_the_window_is_full(service):
    with connect(f"{service.api.ws_url}/live?labels=a+ball&labels=swimming&top_k=1") as socket:
        socket.send(jpeg(picture(0)))
        heard = messages(socket, predicted)
        assert [message.get("state") for message in heard[:2]] == ["connecting", "online"]
        assert heard[-1]["predictions"][0]["label"] == "a ball" and heard[-1]["lag_ms"] >= 0
        time.sleep(0.6)
        socket.send(b"\xff\xd8\xff broken")
        assert "skipped" in messages(socket, lambda message: message["type"] == "error")[-1]["detail"]
        time.sleep(0.6)
        socket.send(jpeg(picture(1)))
        assert messages(socket, predicted)[-1]["end_s"] > 1


@pytest.mark.parametrize(
    "encoding",
    [
        ("-c:v", "libvpx", "-deadline", "realtime", "-b:v", "600k", "-live", 1, "-f", "webm"),
        (*CODECS["h264"], "-g", 15, "-movflags", "frag_keyframe+empty_moov", "-f", "mp4"),
        (*CODECS["h264"], "-f", "mpegts"),
    ],
    ids=["webm", "mp4", "ts"],
)
def test_container_chunks_raise_an_event(server, known, tmp_path, encoding):
    need_program("ffmpeg")
    data = ffmpeg("-i", known["juggling fire"], "-t", 5, "-an", *encoding, tmp_path / "stream").read_bytes()
    with connect(f"{server.ws_url}/live") as socket:
        for start in range(0, len(data), step := len(data) // 20):
            socket.send(data[start : start + step])
            time.sleep(0.08)
        event = messages(socket, lambda message: message["type"] == "event")[-1]
    assert (event["phase"], event["label"]) == ("start", "juggling fire")


def until_closed(socket):
    """End the input, and give all that is said before the socket closes normally."""
    socket.send(json.dumps({"type": "end"}))
    heard = [json.loads(text) for text in socket]
    assert socket.close_code == 1000
    return heard


def test_a_recording_sent_at_once_gets_every_prediction(service, tmp_path):
    recording = draw(tmp_path / "recording.ts", seconds=57, fps=4).read_bytes()
    with connect(f"{service.api.ws_url}/live") as socket:
        socket.send(recording)
        ends_s = [message["end_s"] for message in filter(predicted, until_closed(socket))]
    assert ends_s == pytest.approx([number / 2 for number in range(114)], abs=0.01)


def test_keypoints_with_their_own_times_are_all_scored(server):
    person = [[100 + joint, 50 + 10 * joint] for joint in range(17)]
    with connect(f"{server.ws_url}/live?model=skeleton-gcn") as socket:
        for number in range(600):
            socket.send(json.dumps({"width": 640, "height": 360, "people": [person], "time_s": 100 + number / 30}))
        ends_s = [message["end_s"] for message in filter(predicted, until_closed(socket))]
    assert ends_s[0] == 0 and ends_s[-1] > 19.8 and max(b - a for a, b in pairwise(ends_s)) < 0.7


def test_the_end_closes_open_events_and_then_the_socket(server, known, tmp_path):
    need_program("ffmpeg")
    with connect(f"{server.ws_url}/live") as socket:
        socket.send(
            ffmpeg("-i", known["juggling fire"], "-t", 5, "-an", *CODECS["h264"], tmp_path / "a.ts").read_bytes()
        )
        heard = until_closed(socket)
    assert [message["phase"] for message in heard if message["type"] == "event"] == ["start", "end"]
    assert heard[-1]["type"] == "event"


@pytest.mark.parametrize(("sent", "predictions"), [([], 0), ([jpeg(picture(0))], 1)], ids=["nothing", "a picture"])
def test_the_end_of_a_short_input(server, sent, predictions):
    with connect(f"{server.ws_url}/live") as socket:
        for message in sent:
            socket.send(message)
        assert len(list(filter(predicted, until_closed(socket)))) == predictions


@pytest.mark.anyio
async def test_a_sender_waits_once_the_read_ahead_is_full_and_loses_nothing(monkeypatch):
    monkeypatch.setattr(pipes, "READ_AHEAD_BYTES", 10_000)
    broker, sent = MemoryBroker(), []
    pipe = pipes.PipeWriter(broker, "a")

    async def send():
        for number in range(60):
            await pipe.write(bytes([number]) * 1000)
            sent.append(number)
        await pipe.end()

    tasks = [asyncio.create_task(work) for work in (send(), pipe.run())]
    await asyncio.sleep(0.1)
    assert len(sent) <= pipes.BACKLOG + 10
    assert [data[0] async for _, data in pipes.read_pipe(broker, "a")] == list(range(60))
    await cancel(tasks)


def test_a_stalled_worker_keeps_neither_sides_pings_waiting(vtn, tmp_path):
    need_program("redis-server")
    recording = draw(tmp_path / "a.ts", seconds=2).read_bytes() + NULL_PACKET * 100_000
    with deploy("redis", tmp_path) as service, connect(f"{service.api.ws_url}/live") as socket:
        for worker in service.workers:
            worker.signal(signal.SIGSTOP)
        for start in range(0, len(recording), 1 << 20):
            socket.send(recording[start : start + (1 << 20)])
        assert socket.ping().wait(5)
        for worker in service.workers:
            worker.signal(signal.SIGCONT)
        assert len(list(filter(predicted, until_closed(socket)))) == 5


@pytest.mark.parametrize("path", ["mjpeg", "flv"])
def test_an_http_camera_works_wherever_a_url_does(server, path):
    with HttpCamera(Doorman("MD5")) as camera:
        link = {"url": f"{camera.url}/{path}", "username": "viewer", "password": "secret"}
        with connect(f"{server.ws_url}/live") as socket:
            socket.send(json.dumps(link))
            messages(socket, predicted)
            until_closed(socket)
        result = server.http.post("/classify", json=link | {"duration_s": 1}).json()
        assert result["video"]["width"] == 160 and result["predictions"]
        assert server.http.put(f"/cameras/{path}", json=link).status_code == 201
        wait_for(lambda: server.http.get(f"/cameras/{path}").json()["prediction"])
        server.http.delete(f"/cameras/{path}")


@pytest.mark.parametrize("codec", CODECS)
def test_a_camera_url_with_an_awkward_password(server, rtsp, known, tmp_path, codec):
    encoding = (*CODECS[codec], "-g", 15)
    url = rtsp.publish(
        f"secure/{codec}", join([known["bungee jumping"]], tmp_path / "a.mp4", seconds=6, encoding=encoding)
    )
    with connect(f"{server.ws_url}/live") as socket:
        socket.send(json.dumps({"url": url, "username": "viewer", "password": rtsp.PASSWORD}))
        heard = messages(socket, lambda message: message["type"] == "event")
    ends_s = [message["end_s"] for message in filter(predicted, heard)]
    assert heard[-1]["label"] == "bungee jumping"
    assert (ends_s[-1] - ends_s[0]) / (len(ends_s) - 1) == pytest.approx(0.5, abs=0.1)
    body = {"url": url.replace("//", f"//viewer:{rtsp.PASSWORD}@"), "duration_s": 1}
    results = [server.http.post("/classify", json=body).json() for _ in range(2)]
    answers = [(each["action"], each["cached"], each["source"]) for each in results]
    assert answers == [("bungee jumping", False, url)] * 2
    assert not re.search("rd(#|%23)5", server.log.read_text() + server.http.get("/metrics").text)


@pytest.mark.parametrize(
    ("query", "message", "cause"),
    [("model=nope", "{}", "no model"), ("", "hello", "JSON"), ("", '{"url": "file:///x"}', "rtsp://")],
)
def test_a_bad_start_is_explained(server, query, message, cause):
    with connect(f"{server.ws_url}/live?{query}") as socket:
        if not query:
            socket.send(message)
        assert cause in messages(socket, lambda message: message["type"] == "error")[-1]["detail"]


def test_closed_sockets_leave_nothing_behind(service):
    def held():
        return sum(process.total(lambda each: each.num_threads() + each.num_fds()) for process in service.processes)

    def visit():
        with connect(f"{service.api.ws_url}/live") as socket:
            socket.send(jpeg(picture(0)))
            messages(socket, predicted)

    before = held()
    for _ in range(25):
        visit()
    wait_for(lambda: held() < before + 25)  # pools of threads and of Redis connections grow, up to a bound

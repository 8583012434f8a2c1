import json
import re
import time

import pytest
from websockets.sync.client import connect

from harness.drawing import jpeg, picture
from harness.media import CODECS, ffmpeg, join
from harness.mocks import messages
from harness.processes import wait_for
from tests.conftest import need_program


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


def test_a_stream_sent_too_fast_drops_frames_and_says_behind(service, videos, tmp_path):
    need_program("ffmpeg")
    with connect(f"{service.api.ws_url}/live") as socket:
        socket.send(ffmpeg("-i", videos.long, "-c", "copy", tmp_path / "long.ts").read_bytes())
        messages(socket, lambda message: message.get("state") == "behind")
        assert len(messages(socket, lambda message: message.get("end_s", 0) > 590, timeout_s=200)) < 600


@pytest.mark.parametrize("codec", CODECS)
def test_a_camera_url_with_an_awkward_password(server, rtsp, known, tmp_path, codec):
    encoding = (*CODECS[codec], "-g", 15)
    url = rtsp.publish(
        f"secure/{codec}", join([known["juggling fire"]], tmp_path / "a.mp4", seconds=6, encoding=encoding)
    )
    with connect(f"{server.ws_url}/live") as socket:
        socket.send(json.dumps({"url": url, "username": "viewer", "password": rtsp.PASSWORD}))
        heard = messages(socket, lambda message: message["type"] == "event")
    ends_s = [message["end_s"] for message in filter(predicted, heard)]
    assert heard[-1]["label"] == "juggling fire"
    assert (ends_s[-1] - ends_s[0]) / (len(ends_s) - 1) == pytest.approx(0.5, abs=0.1)
    body = {"url": url.replace("//", f"//viewer:{rtsp.PASSWORD}@"), "duration_s": 1}
    results = [server.http.post("/classify", json=body).json() for _ in range(2)]
    assert [(each["action"], each["cached"], each["source"]) for each in results] == [("juggling fire", False, url)] * 2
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

import json

import pytest
from websockets.sync.client import connect

from harness.data import ROOM
from harness.media import CAMERA, CODECS, ffmpeg, join
from tests.conftest import need_program


def spans(result, label):
    return [(segment["start_s"], segment["end_s"]) for segment in result["segments"] if segment["label"] == label]


@pytest.fixture(scope="module")
def three_falls(data, tmp_path_factory):
    need_program("ffmpeg")
    falls = [data / f"falls/fall/Subject3_{number}.mp4" for number in (20, 16, 20)]
    return join(falls, tmp_path_factory.mktemp("falls") / "three.ts", seconds=5.5, encoding=(*CODECS["h264"], *CAMERA))


def test_three_falls_are_three_segments_and_a_camera_raises_the_same(server, three_falls):
    result = server.classify(three_falls, model="watch", timeline=True)
    starts_s = [start_s for start_s, _ in spans(result, "fall")]
    assert starts_s == pytest.approx([2.3, 7.6, 13.3], abs=1)
    assert result["action"] == "fall" and spans(result, "person") and not spans(result, "fight")
    assert all(segment["box"][3] > 0.8 for segment in result["segments"] if segment["label"] == "fall")
    with connect(f"{server.ws_url}/live?model=watch&labels=fall") as socket:
        socket.send(three_falls.read_bytes())
        socket.send('{"type": "end"}')
        events = [message for message in map(json.loads, socket) if message["type"] == "event"]
    assert [event["phase"] for event in events] == ["start", "end"] * 3
    assert [event["at_s"] for event in events[::2]] == pytest.approx(starts_s, abs=0.5)


def test_a_whole_file_answers_as_its_timeline_does(server, data):
    for name, action in {"fall/Subject2_13": "fall", "daily/Subject3_07": "person"}.items():
        whole, timed = (server.classify(data / f"falls/{name}.mp4", model="watch", timeline=on) for on in (False, True))
        assert (whole["action"], whole["predictions"]) == (action, timed["predictions"]) and "segments" not in whole


def test_someone_who_stands_still_is_one_visit(server, data):
    result = server.classify(ROOM, model="watch", labels="Person", timeline=True, duration_s=30)
    assert [prediction["label"] for prediction in result["predictions"]] == ["Person"]
    assert [time_s for span in spans(result, "Person") for time_s in span] == pytest.approx([6, 20, 23, 30], abs=1.2)


def test_a_fight_is_found_and_traffic_is_nobody(server, data):
    assert server.classify(data / "cctv/fight/fi001.mp4", model="watch")["action"] == "fight"
    assert server.classify(data / "calm/nobody/road_overhead.flv", model="watch", duration_s=12)["action"] is None


def test_free_text_is_judged_beside_its_own_labels(server, data):
    labels = ["person", "a person standing at a table", "a car crash"]
    result = server.classify(ROOM, model="watch", labels=labels, timeline=True, duration_s=20)
    assert {segment["label"] for segment in result["segments"]} == set(labels[:2])
    assert all(start_s > 4 for start_s, _ in spans(result, labels[1]))


def test_a_ball_is_no_person(server, videos):
    result = server.classify(videos.short, model="watch", timeline=True)
    assert (result["action"], result["segments"]) == (None, [])
    assert {prediction["label"] for prediction in result["predictions"]} == {"person", "fall", "fight"}


def test_it_is_null_on_one_picture_and_refuses_keypoints(server, videos, tmp_path):
    need_program("ffmpeg")
    photo = ffmpeg("-i", videos.short, "-frames:v", 1, tmp_path / "photo.jpg")
    assert server.classify(photo, model="watch")["action"] is None
    frames = [{"people": [], "width": 64, "height": 64}]
    assert "needs pictures" in server.http.post("/classify", json={"frames": frames, "model": "watch"}).text

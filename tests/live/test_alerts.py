"""Alerts from a drawn ball on an MJPEG camera, which need no system program."""

import base64
import io
import json
from contextlib import contextmanager
from functools import partial

import av
import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from actiond.video.snapshots import from_jpeg
from harness.drawing import draw, jpeg, picture
from harness.mocks import Site, messages
from harness.processes import wait_for
from harness.quirks import Doorman, HttpCamera
from harness.service import Actiond

BALL = {"labels": ["a ball"], "sensitivity": 1}
PUBLIC = "https://home.example/actiond"
PATIENCE_S = 90


@pytest.fixture(scope="module")
def phone():
    with Site() as phone:
        phone.pages = {"/t0ken": b"", "/hook": b""}
        yield phone


@pytest.fixture(scope="module")
def api(vtn, phone, tmp_path_factory):
    settings = {"notify_urls": f"{phone.url.replace('http', 'json')}/t0ken", "public_url": f"{PUBLIC}/"}
    with Actiond(tmp_path_factory.mktemp("alerts"), allow_hosts="127.0.0.1", **settings) as server:
        yield server.wait_ready()


@contextmanager
def watched(api, name, doorman=None, scene=picture, **settings):
    with HttpCamera(doorman, scene=scene) as camera:
        api.http.put(f"/cameras/{name}", json={"url": f"{camera.url}/mjpeg", **settings}).raise_for_status()
        try:
            yield camera
        finally:
            api.http.delete(f"/cameras/{name}")


def events(api, camera, phase):
    return api.http.get("/events", params={"camera": camera, "phase": phase}).json()["items"]


def newest(api, camera, phase):
    return wait_for(partial(events, api, camera, phase), PATIENCE_S, f"an event of phase {phase}")[0]


def patch(api, name, **changes):
    return api.http.patch(f"/cameras/{name}", json=changes).raise_for_status().json()


def watch_for(api, name, seconds, until=lambda _: True):
    """Let the camera score so many seconds more, from the first prediction that satisfies `until`."""
    with connect(f"{api.ws_url}/cameras/{name}/live") as socket:
        first = messages(socket, lambda each: "end_s" in each and until(each), PATIENCE_S)[-1]
        messages(socket, lambda each: each.get("end_s", 0) > first["end_s"] + seconds, PATIENCE_S)


def notices(phone, camera):
    sent = [json.loads(body) for _, body in phone.received("/t0ken")]
    return [notice for notice in sent if notice["title"].startswith(camera)]


def seconds_of(mp4):
    with av.open(io.BytesIO(mp4)) as container:
        return [frame.time for frame in container.decode(video=0)][-1]


def test_an_event_has_a_clip_and_a_box_and_reaches_every_receiver(api, phone):
    with (
        connect(f"{api.ws_url}/events/live") as socket,
        watched(api, "yard", webhook_url=f"{phone.url}/hook", min_duration_s={"A Ball": 3}, **BALL),
    ):
        start = messages(socket, lambda event: event["phase"] == "start", PATIENCE_S)[-1]
        first = api.http.get(start["clip_url"])
        assert first.headers["content-type"] == "video/mp4" and seconds_of(first.content) > 2
        plain, marked = (api.http.get(start["snapshot_url"], params={"box": box}).content for box in (False, True))
        rows, columns = np.nonzero(np.abs(from_jpeg(marked).astype(int) - from_jpeg(plain)).max(axis=2) > 70)
        drawn = [columns.min() / 160, rows.min() / 120, columns.max() / 160, rows.max() / 120]
        assert drawn == pytest.approx(start["box"], abs=0.05)

        notice = wait_for(lambda: [each for each in notices(phone, "yard") if each["attachments"]])[0]
        assert notice["title"] == "yard: a ball" and PUBLIC + start["clip_url"] in notice["message"]
        assert base64.b64decode(notice["attachments"][0]["base64"]) == marked
        hooked = wait_for(lambda: [body for _, body in phone.received("/hook") if b"camera.start" in body])[0]
        assert json.loads(hooked)["data"]["snapshot_url"] == PUBLIC + start["snapshot_url"]

        patch(api, "yard", armed=False)
        end = newest(api, "yard", "end")
        assert api.http.get(f"/events/{start['id']}").json()["ended_at"] == end["time"]
        wait_for(lambda: seconds_of(api.http.get(end["clip_url"]).content) > seconds_of(first.content), PATIENCE_S)
        part = api.http.get(start["clip_url"], headers={"range": "bytes=4-7"})
        assert (part.status_code, part.content) == (206, b"ftyp")
        assert len(events(api, "yard", "start")) == 1 and api.http.get("/cameras/yard").json()["prediction"]


def test_saving_settings_keeps_the_connection_the_open_event_and_the_cooldown(api, phone):
    with watched(api, "door", cooldown_s=600, notify=False, **BALL) as camera:
        start = newest(api, "door", "start")
        patch(api, "door", labels=["swimming", "a ball"], alert_on=["a ball"], min_duration_s=0.5)
        watch_for(api, "door", 3, until=lambda prediction: len(prediction["predictions"]) == 2)
        assert not events(api, "door", "end")
        patch(api, "door", armed=False)
        assert newest(api, "door", "end")["closes"] == start["id"]
        patch(api, "door", armed=True, sensitivity=0.995, top_k=1)
        watch_for(api, "door", 2, until=lambda prediction: len(prediction["predictions"]) == 1)
        assert len(events(api, "door", "start")) == 1
        patch(api, "door", cooldown_s={"swimming": 600})
        wait_for(lambda: len(events(api, "door", "start")) == 2, PATIENCE_S)
        assert camera.connections == 1 and not notices(phone, "door")


def test_wrong_lasts_across_a_restart_and_can_be_undone(api):
    def bouncing(time_s):
        return picture(1 + 0.1 * np.sin(5 * time_s))

    with watched(api, "flag", scene=bouncing, **BALL):
        start = newest(api, "flag", "start")
        assert api.http.post(f"/events/{start['id']}/wrong").json()["wrong"]
        assert api.http.get(f"/events/{start['id']}").json()["wrong"]
        wait_for(lambda: api.sql("SELECT 1 FROM wrong_marks WHERE vector IS NOT NULL"), PATIENCE_S)
        api.stop()
        api.sql("DELETE FROM events WHERE camera = 'flag'")  # as when they expire
        api.sql("UPDATE wrong_marks SET encoder = 'an older one', vector = x'00000000'")
        api.start()
        watch_for(api, "flag", 4, until=lambda prediction: prediction["action"])
        assert not events(api, "flag", "start")
        assert [mark["event"] for mark in api.http.get("/cameras/flag/wrong").json()["items"]] == [start["id"]]
        assert api.http.delete(f"/events/{start['id']}/wrong").status_code == 204
        again = newest(api, "flag", "start")
        api.http.post(f"/events/{again['id']}/wrong").raise_for_status()
    assert not api.sql("SELECT 1 FROM wrong_marks")


def test_a_camera_and_a_socket_follow_a_refit_and_are_told_of_a_deletion(api, phone, tmp_path):
    def teach(label):
        for number, colour in enumerate([(230, 60, 40), (40, 200, 60), (240, 220, 30)]):
            video = draw(tmp_path / f"{number}.mp4", colour=colour)
            api.upload("/models/ball/examples", video, label=label, group=number).raise_for_status()
        api.http.post("/models/ball/fit").raise_for_status()

    def answer():
        socket.send(jpeg(picture(0)))
        try:
            return json.loads(socket.recv(1))
        except TimeoutError:
            return {}

    teach("rolling")
    with (
        watched(api, "hall", model="ball", alert_on=["rolling"], sensitivity=1) as camera,
        connect(f"{api.ws_url}/live?model=ball") as socket,
    ):
        start = newest(api, "hall", "start")
        wait_for(lambda: answer().get("predictions"), PATIENCE_S)
        teach("crossing")  # the same videos, so the first label is gone
        wait_for(lambda: "crossing" in str(answer()), PATIENCE_S)
        impaired = newest(api, "hall", "impaired")
        assert "'rolling'" in impaired["detail"] and newest(api, "hall", "end")["closes"] == start["id"]
        wait_for(lambda: newest(api, "hall", "start")["label"] == "crossing", PATIENCE_S)
        wait_for(lambda: [each for each in notices(phone, "hall") if "'rolling'" in each["message"]])
        patch(api, "hall", alert_on=["crossing"])
        assert newest(api, "hall", "restored")["closes"] == impaired["id"] and camera.connections == 1

        api.http.delete("/models/ball").raise_for_status()
        assert "no model 'ball'" in messages(socket, lambda message: message["type"] == "error")[-1]["detail"]
        with pytest.raises(ConnectionClosed):
            socket.recv(30)
        assert "no model 'ball'" in newest(api, "hall", "offline")["detail"]
        assert patch(api, "hall", armed=False)["armed"] is False


def test_no_stale_snapshot_is_served_and_no_password_follows_a_camera_to_another_host(api, phone):
    def has_snapshot():
        return api.http.get("/cameras/gate/snapshot").is_success

    stranger = Doorman("Basic", password="other")
    login = {"username": "viewer", "password": "secret"}
    with watched(api, "gate", Doorman("Basic"), armed=False, **login) as camera, HttpCamera(stranger) as other:
        wait_for(has_snapshot, PATIENCE_S)
        assert patch(api, "gate", url=f"{camera.url}/sloppy")["has_login"] and not has_snapshot()
        wait_for(has_snapshot, PATIENCE_S)
        camera.scene = None
        outage = newest(api, "gate", "offline")
        wait_for(lambda: not has_snapshot(), 5)
        assert not patch(api, "gate", url=f"{other.url}/mjpeg")["has_login"]
        wait_for(lambda: "login is needed" in (api.http.get("/cameras/gate").json()["detail"] or ""), PATIENCE_S)
        assert stranger.failures == 0
        assert api.http.post(f"/events/{outage['id']}/wrong").status_code == 422
    assert newest(api, "gate", "online")["closes"] == outage["id"]
    assert "gate is offline" in [notice["title"] for notice in notices(phone, "gate")]
    assert "t0ken" not in api.log.read_text()

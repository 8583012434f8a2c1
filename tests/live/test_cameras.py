import json
import re
import signal
import sqlite3
import time
from contextlib import ExitStack, closing
from datetime import datetime
from functools import partial

import pytest
from websockets.sync.client import connect

from actiond.storage.broker.leases import LEASE_S
from harness.cameras import RtspServer, mosquitto, retained
from harness.deployments import deploy
from harness.drawing import picture
from harness.media import CAMERA, CODECS, ffmpeg, join
from harness.mocks import messages
from harness.processes import wait_for
from harness.quirks import HttpCamera
from harness.servers import redis_server
from harness.service import Actiond
from tests.conftest import need_program


@pytest.fixture(scope="module")
def fire(known, rtsp, tmp_path_factory):
    return join([known["juggling fire"]], tmp_path_factory.mktemp("fire") / "fire.mp4", seconds=8, size=(340, 256))


def events(api, **query):
    """Without those of a machine that is too busy to keep up."""
    listed = api.http.get("/events", params=query).json()["items"]
    return [event for event in listed if event["phase"] not in ("behind", "caught_up")]


def state(api, name):
    return api.http.get(f"/cameras/{name}").json()


def test_a_camera_raises_stores_and_delivers_events(service, rtsp, fire, site):
    api, other, hook = service.api, service.other_api, f"/camera-{service.api.port}"
    url, site.pages[hook] = rtsp.publish("secure/yard", fire), b""
    camera = {"url": url.replace("//", f"//viewer:{rtsp.PASSWORD}@"), "webhook_url": f"{site.url}{hook}?token=rd%235"}
    created = api.http.put("/cameras/yard", json=camera | {"alert_on": ["Juggling Fire"]})
    assert (created.status_code, created.json()["url"]) == (201, url)
    with connect(f"{api.ws_url}/cameras/yard/live") as first, connect(f"{other.ws_url}/cameras/yard/live") as second:
        for socket in (first, second):
            messages(socket, lambda message: message.get("action") == "juggling fire")
        readers = [c for c in rtsp.family()[0].net_connections() if c.raddr and c.status == "ESTABLISHED"]
        ours = {c.laddr for worker in service.workers for each in worker.family() for c in each.net_connections()}
        assert sum(connection.raddr in ours for connection in readers) == 1
    (start,) = wait_for(lambda: events(other, camera="yard", label="juggling fire"))
    assert state(other, "yard")["active"] == ["juggling fire"] and state(other, "yard")["prediction"]
    assert other.http.get(start["snapshot_url"]).content[:2] == b"\xff\xd8"
    assert json.loads(wait_for(lambda: site.received(hook))[0][1])["data"]["id"] == start["id"]
    assert not events(api, camera="yard", until=start["time"][:4] + "-01-01T00:00:00") + events(api, label="tai chi")
    example = api.http.post("/models/from-event/examples", json={"event": start["id"], "label": "none"})
    assert example.status_code == 201 and api.http.delete("/models/from-event").status_code == 204
    assert not re.search("rd(#|%23)5", service.logs() + api.http.get("/cameras").text + api.http.get("/events").text)
    assert other.http.delete("/cameras/yard").status_code == 204
    wait_for(lambda: [event for event in events(api, camera="yard") if event.get("closes") == start["id"]])


def test_each_kind_of_failure_is_named(server, rtsp, fire):
    url, login = rtsp.publish("secure/door", fire), {"username": "viewer", "password": rtsp.PASSWORD}
    cameras = {
        "password": {"url": url, "username": "viewer", "password": "hunter2"},
        "path": {"url": f"{url}-typo", **login},
        "unreachable": {"url": f"rtsp://127.0.0.1:{rtsp.tls_port}/door", **login},
    }
    for name, camera in cameras.items():
        server.http.put(f"/cameras/{name}", json=camera)
        assert name in wait_for(lambda name=name: state(server, name)["detail"])
        assert [event["phase"] for event in wait_for(partial(events, server, camera=name))] == ["offline"]
        server.http.delete(f"/cameras/{name}")
    assert "hunter2" not in server.log.read_text()
    assert "never say" in server.http.put("/cameras/a", json={"url": url, "alert_on": ["falling"]}).text


def test_zones_are_scored_apart_and_a_frozen_picture_keeps_its_event(server, rtsp, fire, tmp_path):
    graph = "trim=duration=5,tpad=stop_mode=clone:stop_duration=40,scale=960:720,pad=1920:720:960:0"
    video = ffmpeg("-i", fire, "-vf", graph, "-r", 5, *CODECS["h264"], *CAMERA, "-g", 5, tmp_path / "half.mp4")
    zones = {"left": "0,0,0.5,1", "right": [0.5, 0, 1, 1]}
    server.http.put("/cameras/zoned", json={"url": rtsp.publish("open/zoned", video), "zones": zones})
    with connect(f"{server.ws_url}/cameras/zoned/live") as socket:
        heard = messages(socket, lambda message: message.get("end_s", 0) > 13)
    raised = [(m["phase"], m["zone"], m["label"]) for m in heard if m.get("phase") in ("start", "end")]
    assert raised == [("start", "right", "juggling fire")]
    assert state(server, "zoned")["zone_predictions"]["left"]["action"] is None
    assert "substream" in state(server, "zoned")["advice"]
    server.http.delete("/cameras/zoned")


def test_outages_are_events_and_reach_home_assistant(vtn, fire, tmp_path):
    need_program("mosquitto")
    with (
        RtspServer(tmp_path) as source,
        mosquitto(tmp_path) as broker,
        Actiond(tmp_path, allow_hosts="127.0.0.1", mqtt_url=f"mqtt://127.0.0.1:{broker.port}") as server,
    ):

        def text_at(topic):
            return (retained(broker, topic) or b"").decode()

        server.http.put("/cameras/gate", json={"url": source.publish("open/a", fire), "alert_on": ["juggling fire"]})
        config = json.loads(wait_for(lambda: text_at("homeassistant/binary_sensor/actiond/+/config")))
        wait_for(lambda: text_at(config["state_topic"]) == "ON")
        assert [text_at(each["topic"]) for each in config["availability"]] == ["online", "online"]
        broker.kill()
        source.signal(signal.SIGSTOP)
        wait_for(lambda: state(server, "gate")["state"] == "offline", 10)
        wait_for(lambda: len(server.sql("SELECT id FROM outbox WHERE channel = 'mqtt'")) >= 2)
        broker.start()
        wait_for(lambda: text_at("actiond/gate/availability") == "offline" and text_at(config["state_topic"]) == "OFF")
        wait_for(lambda: not server.sql("SELECT id FROM outbox"))
        source.signal(signal.SIGCONT)
        wait_for(lambda: state(server, "gate")["prediction"], 15)
        wait_for(lambda: events(server, phase="online"))
        assert [event["phase"] for event in events(server)][::-1][:4] == ["start", "end", "offline", "online"]
        server.kill()
        wait_for(lambda: text_at("actiond/status") == "offline")
        server.start()
        wait_for(lambda: state(server, "gate")["state"] == "online")
        server.http.delete("/cameras/gate")
        wait_for(lambda: not text_at("homeassistant/binary_sensor/actiond/+/config"))


def test_a_camera_stays_through_a_frozen_redis_and_leaves_a_frozen_worker(vtn, rtsp, fire, tmp_path):
    need_program("redis-server")
    with deploy("redis", tmp_path, allow_hosts="127.0.0.1") as service:
        api, url = service.api, rtsp.publish("open/moved", fire)

        def watchers():
            return [worker for worker in service.workers if "Camera a " in worker.log.read_text()]

        def seen_until():
            return api.sql("SELECT max(seen_at) FROM events")[0][0] or 0

        api.http.put("/cameras/a", json={"url": url, "alert_on": ["juggling fire"]})
        wait_for(lambda: events(api, phase="start"))
        (watcher,) = watchers()
        with service.redis.frozen():
            lapsed_at = time.time() + LEASE_S + 1
            wait_for(lambda: seen_until() > lapsed_at, 60)
        wait_for(lambda: state(api, "a").get("active"))
        assert watchers() == [watcher]

        with ExitStack() as freezing:
            with closing(sqlite3.connect(api.data_dir / "actiond.db", timeout=30)) as database:
                database.execute("BEGIN IMMEDIATE")  # so that it is not frozen with SQLite's lock in its hand
                freezing.enter_context(watcher.frozen())
            frozen_at = time.time()
            end = wait_for(lambda: [event for event in events(api, phase="end") if event.get("detail")], 60)[0]
        start = api.http.get(f"/events/{end['closes']}").json()
        assert datetime.fromisoformat(start["time"]).timestamp() + end["duration_s"] <= frozen_at
        wait_for(lambda: "Another worker has taken over" in watcher.log.read_text())
        assert [event for event in events(api) if event.get("closes") == start["id"]] == [end]
        wait_for(lambda: events(api, phase="start", since=end["time"]))


def test_an_event_is_recorded_at_its_time_while_redis_is_frozen(vtn, tmp_path):
    need_program("redis-server")
    with (
        HttpCamera() as camera,
        redis_server(tmp_path) as redis,
        Actiond(tmp_path, allow_hosts="127.0.0.1", redis_url=redis.url) as server,
    ):

        def recorded(phase):
            return [json.loads(row[0]) for row in server.sql("SELECT record FROM events WHERE phase = ?", phase)]

        server.http.put("/cameras/a", json={"url": f"{camera.url}/mjpeg", "labels": ["a ball"], "sensitivity": 1})
        wait_for(lambda: recorded("start"), 90)
        with redis.frozen():
            camera.scene, lost_at = None, time.time()
            wait_for(lambda: recorded("offline"), 60)
            camera.scene, back_at = picture, time.time()
            wait_for(lambda: len(recorded("start")) == 2, 60)
            seen_at = time.time()
        ended_at, started_at = (
            datetime.fromisoformat(events(server, phase=each)[0]["time"]) for each in ("end", "start")
        )
        assert lost_at < ended_at.timestamp() < back_at < started_at.timestamp() < seen_at

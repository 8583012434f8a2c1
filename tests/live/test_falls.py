"""The way from a camera's URL to a phone that docs/live.md opens with, on real servers and a real fall."""

import io
import json
import re
import subprocess
from pathlib import Path

import av
import numpy as np
import paho.mqtt.publish

from harness.cameras import fall_video, mosquitto, retained, subscribed
from harness.mocks import Site
from harness.processes import wait_for
from harness.service import Actiond
from tests.conftest import need_program

PATIENCE_S = 200


def grey_frames(source):
    with av.open(source) as container:
        return [
            frame.to_ndarray(width=160, height=90, format="gray").astype(int) for frame in container.decode(video=0)
        ]


def test_the_manuals_first_steps_bring_a_fall_to_a_phone_a_webhook_and_home_assistant(data, rtsp, tmp_path):
    need_program("mosquitto"), need_program("curl")
    manual = (Path(__file__).parents[2] / "docs/live.md").read_text()
    serve, add_camera = re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)[:2]
    topic = re.fullmatch(r"ACTIOND_NOTIFY_URLS=ntfys://ntfy\.sh/([\w-]+) actiond serve\n", serve)[1]
    video = fall_video(tmp_path / "fall.mp4")
    with (
        Site() as site,
        mosquitto(tmp_path) as broker,
        subscribed(broker, "actiond/hall/events") as published,
        Actiond(
            tmp_path,
            allow_hosts="127.0.0.1",
            mqtt_url=f"mqtt://127.0.0.1:{broker.port}",
            notify_urls=f"ntfy://127.0.0.1:{site.server_port}/{topic}?mode=private",
        ) as server,
    ):
        site.pages = {"/": b"{}", f"/{topic}": b"{}", "/hook": b""}
        command = re.sub(r'rtsp://[^"]+', rtsp.publish("open/fall", video), add_camera)
        subprocess.run(command.replace("localhost:8000", server.url), shell=True, check=True, capture_output=True)
        zones = {"floor": [[0, 0.3], [1, 0.3], [1, 1], [0, 1]], "shelf": [[0, 0], [1, 0], [0.5, 0.2]]}
        server.http.patch("/cameras/hall", json={"webhook_url": f"{site.url}/hook", "zones": zones}).raise_for_status()

        def falls():
            return [event for _, body in published if (event := json.loads(body)).get("label") == "fall"]

        start = wait_for(falls, PATIENCE_S, "a fall")[0]
        assert start["zone"] == "floor"
        _, attached = wait_for(lambda: site.received(f"/{topic}"), 60)[0]
        assert attached == server.http.get(start["snapshot_url"]).content
        wait_for(lambda: [body for _, body in site.received("/hook") if start["id"].encode() in body])

        played, clip = grey_frames(video), grey_frames(io.BytesIO(server.http.get(start["clip_url"]).content))
        standing, lying = played[0], played[-1]
        assert np.abs(clip[0] - standing).mean() < np.abs(clip[0] - lying).mean() / 2
        assert np.abs(clip[-1] - lying).mean() < np.abs(clip[-1] - standing).mean()

        def discovered(kind, id):
            return json.loads(wait_for(lambda: retained(broker, f"homeassistant/{kind}/actiond/hall-{id}/config")))

        assert retained(broker, discovered("binary_sensor", "fall-In-shelf")["state_topic"]) == b"OFF"
        wait_for(lambda: retained(broker, discovered("binary_sensor", "fall-In-floor")["state_topic"]) == b"ON", 90)
        picture_topic = discovered("image", "Event")["image_topic"]
        assert retained(broker, picture_topic)[:2] == b"\xff\xd8"
        switch = discovered("switch", "Armed")
        paho.mqtt.publish.single(switch["command_topic"], "OFF", qos=1, hostname="127.0.0.1", port=broker.port)
        wait_for(lambda: retained(broker, switch["state_topic"]) == b"OFF")
        assert server.http.get("/cameras/hall").json()["armed"] is False
        server.http.delete("/cameras/hall")
        wait_for(lambda: not retained(broker, picture_topic) and not retained(broker, "homeassistant/#"))

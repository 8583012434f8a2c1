"""Make `tests/storage/release-0.1.tar.gz`: a data folder as release 0.1 left it when it was killed.

    python -m harness.old_release CHECKOUT_OF_THE_RELEASE

All of its video is drawn. `tests/storage/test_old_records.py` says what it holds.
"""

import sys
import tarfile
import tempfile
from pathlib import Path

from harness.cameras import RtspServer
from harness.drawing import draw
from harness.processes import free_port, wait_for
from harness.service import Actiond

ARCHIVE = Path(__file__).parents[1] / "tests/storage/release-0.1.tar.gz"
SPEEDS = {"falling": (0, 0.3), "rising": (0, -0.3)}
COLOURS = [(230, 60, 40), (40, 200, 60)]


def teach(server, folder):
    """`balls` keeps its examples, and `bare` loses them after its fit."""
    for name in ("balls", "bare"):
        for label, speed in SPEEDS.items():
            for colour in COLOURS:
                clip = draw(folder / f"{label}.mp4", seconds=1, fps=6, speed=speed, colour=colour)
                server.upload(f"/models/{name}/examples", clip, label=label).raise_for_status()
        server.http.post(f"/models/{name}/fit").raise_for_status()
    for example in server.http.get("/models/bare/examples").json()["items"]:
        server.http.delete(f"/models/bare/examples/{example['id']}").raise_for_status()


def finish_jobs(server, folder, webhook_url):
    clip, key = draw(folder / "done.mp4"), {"idempotency-key": "tape-12"}
    server.finished(server.upload("/jobs", clip, key, metadata='{"tape": 12}', webhook_url=webhook_url).json()["id"])
    server.finished(server.http.post("/jobs", content=b"junk" * 500).json()["id"])


def raise_events(server, folder, rtsp, webhook_url):
    """An action that ended, an outage that ended, and an action that is still going on."""
    video = draw(folder / "camera.mp4", seconds=10, speed=SPEEDS["falling"])
    camera = {"url": rtsp.url("secure/yard"), "username": "viewer", "password": rtsp.PASSWORD, "model": "balls"}
    camera |= {"sensitivity": 1, "min_duration_s": 0, "alert_on": ["falling"], "webhook_url": webhook_url}

    def phases():
        return [event["phase"] for event in server.http.get("/events").json()["items"]]

    server.http.put("/cameras/yard", json=camera).raise_for_status()
    wait_for(lambda: "offline" in phases())
    rtsp.publish("secure/yard", video)
    wait_for(lambda: "start" in phases(), 90)
    server.http.patch("/cameras/yard", json={"top_k": 2}).raise_for_status()
    wait_for(lambda: phases().count("start") >= 2 and phases()[0] == "start", 90)


def main(release):
    nobody = f"127.0.0.1:{free_port()}"
    with tempfile.TemporaryDirectory() as scratch, RtspServer(folder := Path(scratch)) as rtsp:
        settings = {"allow_hosts": "127.0.0.1", "mqtt_url": f"mqtt://{nobody}", "workers": 1}
        with Actiond(folder, env={"PYTHONPATH": f"{release}/app"}, **settings) as server:
            teach(server.wait_ready(), folder)
            finish_jobs(server, folder, f"http://{nobody}/jobs")
            raise_events(server, folder, rtsp, f"http://{nobody}/camera")
            queued = draw(folder / "queued.mp4", seconds=4)
            for _ in range(3):
                server.upload("/jobs", queued, {"cache-control": "no-cache"}, timeline=True).raise_for_status()
            server.kill()
        with tarfile.open(ARCHIVE, "w:gz") as archive:
            archive.add(
                server.data_dir, ".", filter=lambda member: member.replace(uid=0, gid=0, uname="", gname="", deep=False)
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())

"""Alerts: how soon a fall reaches each receiver, what Wrong holds back, and events while Redis is frozen."""

import asyncio
import csv
import itertools
import json
import tempfile
import time
from datetime import datetime
from pathlib import Path

import numpy as np

from actiond.core.settings import Settings
from actiond.live import wrong
from actiond.live.marks import crop_of
from actiond.video.snapshots import from_jpeg
from benchmarks import chosen
from harness.cameras import LYING_S, RtspServer, fall_video, mosquitto, subscribed
from harness.data import DATA, clips
from harness.deployments import deploy
from harness.drawing import picture
from harness.mocks import Site
from harness.processes import wait_for
from harness.quirks import HttpCamera
from harness.replays import replaying
from harness.siglip import load_siglip

FALLS = {"model": "watch", "labels": ["fall"]}
MARKED = 10
FREEZE_S = 45


def delay(folder):
    """From the person lying, by the publisher's clock, to each receiver. The publisher's own start counts too."""
    video = fall_video(folder / "fall.mp4")
    with (
        RtspServer(folder) as rtsp,
        mosquitto(folder) as broker,
        Site() as site,
        subscribed(broker, "actiond/+/events") as published,
        deploy(
            "embedded",
            folder,
            allow_hosts="127.0.0.1",
            mqtt_url=f"mqtt://127.0.0.1:{broker.port}",
            notify_urls=f"json://127.0.0.1:{site.server_port}/phone",
        ) as service,
    ):
        site.pages = {"/hook": b"", "/phone": b""}
        service.api.classify(video, model="watch")  # loads the model
        receivers = {
            "webhook": lambda: [body for _, body in site.received("/hook") if b"camera.start" in body],
            "MQTT": lambda: [body for _, body in published if json.loads(body)["phase"] == "start"],
            "Apprise": lambda: [body for _, body in site.received("/phone") if b": fall" in body],
        }
        for run in range(3):
            lying_at = time.time() + LYING_S
            camera = {"url": rtsp.publish(f"open/{run}", video), "webhook_url": f"{site.url}/hook", **FALLS}
            service.api.http.put(f"/cameras/{run}", json=camera).raise_for_status()
            delays_s = {}
            while len(delays_s) < len(receivers) and time.time() < lying_at + 10:
                for name, received in receivers.items():
                    if len(received()) > run:
                        delays_s.setdefault(name, round(time.time() - lying_at, 1))
                time.sleep(0.02)
            print("seconds after lying:", delays_s, flush=True)
            service.api.http.delete(f"/cameras/{run}")


def thresholds(folder):
    """On training clips: how often the same scene matches at another frame phase, and how often another scene does."""
    falls = sorted((DATA / "falls/fall").glob("*.mp4"))
    people = [clip.path for clip in clips("cctv", "train")][::5]
    siglip = load_siglip()

    async def scenes_of(paths, **fields):
        scenes = []
        async with replaying(Settings(data_dir=folder, workers=1)) as camera:
            for path, phase in itertools.product(paths, (0, 0.5)):
                for event, snapshot in (await camera.starts(path, phase=phase, **fields))[:1]:
                    scenes.append((path, phase, event.box, from_jpeg(snapshot)))
        return scenes

    for paths, fields in ((falls, FALLS), (people, {"model": "watch", "labels": ["person"], "hold_s": 0})):
        scenes, same, others = asyncio.run(scenes_of(paths, **fields)), [], []
        for (path, phase, box, marked), (other_path, other_phase, other_box, seen) in itertools.product(scenes, scenes):
            if phase < other_phase:
                likeness = 0
                if wrong.shared_place(box, other_box) >= wrong.SAME_PLACE:
                    likeness = np.dot(*siglip.pictures([crop_of(marked, box), crop_of(seen, box)]))
                (same if path == other_path else others).append(likeness)
        for needed in (0.85, 0.9, 0.93, 0.95, 0.965, 0.98):
            same_held, others_held = (sum(each >= needed for each in kind) for kind in (same, others))
            shares = f"{same_held} of {len(same)} same scenes, {others_held} of {len(others)} others"
            print(f"{fields['labels'][0]} at {needed}: {shares}")


def marks(folder):
    """UR Fall is one room. Its first ten alerts are marked as wrong; then all is replayed at other frame phases."""
    with (DATA / "urfall/falls.csv").open() as table:
        paths = [DATA / "urfall" / row["path"] for row in csv.DictReader(table)]

    async def run():
        async with replaying(Settings(data_dir=folder, workers=1)) as camera:

            async def alerting(paths, phase):
                return [path for path in paths if await camera.starts(path, phase=phase, **FALLS)]

            firsts = {}
            for path in paths:
                if len(firsts) < MARKED and (starts := await camera.starts(path, **FALLS)):
                    firsts[path] = starts[0]
            others = [path for path in paths if path > max(firsts)]
            found = await alerting(others, 0.5)
            for event, snapshot in firsts.values():
                await camera.mark_wrong(event, snapshot)
            kept = await alerting(found, 0.5)
            print(f"of {len(others)} other falls, {len(found)} alert without marks and {len(kept)} with", flush=True)
            for phase in (0.25, 0.5, 0.75):
                again = await alerting(firsts, phase)
                print(f"phase {phase}: {len(again)} of {len(firsts)} marked scenes alert again", flush=True)

    asyncio.run(run())


def freeze(folder):
    """A ball rolls through a zone now and then. Each visit must be recorded, at its time, while Redis is frozen."""
    period_s = 12

    def scene(time_s):
        return picture(time_s, colour=(230, 60, 40)) if time_s % period_s < 5 else np.zeros_like(picture(0))

    with HttpCamera(scene=scene) as camera, deploy("redis", folder, allow_hosts="127.0.0.1") as service:
        api = service.api

        def starts():
            return [json.loads(record) for (record,) in api.sql("SELECT record FROM events WHERE phase = 'start'")]

        api.http.put("/cameras/a", json={"url": f"{camera.url}/mjpeg", "labels": ["a ball"], "sensitivity": 0.9})
        wait_for(lambda: len(starts()) >= 2, 120)
        before = {start["id"] for start in starts()}
        with service.redis.frozen():
            time.sleep(FREEZE_S)
            during = sorted((start for start in starts() if start["id"] not in before), key=lambda start: start["id"])
        times = [datetime.fromisoformat(start["time"]).timestamp() for start in during]
        print(f"{len(during)} visits, one every {period_s} s, were in the database before a {FREEZE_S} s freeze ended;")
        print("seconds between their times:", np.diff(times).round(1))


def main():
    for check in chosen(__doc__, delay, thresholds, marks, freeze):
        with tempfile.TemporaryDirectory() as scratch:
            check(Path(scratch))


if __name__ == "__main__":
    main()

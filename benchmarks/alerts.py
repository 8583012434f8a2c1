"""Alerts: how soon a fall reaches each receiver, what Wrong holds back, and events while Redis is frozen."""

import asyncio
import csv
import json
import tempfile
import time
from datetime import datetime
from pathlib import Path

import av
import numpy as np

from actiond.core.settings import Settings
from benchmarks import chosen
from harness.cameras import LYING_S, RtspServer, fall_video, mosquitto, subscribed
from harness.data import DATA, clips
from harness.deployments import deploy
from harness.mocks import Site
from harness.processes import wait_for
from harness.replays import replaying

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
            before = {name: len(received()) for name, received in receivers.items()}
            lying_at = time.time() + LYING_S
            camera = {"url": rtsp.publish(f"open/{run}", video), "webhook_url": f"{site.url}/hook", **FALLS}
            service.api.http.put(f"/cameras/{run}", json=camera).raise_for_status()
            delays_s = {}
            while len(delays_s) < len(receivers) and time.time() < lying_at + 10:
                for name, received in receivers.items():
                    if len(received()) > before[name]:
                        delays_s.setdefault(name, round(time.time() - lying_at, 1))
                time.sleep(0.02)
            print("seconds after lying:", delays_s, flush=True)
            service.api.http.delete(f"/cameras/{run}")


def training(folder):
    """Where the thresholds were chosen: each clip's mark against its replay, and against the other clips."""
    falls = sorted((DATA / "falls/fall").glob("*.mp4"))
    people = [clip.path for clip in clips("cctv", "train")][::5]

    async def count(paths, data_dir, **fields):
        async with replaying(Settings(data_dir=data_dir, workers=1)) as camera:
            firsts = {path: starts[0] for path in paths if (starts := await camera.starts(path, **fields))}
            for event, snapshot in firsts.values():
                await camera.mark_wrong(event, snapshot)
            again = lost = 0
            for path, (event, snapshot) in firsts.items():
                again += bool(await camera.starts(path, phase=0.5, **fields))
                await camera.services.events.marks.remove(event.id)
                await camera.wrong.refresh()
                lost += not await camera.starts(path, **fields)
                await camera.mark_wrong(event, snapshot)
            print(f"{fields['labels'][0]}: of {len(firsts)}, {again} alert again, and {lost} are lost to others' marks")

    asyncio.run(count(falls, folder / "falls", **FALLS))
    asyncio.run(count(people, folder / "people", model="watch", labels=["person"], hold_s=0))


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
    """A fall is played in a loop. Each must be recorded, at its time, while Redis is frozen."""
    video = fall_video(folder / "fall.mp4")
    with av.open(video) as container:
        period_s = container.duration / av.time_base
    with RtspServer(folder) as rtsp, deploy("redis", folder, allow_hosts="127.0.0.1") as service:
        api = service.api

        def starts():
            return [json.loads(record) for (record,) in api.sql("SELECT record FROM events WHERE phase = 'start'")]

        api.http.put("/cameras/a", json={"url": rtsp.publish("open/a", video), **FALLS})
        wait_for(starts, 120)
        before = len(starts())
        with service.redis.frozen():
            time.sleep(FREEZE_S)
            times = sorted(datetime.fromisoformat(start["time"]).timestamp() for start in starts())[before - 1 :]
        print(f"{len(times) - 1} falls, one every {period_s:.1f} s, were recorded within a {FREEZE_S} s freeze;")
        print("seconds from each to the one before:", np.diff(times).round(1))


def main():
    for check in chosen(__doc__, delay, training, marks, freeze):
        with tempfile.TemporaryDirectory() as scratch:
            check(Path(scratch))


if __name__ == "__main__":
    main()

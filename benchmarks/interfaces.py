"""Every model through every interface, on a small input (2.6 s, 240p) and a large one (10 s, 1080p), as Markdown."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from websockets.sync.client import connect

from actiond.models.cards import shipped_cards
from harness.data import WORK, clips
from harness.media import CODECS, ffmpeg, join
from harness.mocks import Site, messages
from harness.service import Actiond

FRESH = {"cache-control": "no-cache"}


def inputs():
    small = next(clip.path for clip in clips("ucf18", "test") if clip.label == "jumping jack")
    encoding = (*CODECS["h264"], "-b:v", "5M", "-g", 60)
    return [small, join([small], WORK / "1080p.mp4", seconds=10, size=(1920, 1080), fps=30, encoding=encoding)]


def interfaces(server, site):
    def upload(model, video):
        server.classify(video, model=model)

    def url(model, video):
        server.http.post(
            "/classify", json={"url": f"{site.url}/{video.name}", "model": model}, headers=FRESH
        ).raise_for_status()

    def job(model, video):
        id = server.upload("/jobs", video, FRESH, model=model).json()["id"]
        while server.http.get(f"/jobs/{id}").json()["status"] != "done":
            time.sleep(0.02)

    def socket(model, video):
        """To the first prediction, from a JPEG of the video's size."""
        with connect(f"{server.ws_url}/live?model={model}") as line:
            line.send(stills[video])
            messages(line, lambda message: message["type"] == "prediction")

    def command(model, video):
        arguments = [sys.executable, "-m", "actiond", "classify", video, "--model", model, "--json", "--no-cache"]
        assert json.loads(subprocess.run(arguments, env=server.env, capture_output=True).stdout)["predictions"]

    def teach(model, video):
        """One example and a fit."""
        server.upload(f"/models/on-{model}/examples", video, label="example", base=model).raise_for_status()
        server.http.post(f"/models/on-{model}/fit").raise_for_status()

    stills = {video: ffmpeg("-i", video, "-frames:v", 1, WORK / f"{video.stem}.jpg").read_bytes() for video in inputs()}
    return {"Upload": upload, "URL": url, "Job": job, "WebSocket": socket, "Command line": command, "Teaching": teach}


def milliseconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return f"{1000 * (time.perf_counter() - started):.0f}"


def main():
    with (
        tempfile.TemporaryDirectory() as scratch,
        Site() as site,
        Actiond(Path(scratch), allow_hosts="127.0.0.1") as server,
    ):
        site.pages = {f"/{video.name}": video.read_bytes() for video in inputs()}
        ways = interfaces(server.wait_ready(), site)
        print("| Model |", " | ".join(ways), "|\n|" + "---|" * (len(ways) + 1))
        for model in sys.argv[1:] or shipped_cards():
            ways["URL"](model, inputs()[0])
            usable = [name for name in ways if name != "Teaching" or model in ("vtn", "skeleton-gcn")]
            cells = [" / ".join(milliseconds(ways[n], model, v) for v in inputs()) if n in usable else "" for n in ways]
            print(f"| `{model}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()

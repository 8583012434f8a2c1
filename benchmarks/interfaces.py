"""Every model through every interface, on a small input (2.6 s, 240p) and a large one (10 s, 1080p), as Markdown."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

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


def run(server, *arguments):
    command = [sys.executable, "-m", "actiond", *arguments]
    return subprocess.run(command, env=server.env, capture_output=True, check=True).stdout


def finish(server, accepted):
    while (job := server.http.get(f"/jobs/{accepted.json()['id']}").json())["status"] != "done":
        assert job["status"] != "failed", job
        time.sleep(0.02)
    return job["result"]


def library(server):
    """The ways to index and to search. Each leaves the library as it found it."""

    def index_upload(video):
        server.http.delete(f"/videos/{finish(server, server.upload('/videos', video))['id']}")

    def index_command(video):
        run(server, "index", video)

    def search_text(video):
        server.http.get("/search", params={"q": f"someone jumping, as in {video.stem}"}).raise_for_status()

    def search_example(video):
        server.upload("/search", video).raise_for_status()

    def search_command(video):
        run(server, "search", f"someone exercising, as in {video.stem}", "--json")

    index_upload(inputs()[0])
    return {
        "`POST /videos`": index_upload,
        "`actiond index`": index_command,
        "`GET /search`": search_text,
        "`POST /search`": search_example,
        "`actiond search`": search_command,
    }


def interfaces(server, site):
    def upload(options, video):
        server.classify(video, **options)

    def url(options, video):
        body = {"url": f"{site.url}/{video.name}", **options}
        server.http.post("/classify", json=body, headers=FRESH).raise_for_status()

    def job(options, video):
        finish(server, server.upload("/jobs", video, FRESH, **options))

    def socket(options, video):
        """To the first prediction, from a JPEG of the video's size."""
        with connect(f"{server.ws_url}/live?{urlencode(options)}") as line:
            line.send(stills[video])
            messages(line, lambda message: message["type"] == "prediction")

    def command(options, video):
        flags = [f"--{name}={value}" for name, value in options.items()]
        assert json.loads(run(server, "classify", video, *flags, "--json", "--no-cache"))["predictions"]

    def teach(options, video):
        """One example and a fit."""
        model = options["model"]
        server.upload(f"/models/on-{model}/examples", video, label="example", base=model).raise_for_status()
        server.http.post(f"/models/on-{model}/fit").raise_for_status()

    stills = {video: ffmpeg("-i", video, "-frames:v", 1, WORK / f"{video.stem}.jpg").read_bytes() for video in inputs()}
    return {"Upload": upload, "URL": url, "Job": job, "WebSocket": socket, "Command line": command, "Teaching": teach}


def milliseconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return f"{1000 * (time.perf_counter() - started):.0f}"


def both_sizes(work, *arguments):
    return " / ".join(milliseconds(work, *arguments, video) for video in inputs())


def main():
    with (
        tempfile.TemporaryDirectory() as scratch,
        Site() as site,
        Actiond(Path(scratch), allow_hosts="127.0.0.1") as server,
    ):
        site.pages = {f"/{video.name}": video.read_bytes() for video in inputs()}
        ways = interfaces(server.wait_ready(), site)
        print("| Model |", " | ".join(ways), "|\n|" + "---|" * (len(ways) + 1))
        rows = {f"`{name}`": {"model": name} for name in sys.argv[1:] or shipped_cards()}
        rows["`vtn`, a named label"] = {"labels": "doing star jumps"}
        for title, options in rows.items():
            ways["URL"](options, inputs()[0])
            card = shipped_cards().get(options.get("model"))
            usable = [name for name in ways if name != "Teaching" or (card and card.teachable)]
            cells = [both_sizes(ways[name], options) if name in usable else "" for name in ways]
            print(f"| {title} |", " | ".join(cells), "|", flush=True)
        ways = library(server)
        print("\n|", " | ".join(ways), "|\n|" + "---|" * len(ways))
        print("|", " | ".join(map(both_sizes, ways.values())), "|")


if __name__ == "__main__":
    main()

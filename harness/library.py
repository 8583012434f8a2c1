"""Drawn videos that a search can tell apart, and ways to put videos into a library."""

import json
import subprocess
import sys

import av
import cv2
import numpy as np

from harness.service import environment

SIZE = 256, 192
FPS = 8
SHAPES = {
    "a red ball": ((225, 30, 30), (235, 235, 235)),
    "a blue square": ((30, 60, 225), (245, 225, 120)),
    "a green triangle": ((30, 200, 60), (20, 20, 20)),
}
"""With their colours and those of their backgrounds."""


def shape(name, time_s=0.0):
    """It sways from side to side."""
    colour, background = SHAPES[name]
    canvas = np.full((*SIZE[::-1], 3), background, np.uint8)
    x, y, radius = round(SIZE[0] / 2 + 30 * np.sin(2 * time_s)), SIZE[1] // 2, 50
    if "ball" in name:
        return cv2.circle(canvas, (x, y), radius, colour, -1, cv2.LINE_AA)
    if "square" in name:
        return cv2.rectangle(canvas, (x - radius, y - radius), (x + radius, y + radius), colour, -1)
    corners = np.array([(x, y - radius), (x - radius, y + radius), (x + radius, y + radius)])
    return cv2.fillPoly(canvas, [corners], colour, cv2.LINE_AA)


def scenes(path, *timed):
    """Pairs of a shape's name and its seconds, one after another."""
    return film(path, (shape(name, number / FPS) for name, seconds in timed for number in range(round(seconds * FPS))))


def yard(path, *, seconds, visits=(), fps=FPS):
    """A fixed camera. At each of the times in `visits`, a small red ball takes 6 s to roll across."""
    ys, xs = np.mgrid[:360, :480]
    floor = np.repeat((100 + 30 * ((xs // 40 + ys // 40) % 2)).astype(np.uint8)[..., None], 3, axis=2)

    def picture(time_s):
        for visit_s in visits:
            if visit_s <= time_s < visit_s + 6:
                return cv2.circle(floor.copy(), (round(90 + 50 * (time_s - visit_s)), 200), 22, (225, 30, 30), -1)
        return floor

    return film(path, (picture(number / fps) for number in range(round(seconds * fps))), fps)


def film(path, pictures, fps=FPS):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=fps, options={"preset": "ultrafast", "g": str(2 * fps)})
        for number, picture in enumerate(pictures):
            if not number:
                stream.height, stream.width = picture.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
        container.mux(stream.encode())
    return path


def add(server, path, **options):
    """Upload a video, wait until it is indexed, and give it."""
    job = server.finished(server.upload("/videos", path, **options).raise_for_status().json()["id"], 600)
    assert job["status"] == "done", job["error"]
    return job["result"]


def actiond(data_dir, *arguments):
    """Run a command on the library in `data_dir`."""
    command = [sys.executable, "-m", "actiond", *map(str, arguments)]
    return subprocess.run(command, env=environment(data_dir=data_dir), capture_output=True, text=True, check=False)


def search(data_dir, *arguments):
    finished = actiond(data_dir, "search", "--json", *arguments)
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)["items"]


def overlap_share(hit, start_s, end_s):
    """The time that a hit shares with a stretch, over the time that either covers."""
    shared_s = min(hit["end_s"], end_s) - max(hit["start_s"], start_s)
    return max(shared_s, 0) / (max(hit["end_s"], end_s) - min(hit["start_s"], start_s))

"""Drawn pictures and videos, which need no data and no ffmpeg."""

import av
import cv2
import numpy as np


def picture(time_s, *, size=(160, 120), colour=(230, 60, 40), speed=(0.4, 0.0)):
    """A ball that crosses a chequered floor at `speed`, in pictures per second."""
    width, height = size
    ys, xs = np.mgrid[:height, :width]
    canvas = np.repeat((90 + 40 * ((xs // 16 + ys // 16) % 2)).astype(np.uint8)[..., None], 3, axis=2)
    x, y = ((0.5 + part * (time_s - 1)) % 1 for part in speed)
    return cv2.circle(canvas, (int(x * width), int(y * height)), height // 7, colour, -1)


def draw(path, *, seconds=2, fps=10, **look):
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate=fps, options={"preset": "veryfast", "g": "20"})
        stream.height, stream.width = picture(0, **look).shape[:2]
        for number in range(round(seconds * fps)):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture(number / fps, **look))))
        container.mux(stream.encode())
    return path


def jpeg(rgb):
    return cv2.imencode(".jpg", rgb[..., ::-1])[1].tobytes()

from contextlib import closing

import av
import numpy as np

from actiond.video.file import VideoFile
from actiond.video.frames import View
from harness.drawing import picture

VISITS_S = [(41, 43), (70, 85)]
"""The first begins and ends between two keyframes."""


def draw_visits(path):
    empty = picture(1, size=(320, 240), colour=(90, 90, 90))
    with av.open(path, "w") as container:
        options = {"preset": "veryfast", "g": "50", "sc_threshold": "0"}
        stream = container.add_stream("libx264", rate=10, options=options, width=320, height=240)
        for time_s in np.arange(1200) / 10:
            canvas = empty.copy()
            for start_s, end_s in VISITS_S:
                if start_s <= time_s < end_s:
                    left = round(20 * (time_s - start_s))
                    canvas[20:50, left : left + 12] = 250
            container.mux(stream.encode(av.VideoFrame.from_ndarray(canvas)))
        container.mux(stream.encode())
    return path


def test_a_still_cameras_quiet_times_are_not_decoded_and_no_visit_is_missed(tmp_path, monkeypatch):
    path = draw_visits(tmp_path / "yard.mp4")

    def read():
        with closing(VideoFile(path, View(224, causal=True), start_s=7)) as video:
            fed, feed = [], video._decoder._feed
            video._decoder._feed = lambda packet, number: fed.append(number) or feed(packet, number)
            video.plan([video.span()], 226, True, 8)
            return [(frame.time_s, frame.moved, frame.box, frame.activity) for frame in video.take(999)], len(fed)

    frames, packets = read()
    monkeypatch.setattr("actiond.video.file.quiet_spans", lambda *_: [])
    all_frames, all_packets = read()
    assert frames == all_frames and packets < all_packets / 3
    for start_s, end_s in VISITS_S:
        assert all(moved for time_s, moved, *_ in frames if start_s <= time_s < end_s)

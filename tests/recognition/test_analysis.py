from unittest.mock import patch

import av
import cv2
import numpy as np
import pytest

from actiond.recognition.engine import Engine
from actiond.recognition.recording import Recording
from actiond.recognition.segments import Segmenter
from actiond.schema.options import ClassifyOptions
from actiond.schema.video import VideoInfo
from actiond.video.frames import View
from actiond.video.framing import framed
from harness.drawing import picture

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("all_frames", "encoded_s"), [(False, [0, 21, 22, 23]), (True, list(range(40)))], ids=["default", "all_frames"]
)
async def test_a_timeline_encodes_a_still_picture_once(vtn, settings, all_frames, encoded_s):
    pictures = [(second, picture(min(max(second, 20), 23), size=(224, 224))) for second in range(40)]
    frames = list(framed(View(224, causal=True), 8, pictures))
    options = ClassifyOptions(timeline=True, all_frames=all_frames)
    async with Engine.start(settings) as engine:
        with patch.object(engine.pool, "encode", wraps=engine.pool.encode) as encode:
            result = await engine.classify(Recording(frames, VideoInfo(40, 224, 224, "drawn")), options)
    assert [frame.time_s for call in encode.call_args_list for frame in call.args[2]] == encoded_s
    assert (result.frames, result.end_s) == (40, 40)


def two_pans(path, cut_s):
    """A pan over blotches, then one over stripes, with no keyframe at the cut."""
    random = np.random.default_rng(0)
    blotches = cv2.resize(random.integers(0, 255, (12, 100, 3), np.uint8), (2000, 240), interpolation=cv2.INTER_CUBIC)
    stripes = cv2.resize(random.integers(0, 255, (1, 200, 1), np.uint8).repeat(3, axis=2), (2000, 240))
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate=10, options={"bf": "0", "sc_threshold": "0"})
        stream.width, stream.height = 320, 240
        for number in range(120):
            view = (blotches if number < 10 * cut_s else stripes)[:, 10 * number : 10 * number + 320]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(view))))
        container.mux(stream.encode())
    return path


async def test_edited_footage_is_scored_once_a_scene_and_cut_to_the_frame(vtn, settings, tmp_path):
    video = two_pans(tmp_path / "pans.mp4", cut_s=6.2)
    async with Engine.start(settings) as engine:
        with patch.object(Segmenter, "push", autospec=True, side_effect=Segmenter.push) as push:
            await engine.classify(video, ClassifyOptions(timeline=True))
    steps = [call.args[1] for call in push.call_args_list]
    assert [(round(step.start_s, 3), round(step.end_s, 3)) for step in steps] == [(0, 6.2), (6.2, 12)]

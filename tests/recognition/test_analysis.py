from unittest.mock import patch

import pytest

from actiond.recognition.engine import Engine
from actiond.recognition.recording import Recording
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

from contextlib import closing

import cv2
import numpy as np
import pytest

from actiond.core.settings import Settings
from actiond.models.cards import shipped_cards
from actiond.models.fetch import fetch
from actiond.models.onnx.sessions import open_session
from actiond.models.skeleton.graphs.tflite import translate
from actiond.video.file import VideoFile
from actiond.video.frames import View
from tests.conftest import need_module


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    source = shipped_cards()["skeleton-gcn"].source
    return fetch(source, folder=Settings().weights_dir, scratch=tmp_path_factory.mktemp("wheel"))


@pytest.mark.parametrize(("name", "black"), [("pose_detection.tflite", -1), ("pose_landmark_full.tflite", 0)])
def test_the_translation_computes_what_googles_interpreter_does(name, black, sources, data, tmp_path):
    reference = need_module("ai_edge_litert.interpreter").Interpreter(str(sources[name]))
    reference.allocate_tensors()
    (source,), outputs = reference.get_input_details(), reference.get_output_details()
    with closing(VideoFile(data / "ucf18/JumpingJack/v_JumpingJack_g08_c01.mp4", View(256))) as video:
        picture = cv2.resize(video.refine(1, False)[0].picture, source["shape"][1:3].tolist())[None]
    reference.set_tensor(source["index"], (black + (1 - black) * (picture / 255)).astype(np.float32))
    reference.invoke()

    positions = {f"output {position}": position for position in range(len(outputs))}
    translate(sources[name], positions, pixel_range=(black, 1)).save(tmp_path / "network.onnx")
    results = open_session(tmp_path / "network.onnx").run(None, {"picture": picture})
    for result, output in zip(results, outputs, strict=True):
        expected = reference.get_tensor(output["index"])
        np.testing.assert_allclose(result, expected, atol=1e-3 * max(np.abs(expected).max(), 1))

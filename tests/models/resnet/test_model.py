"""The shipped networks, and the pictures and motion that they are given."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

from actiond.models.base import Encoded
from actiond.models.cards import shipped_cards
from actiond.models.resnet.frames import FrameEncoder
from actiond.models.resnet.motion import read_motion
from actiond.models.resnet.pictures import difference, flow
from actiond.recognition.engine import Engine
from actiond.schema.options import ClassifyOptions
from actiond.video.file import VideoFile
from actiond.video.frames import Frame
from harness.data import ROOM, clips

pytestmark = pytest.mark.anyio

SHIPPED = [card.name for card in shipped_cards().values() if card.family == "resnet"]


@pytest.fixture(params=SHIPPED)
async def served(request, settings):
    async with Engine.start(settings) as engine:
        yield engine, await engine.loader.load(await engine.catalog.card(request.param))


def window_of(model, pictures):
    frames = [Frame(number / 4, picture) for number, picture in enumerate(pictures)]
    return [Encoded(frame.time_s, features) for frame, features in zip(frames, model.encoder()(frames), strict=True)]


def texture(side):
    return cv2.GaussianBlur(np.random.default_rng(0).integers(256, size=(side, side, 3), dtype=np.uint8), None, 1.5)


async def test_names_the_action_in_clips_that_it_never_saw(served, data):
    engine, model = served
    unseen = list({clip.label: clip for clip in clips("ucf18", "test")}.values())
    results = [await engine.classify(clip.path, ClassifyOptions(model=model.card.name)) for clip in unseen]
    assert sum(result.action == clip.label for result, clip in zip(results, unseen, strict=True)) >= len(unseen) / 2


async def test_nothing_happens_in_blanks_noise_or_an_empty_room(served, data):
    engine, model = served
    shape = 4, model.card.sampling.size, model.card.sampling.size, 3
    noise = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    for pictures in np.zeros(shape, np.uint8), np.full(shape, 128, np.uint8), noise:
        assert model.score(window_of(model, pictures)).presence < 0.1
    assert (await engine.classify(ROOM, ClassifyOptions(model=model.card.name, duration_s=2.5))).action is None


async def test_scores_a_window_of_any_length(served, data):
    _, model = served
    video = VideoFile(clips("ucf18", "train")[0].path, model.card.sampling.view())
    window = window_of(model, [frame.picture for frame in video.refine(16, False)])
    video.close()
    for length in 1, 2, 3, 16:
        probabilities = model.score(window[:length]).probabilities
        assert probabilities.shape == (37,)
        assert probabilities.sum() == pytest.approx(1, abs=1e-4)


def test_serving_does_not_import_pytorch():
    code = "import sys, actiond.cli, actiond.models.resnet.model; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_flow_is_scaled_to_bytes_and_clipped_at_40_pixels():
    picture = cv2.resize(texture(64), (512, 512), interpolation=cv2.INTER_CUBIC)
    for shift, expected in (0, 128), (10, 160), (-20, 64), (50, 255):
        across, down, unused = np.median(flow(picture, np.roll(picture, shift, axis=1)), axis=(0, 1))
        assert (across, down, unused) == pytest.approx((expected, 128, 128), abs=2)


def test_differences_continue_from_one_batch_to_the_next():
    frames = [Frame(0, np.full((8, 8, 3), level, np.uint8)) for level in (100, 120, 60)]
    encode = FrameEncoder("stacked", None)
    pictures = [features.maps for batch in (frames[:2], frames[2:]) for features in encode(batch)]
    assert [picture[0, 0, 2:4].tolist() for picture in pictures] == [[100, 128], [120, 138], [60, 98]]
    assert difference(np.uint8([0, 255]), np.uint8([255, 0])).tolist() == [255, 0]


def test_motion_finds_the_moving_feature_and_its_direction():
    maps = np.zeros((3, 8, 8, 2), np.uint8)
    maps[:, 6, 6, 0] = 200
    maps[[0, 1, 2], [0, 1, 2], 1, 1] = 100
    focus, motion = read_motion(list(maps))
    (scenery, actor), _, (still, descent), _, (_, speed) = motion[-1].reshape(5, 2)
    assert focus.shape == (3, 4, 4)
    assert focus[-1, :2, 0].sum() == pytest.approx(1, abs=1e-3)
    assert actor > 100 * scenery
    assert still == 0
    assert read_motion(list(maps[::-1]))[1][-1].reshape(5, 2)[[2, 4], 1] == pytest.approx([-descent, speed])
    assert descent == speed > 0

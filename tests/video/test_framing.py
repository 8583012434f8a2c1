import cv2
import numpy as np
import pytest

from actiond.core.regions import area, overlap
from actiond.video.frames import View
from actiond.video.framing import Framer, framed

CENTRE = pytest.approx((0.254, 0.0625, 0.746, 0.9375), abs=0.005)
VIEWS = pytest.mark.parametrize("view", [View(224), View(224, causal=True)], ids=["file", "stream"])


def scenery(width=1280, height=720):
    blocks = np.random.default_rng(0).integers(60, 160, (height // 20, width // 20, 3), np.uint8)
    return cv2.resize(blocks, (width, height), interpolation=cv2.INTER_NEAREST)


def with_actor(picture, x, y, *, size=(30, 80)):
    """A figure in stripes one pixel wide, which any shrinking would blur."""
    width, height = size
    figure = np.where(np.arange(width)[:, None] % 2, (255, 255, 255), (255, 190, 255))
    picture = picture.copy()
    picture[y : y + height, x : x + width] = figure
    return picture


def shows(frame, x, y, size=(30, 80)):
    actor = x / 1280, y / 720, (x + size[0]) / 1280, (y + size[1]) / 720
    return overlap(frame.box, actor) > 0.9 * area(actor)


def frames_of(view, pictures):
    return list(framed(view, 8, enumerate(pictures)))


@VIEWS
def test_a_small_actor_is_cut_out_at_the_resolution_of_the_source(view):
    last = frames_of(view, [with_actor(scenery(), 1000 + 15 * n, 500) for n in range(4)])[-1]
    assert last.fixed and shows(last, 1045, 500) and area(last.box) < 0.03
    stripes = last.picture[112, last.picture[112, :, 0] == 255, 1]
    assert np.ptp(stripes) > 50


def test_a_view_of_scenery_keeps_the_surroundings_of_a_small_actor():
    last = frames_of(View(224, scenery=True), [with_actor(scenery(), 620 + 15 * n, 320) for n in range(4)])[-1]
    assert last.box == CENTRE


@VIEWS
def test_a_moving_camera_keeps_the_centre(view):
    wide = scenery(width=1920)
    for frame in frames_of(view, [wide[:, 130 * n : 130 * n + 1280] for n in range(4)]):
        assert not frame.fixed and frame.box == CENTRE


@VIEWS
def test_a_burnt_in_clock_is_no_actor(view):
    def at(second):
        return cv2.putText(scenery(), f"12:00:{17 * second:02}", (20, 45), cv2.FONT_HERSHEY_SIMPLEX, 1, (255,) * 3, 3)

    for frame in frames_of(view, map(at, range(4)))[1:]:
        assert (frame.fixed, frame.moved, frame.subject, frame.box) == (True, False, None, CENTRE)


def test_a_stream_follows_a_large_actor_to_the_edge():
    size = 150, 450
    pictures = [with_actor(scenery(), x, 100, size=size) for x in range(200, 1101, 150)]
    assert shows(frames_of(View(224, causal=True), pictures)[-1], 1100, 100, size)


def test_a_small_actor_beside_larger_traffic_gets_a_look_of_its_own():
    lorries = [with_actor(scenery(), 50 + 150 * n, 50, size=(250, 250)) for n in range(4)]
    pictures = [with_actor(lorry, 1100 + 30 * (n % 2), 560) for n, lorry in enumerate(lorries)]
    frames = Framer(View(224, others=4), memory=8).cut_together(list(enumerate(pictures)))
    assert not shows(frames[0], 1100, 560)
    assert any(shows(other, 1100, 560) and area(other.box) < 0.03 for other in frames[0].others)
    assert len({tuple(other.box for other in frame.others) for frame in frames}) == 1
    assert not Framer(View(224), memory=8).cut_together(list(enumerate(pictures)))[0].others

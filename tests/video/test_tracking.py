import cv2
import numpy as np
import pytest

from actiond.core.regions import centre
from actiond.video.frames import View
from actiond.video.framing import framed

FPS = 6


def yard(width=640, height=360):
    """Patches of every shade, with sharp edges."""
    patches = np.random.default_rng(0).integers(70, 170, (12, 20, 3), np.uint8)
    return cv2.resize(patches, (width, height), interpolation=cv2.INTER_NEAREST)


def figure(picture, x, y, height):
    return cv2.rectangle(picture, (round(x), y), (round(x + height / 3), y + height), (20, 20, 30), -1)


def film(scene, seconds, **size):
    """The frames of `scene(time_s, picture)`, with a sensor's noise."""
    backdrop, random = yard(**size), np.random.default_rng(1)
    noises = [random.integers(0, 7, backdrop.shape, np.uint8) for _ in range(3)]
    times_s = [number / FPS for number in range(seconds * FPS)]
    pictures = ((t, cv2.add(scene(t, backdrop.copy()), noises[n % 3])) for n, t in enumerate(times_s))
    return list(framed(View(224, causal=True, actors=True), 1, pictures))


def test_a_person_30_pixels_tall_in_1080p_is_followed_and_cut_at_source_resolution():
    frames = film(lambda t, picture: figure(picture, 900 + 24 * t, 500, 30), 4, width=1920, height=1080)
    assert {actor.id for frame in frames[6:] for actor in frame.actors} == {1}
    (actor,) = frames[-1].actors
    assert centre(actor.box) == pytest.approx((997 / 1920, 515 / 1080), abs=0.01)
    crop = actor.moving
    assert len(crop.picture) == round((crop.box[3] - crop.box[1]) * 1080) < 80


def test_someone_who_stops_is_still_there_until_they_leave():
    def visit(t, picture):
        return figure(picture, -40 + 100 * min(t, 3) + 200 * max(t - 20, 0), 150, 100)

    frames = film(visit, 25)
    resting = frames[19 * FPS]
    assert not resting.moved and [round(centre(actor.box)[0], 1) for actor in resting.actors] == [0.4]
    assert frames[-1].actors == ()


def test_two_people_are_two_actors_and_one_who_passes_does_not_carry_off_the_other():
    def scene(t, picture):
        figure(picture, 80 * min(t, 3), 200, 60)
        return figure(picture, 700 - 70 * t, 170, 80)

    frames = film(scene, 9)
    assert sorted(round(centre(actor.box)[0], 1) for actor in frames[-1].actors) == [0.2, 0.4]


def lights(t, picture):
    return (picture * (0.45 if 2 < t < 4 else 1)).astype(np.uint8)


def dusk(t, picture):
    return (picture * (1 - t / 10)).astype(np.uint8)


def infrared(t, picture):
    return picture if t < 3 else np.repeat(picture[..., :1] + 50, 3, axis=2)


def jitter(t, picture):
    across, down = np.random.default_rng(round(t * FPS)).uniform(-3, 3, 2)
    return cv2.warpAffine(picture, np.array([[1, 0, across], [0, 1, down]]), (640, 360), borderMode=cv2.BORDER_REFLECT)


def flames(t, picture):
    random = np.random.default_rng(round(t * FPS))
    for _ in range(4):
        place = 300 + int(random.integers(30)), 200 + int(random.integers(20))
        cv2.ellipse(picture, place, (8, int(random.integers(15, 40))), 0, 0, 360, (255, 240, 190), -1)
    return picture


def clock(t, picture):
    return cv2.putText(picture, f"2027-01-04 19:59:{57 + int(t):02}", (10, 24), 0, 0.7, (255, 255, 255), 2)


@pytest.mark.parametrize("nuisance", [lights, dusk, infrared, jitter, flames, clock])
def test_what_is_no_actor(nuisance):
    assert [frame.actors for frame in film(nuisance, 6)] == [()] * 6 * FPS


@pytest.mark.parametrize("nuisance", [dusk, jitter, clock])
def test_a_walker_is_seen_through_it(nuisance):
    frames = film(lambda t, picture: nuisance(t, figure(picture, 100 + 50 * t, 150, 90)), 5)
    assert [round(centre(actor.box)[0], 1) for actor in frames[-1].actors] == [0.6]


def test_a_moving_camera_is_one_actor():
    frames = film(lambda t, picture: np.roll(picture, (round(80 * t), round(130 * t)), axis=(0, 1)), 3)
    assert not frames[-1].fixed and [actor.box for actor in frames[-1].actors] == [(0, 0, 1, 1)]

import av
import numpy as np
import pytest

from actiond.video.frames import View
from actiond.video.stillness import StillnessGate

FPS = 6


def admitted(scene, seconds):
    gate, times_s = StillnessGate([View(224)]), np.arange(seconds * FPS) / FPS
    frames = (av.VideoFrame.from_ndarray(scene(time_s)).reformat(format="yuv420p") for time_s in times_s)
    return [time_s for time_s, frame in zip(times_s, frames, strict=True) if gate.admits(frame, time_s)]


def wall(time_s, rows=360):
    noise = np.random.default_rng(round(time_s * FPS)).integers(-2, 3, (rows, rows * 16 // 9, 1))
    return np.repeat(120 + noise, 3, axis=2).astype(np.uint8)


def test_a_still_picture_is_sampled_once_a_second():
    assert admitted(wall, 3) == [0, 1, 2]


@pytest.mark.parametrize(("rows", "tall"), [(360, 8), (1080, 16)])
def test_every_step_of_a_faint_distant_person_is_sampled(rows, tall):
    def scene(time_s):
        picture, left = wall(0, rows), 101 + round(time_s * FPS) * tall // 4
        if time_s >= 0.5:
            picture[101 : 101 + tall, left : left + tall // 3] -= 25
        return picture

    assert admitted(scene, 2) == pytest.approx([0, *np.arange(3, 12) / FPS])


def test_frames_are_sampled_for_a_while_after_motion():
    gate, frame = StillnessGate([View(224)]), av.VideoFrame.from_ndarray(wall(0)).reformat(format="yuv420p")
    gate.saw_motion(0)
    assert [gate.admits(frame, time_s) for time_s in (0.5, 1, 1.5, 2, 2.5)] == [True, True, True, True, False]

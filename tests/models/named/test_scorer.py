import asyncio
from dataclasses import replace

import numpy as np
import pytest

from actiond.models.base import Encoded
from actiond.models.named.lexicon import shipped_lexicon
from actiond.models.named.reading import LabelReader
from actiond.models.named.scorer import scorer_for
from actiond.models.named.sight import OPINION, see, see_sliding
from actiond.recognition.pool import InferencePool, Priority
from actiond.video.frames import Frame
from harness.data import ROOM
from harness.drawing import picture
from harness.names import at_once, read_all
from harness.siglip import load_siglip

LABELS = ["a red ball", "fighting", "sitting down", "a person", "taekwondo", "piñata", "走路", "x-" * 90, "🔥", "42"]


@pytest.fixture(scope="module")
def siglip():
    return load_siglip()


@pytest.fixture(scope="module")
def scorer(vtn, siglip):
    return lambda labels: asyncio.run(scorer_for(vtn, siglip, labels, at_once))


@pytest.fixture(scope="module")
def read(vtn, siglip):
    reader = LabelReader(shipped_lexicon(), vtn.names, siglip)
    return lambda *labels: read_all(reader, labels)


def ball(count, *, fps=8, **look):
    return [Frame(n / fps, picture(0.7 + n / fps, size=(224, 224), **look)) for n in range(count)]


def sliding_patch(pixels_down):
    """Optical flow needs texture, which the ball lacks."""
    patch = np.random.default_rng(0).integers(0, 256, (10, 8, 3), np.uint8).repeat(8, axis=0).repeat(8, axis=1)
    frames = ball(4, speed=(0, 0))
    for number, frame in enumerate(frames):
        top = 70 + number * pixels_down
        frame.picture[top : top + 80, 10:74] = patch
    return frames


def encode(vtn, frames):
    return list(map(Encoded, [frame.time_s for frame in frames], vtn.encoder()(frames), frames))


def asked(window):
    return [each.time_s for each in window if OPINION in each.features.opinions]


def test_a_labels_confidence_and_the_frames_taken_ignore_the_other_labels(vtn, scorer):
    window, random = encode(vtn, ball(4, speed=(0, 0.4))), np.random.default_rng(0)
    everything = scorer(LABELS).score(window)
    assert everything.best == 0 and everything.probabilities.sum() == pytest.approx(1)
    for size in (1, 1, 2, 5, 9):
        some = random.choice(len(LABELS), size, replace=False)
        scores = scorer([LABELS[number] for number in some]).score(window)
        np.testing.assert_allclose(scores.confidences, everything.confidences[some], atol=1e-5)
        assert scores.certainty == everything.certainty


def test_xclip_is_believed_only_where_it_can_read(read):
    assert [each.english for each in read("climbing a fence", "washing dishes")] == [1, 1]
    assert max(each.english for each in read("Geschirr spülen", "Klimmzüge", "Fallschirmspringen", "洗碗")) < 0.2


def test_what_a_label_needs_is_read_in_any_language(read):
    for label in read("emptying a bin", "lavar los platos", "洗碗"):
        assert label.needs_person > 0.5 and label.needs_movement > 0.5
    for label in read("a parked lorry", "ein Fahrrad"):
        assert label.needs_person < 0.5 and label.needs_movement < 0.5
    assert [each.anyone > 0.5 for each in read("Leute", "a person falling")] == [True, False]


def test_the_direction_of_motion_counts_even_in_mirrored_frames(vtn, siglip, read):
    down, up = read("a woman sits down", "a woman stands up")
    assert down.descent > 0.3 and up.descent < -0.3
    for sign in (1, -1):
        frames = sliding_patch(sign * 6)
        plain = see(vtn, siglip, encode(vtn, frames)).descent
        frames[1::2] = [replace(frame, picture=frame.picture[:, ::-1], mirrored=True) for frame in frames[1::2]]
        assert sign * plain > 0.5
        assert see(vtn, siglip, encode(vtn, frames)).descent == plain


def test_stillness_counts_only_against_labels_that_need_movement(vtn, scorer):
    named = scorer(["a ball rolling", "a bottle"])
    window = encode(vtn, ball(2))
    still = [replace(each, frame=replace(each.frame, fixed=True, moved=False, activity=0)) for each in window]
    for score in (named.score, named.sliding):
        ratios = score(still).confidences / score(window).confidences
        assert ratios[0] < 0.5 and ratios[1] > 0.9


def test_siglip_sees_two_frames_of_a_refined_window_and_one_in_two_seconds_of_a_stream(vtn, scorer):
    named = scorer(["a ball"])
    window = encode(vtn, ball(8))
    for step in (4, 2, 1):
        named.score(window[::step])
    assert len(asked(window)) == 2
    stream = encode(vtn, ball(18, fps=2))
    for start in range(len(stream) - 7):
        named.sliding(stream[start : start + 8])
    assert asked(stream) == [2, 4, 6, 8]


def test_a_fixed_camera_is_judged_on_what_followed_its_last_pause(vtn, siglip):
    frames = [replace(frame, fixed=True, moved=not 1.5 < frame.time_s < 2.5) for frame in ball(8, fps=2)]
    window = encode(vtn, frames)
    assert see_sliding(vtn, siglip, window).window[0].time_s == 2.5
    assert asked(window) == [3]


@pytest.mark.anyio
async def test_other_work_waits_for_one_text_while_new_labels_are_read(vtn, siglip):
    pool, pieces = InferencePool(1), []

    def compute(work):
        pieces.append(work)
        return pool.run(Priority.REQUEST, work)

    labels = [f"carrying {number} boxes" for number in range(1000)]
    reading = asyncio.create_task(scorer_for(vtn, siglip, labels, compute))
    for _ in range(8):
        before = len(pieces)
        await pool.run(Priority.JOB, lambda: None)
        assert len(pieces) - before <= 2
    assert pieces and not siglip.has_read(labels[8])
    reading.cancel()
    await pool.run(Priority.JOB, lambda: None)
    pool.close()


def test_labels_are_named_in_any_language(server, known):
    for label in ("juggling with fire", "malabares con fuego", "mit Feuer jonglieren", "玩火杂耍"):
        assert server.classify(known["juggling fire"], labels=[label, "nadar", "读书"])["action"] == label


def test_the_room_is_not_mistaken_for_what_people_do_in_it(server, data):
    assert server.classify(ROOM, labels="sitting down", duration_s=3)["action"] is None
    result = server.classify(ROOM, labels="a person standing at a table", start_s=45, duration_s=29, timeline=True)
    [visit] = result["segments"]
    assert 48 < visit["start_s"] < 55 and 63 < visit["end_s"] < 72

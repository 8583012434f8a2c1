import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from actiond.core.arrays import unit
from actiond.models.skeleton.layouts import BLAZEPOSE_JOINTS, COCO_17
from actiond.video.frames import Poses
from harness.data import ROOM
from harness.figures import figure, jumping_jacks
from harness.people import encode, load_model, read_frames, side_by_side

CLIPS = {
    "jumping jack": "ucf18/JumpingJack/v_JumpingJack_g02_c01.mp4",
    "body weight squats": "ucf18/BodyWeightSquats/v_BodyWeightSquats_g02_c01.mp4",
    "jump rope": "ucf18/JumpRope/v_JumpRope_g02_c01.mp4",
    "push ups": "ucf18/PushUps/v_PushUps_g01_c01.mp4",
}
"""From the test split."""


@pytest.fixture(scope="module")
def model():
    return load_model()


@pytest.fixture(scope="module")
def clips(model, data):
    return {label: read_frames(model, data / path) for label, path in CLIPS.items()}


@pytest.fixture(scope="module")
def windows(model, clips):
    return {label: encode(model.encoder(), frames) for label, frames in clips.items()}


def actions(model, window):
    """What each person is doing, from left to right."""
    people = sorted(model.score(window).people, key=lambda person: person.box)
    return [model.card.labels[person.scores.best] if person.scores.presence >= 0.5 else None for person in people]


def from_keypoints(model, *people, aspect=1):
    frames = [Poses(number / 8, list(row), aspect) for number, row in enumerate(zip(*people, strict=True))]
    return encode(model.keypoint_encoder(), frames)


@pytest.mark.parametrize("label", CLIPS)
def test_one_person_keeps_one_id_and_is_named(model, windows, label):
    assert {sighting.id for frame in windows[label] for sighting in frame.features} == {1}
    assert actions(model, windows[label]) == [label]


@pytest.mark.parametrize("labels", [list(CLIPS)[:2], list(CLIPS)[2:], list(CLIPS)], ids=["two", "other two", "four"])
def test_clips_side_by_side_keep_their_labels(model, clips, labels):
    assert actions(model, encode(model.encoder(), side_by_side(*map(clips.get, labels)))) == labels


def test_an_empty_room_has_no_people_and_nothing_to_learn_from(model, data):
    frames = read_frames(model, ROOM, duration_s=3)
    window = encode(model.encoder(), frames)
    scores = model.score(window)
    assert (scores.people, scores.presence, model.describe(window)) == ([], 0, None)
    assert scores.probabilities.sum() == pytest.approx(1)


def test_places_are_given_in_the_whole_picture_when_only_a_region_is_seen(model, clips, windows):
    frames = [replace(frame, box=(0.5, 0, 1, 1)) for frame in clips["jump rope"][:2]]
    (part,), (whole,) = (model.score(w).people for w in (encode(model.encoder(), frames), windows["jump rope"][:2]))
    assert part.keypoints == pytest.approx(whole.keypoints * [0.5, 1, 1] + [0.5, 0, 0], abs=1e-5)
    assert part.scores.probabilities == pytest.approx(whole.scores.probabilities, abs=1e-4)


def test_a_stream_may_change_its_size_and_shrink_to_a_pixel(model, clips):
    frame = clips["jump rope"][0]
    frames = [frame, replace(frame, picture=frame.picture[:1, :1]), replace(frame, picture=frame.picture[:2]), frame]
    assert [len(people) for people in model.encoder()(frames)] == [1, 0, 0, 1]


def test_the_models_own_keypoints_give_the_same_answer_as_the_video(model, windows):
    keypoints = [seen.body.keypoints for frame in windows["push ups"] for seen in frame.features]
    again = model.score(from_keypoints(model, keypoints, aspect=4 / 3))
    assert again.probabilities == pytest.approx(model.score(windows["push ups"]).probabilities, abs=0.05)


def test_blazepose_order_gives_the_same_answer_as_coco_order(model):
    long = np.zeros((16, 33, 3))
    long[:, [BLAZEPOSE_JOINTS.index(name) for name in COCO_17.joints]] = jumping_jacks()
    coco, blazepose = (model.score(from_keypoints(model, poses)) for poses in (jumping_jacks(), long))
    assert np.array_equal(coco.probabilities, blazepose.probabilities)


def test_someone_standing_still_has_no_action_and_leaves_the_answer_to_whoever_moves(model):
    window = from_keypoints(model, [figure(0.1)] * 16, jumping_jacks(0.9))
    assert actions(model, window) == [None, "jumping jack"]
    assert model.card.labels[model.score(window).best] == "jumping jack"


@pytest.mark.parametrize("frames", [1, 2, 5])
def test_a_short_window_is_scored(model, frames):
    scores = model.score(from_keypoints(model, jumping_jacks()[:frames]))
    assert len(scores.people) == 1
    assert scores.probabilities.sum() == pytest.approx(1, abs=1e-5)


def test_descriptions_of_one_action_lie_together(model, windows):
    drawn = unit(model.describe(from_keypoints(model, jumping_jacks())))
    assert max(windows, key=lambda label: drawn @ unit(model.describe(windows[label]))) == "jumping jack"


def test_eval_runs_without_pytorch(data, tmp_path):
    (tmp_path / "clips.csv").write_text(f"{data / CLIPS['push ups']},push ups\n")
    (tmp_path / "torch.py").write_text("raise ImportError('serving must not need PyTorch')")
    command = [sys.executable, "-m", "actiond", "eval", "skeleton-gcn", "clips.csv", "--json"]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert json.loads(finished.stdout)["top1"] == 1

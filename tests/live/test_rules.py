import random
from functools import partial

import numpy as np
import pytest

from actiond.core.errors import InvalidError
from actiond.live.camera_settings import CameraSettings, WatchChanges
from actiond.live.health import BEHIND_S, Timeliness
from actiond.live.rules import Rules
from actiond.live.zones import Alerts, scores_within
from actiond.models.cards import shipped_cards
from actiond.models.scores import ActorScores, Scores
from actiond.recognition.segments import Segmenter, Step
from actiond.schema.options import parse

URL = "rtsp://camera.example/sub"
TRIANGLE = [[0, 0], [0, 1], [1, 1]]


def camera(**fields):
    return parse(CameraSettings, {"url": URL} | fields)


def alerts(labels, **rules):
    return Alerts(None, labels, Rules(**rules), partial(Segmenter, sensitivity=0.5, rivals=False))


def step(number, confidences):
    confidences = np.array(confidences, float)
    return Step(0.5, number / 2, (number + 1) / 2, Scores(np.full(len(confidences), 0.5), confidences))


def test_four_corners_are_no_rectangle_even_after_being_stored():
    corners = [[0.1, 0.2], [0.9, 0.2], [0.9, 0.8], [0.1, 0.8]]
    stored = camera(zones={"a": corners, "b": [0.1, 0.2, 0.9, 0.8], "c": "0,0,0.5,1"}).model_dump_json()
    assert CameraSettings.model_validate_json(stored).zones == {
        "a": corners,
        "b": (0.1, 0.2, 0.9, 0.8),
        "c": (0, 0, 0.5, 1),
    }


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"zones": {"a": [[0, 0], [1, 1]]}}, "at least 3"),
        ({"zones": {"a": [[0, 0], [0.5, 0.5], [1, 1]]}}, "one line"),
        ({"zones": {"a": [[0, 0], [640, 0], [0, 360]]}}, "less than or equal to 1"),
        ({"zones": {"a": [0, 0, 1]}}, "four numbers"),
        ({"cooldown_s": {"fall": -1}}, "greater than or equal to 0"),
        ({"min_duration_s": {"flying": 5}}, "min_duration_s names 'flying'"),
    ],
)
def test_bad_rules_are_refused_with_their_cause(fields, cause):
    with pytest.raises(InvalidError, match=cause):
        camera(**fields).check_alerts(shipped_cards()["watch"])


@pytest.mark.parametrize(
    "before", [{"username": "me", "password": "p@ss"}, {"url": "rtsp://me:p@ss@camera.example/sub"}]
)
@pytest.mark.parametrize(
    ("changes", "login"),
    [
        ({"url": "rtsp://camera.example/main"}, ("me", "p@ss")),
        ({"url": URL}, ("me", "p@ss")),
        ({"password": "new"}, ("me", "new")),
        ({"url": "rtsp://you:yours@camera.example/sub"}, ("you", "yours")),
        ({"url": "rtsp://other.example/sub"}, None),
        ({"url": "rtsp://camera.example:8554/sub"}, None),
        ({"url": "rtsp://other.example/sub", "username": "me"}, ("me", "")),
    ],
)
def test_a_login_stays_with_its_host(before, changes, login):
    logins = camera(**before).changed(parse(WatchChanges, changes)).address().logins
    assert next(iter(logins), None) == login


def test_a_renamed_label_keeps_its_rules():
    renamed = camera(alert_on=["a", "b"], cooldown_s={"A": 5}, min_duration_s={"a": 1, "b": 2}).renaming("a", "b")
    assert (renamed.alert_on, renamed.cooldown_s, renamed.min_duration_s) == (["b"], {"b": 5}, {"b": 2})


def test_a_polygon_counts_those_whose_feet_are_in_it():
    inside = ActorScores((0.4, 0.0, 0.6, 0.8), np.array([0.9, 0.1]))  # its centre is outside
    outside = ActorScores((0.5, 0.2, 0.9, 0.65), np.array([1.0, 1.0]))  # a corner is inside
    scores = Scores(np.full(2, 0.5), np.ones(2), actors=[inside, outside])
    assert scores_within(TRIANGLE, scores, None).confidences.tolist() == [0.9, 0.1]


def test_each_label_has_its_own_least_duration():
    zone = alerts(["person", "fall"], min_duration_s={"Person": 30})
    raised = {event.label: (number + 1) / 2 for number in range(80) for event in zone.push(step(number, [1, 1]))}
    assert raised == {"fall": 1.5, "person": 30}


@pytest.mark.parametrize("seed", range(20))
def test_events_come_in_pairs_whatever_is_changed_meanwhile(seed):
    chance, labels, levels = random.Random(seed), ["a", "b"], dict.fromkeys("abc", 0)
    zone, heard = alerts(labels), []
    for number in range(400):
        levels[chance.choice("abc")] = chance.random()
        if chance.random() < 0.1:
            labels = chance.sample("abc", 2)
            old, zone = zone, alerts(labels, armed=chance.random() < 0.8, cooldown_s={"a": 5})
            heard += zone.take_over(old)
        for event in zone.push(step(number, [levels[label] for label in labels])):
            assert event.phase == "end" or zone.rules.armed
            if event.phase == "start" and chance.random() < 0.3:
                zone.hold_back(labels.index(event.label))
            else:
                heard.append(event)
    heard += zone.close()
    for label in "abc":
        phases = [event.phase for event in heard if event.label == label]
        assert phases and phases == ["start", "end"] * (len(phases) // 2)


def test_a_brief_lag_is_no_event_but_a_lasting_one_is():
    timeliness, verdicts = Timeliness(), []
    for second, dropping in enumerate([True] * 3 + [False] * 12 + [True, True, True, False] * 5 + [False] * 12):
        timeliness.predicted(second)
        verdicts.append(timeliness.check(second, dropping=dropping))
    assert True not in verdicts[: 15 + BEHIND_S] and True in verdicts and verdicts[-1] is False

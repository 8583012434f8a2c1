from functools import partial
from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from actiond.live.zones import Alerts, Rules
from actiond.models.scores import ActorScores, Scores
from actiond.recognition.segments import Segmenter, Step


def scores(letter):
    """`A` and `B` are sure, `a` is too weak to start anything, `_` is weaker still, and `.` is nothing."""
    presence = {"a": 0.3, "_": 0.1, ".": 0}.get(letter, 0.9)
    return Scores.among(np.array([0.02, 0.98] if letter == "B" else [0.98, 0.02]), presence)


def steps(moments, *, step_s=1, still=False):
    return [Step(step_s, n * step_s, (n + 1) * step_s, each, still) for n, each in enumerate(moments)]


def found(segmenter, some_steps):
    changes = [change for step in some_steps for change in segmenter.push(step)] + segmenter.close()
    assert sorted(phase for phase, _ in changes) == ["end"] * (len(changes) // 2) + ["start"] * (len(changes) // 2)
    return [("AB"[episode.label], episode.start_s, episode.end_s) for phase, episode in changes if phase == "end"]


def segments(seconds, *, still=False, sensitivity=0.5):
    return found(Segmenter({0: 2, 1: 2}, sensitivity=sensitivity), steps(map(scores, seconds), still=still))


def test_an_action_needs_more_to_start_than_to_go_on():
    assert segments("aaaAAaaa....") == [("A", 3, 8)]


def test_blips_are_dropped_and_short_gaps_closed():
    assert segments("B....AA..AABAA...AABBB") == [("A", 5, 14), ("A", 17, 19), ("B", 19, 22)]


def test_the_highest_sensitivity_still_tells_actions_apart():
    assert segments("AAABBB", sensitivity=1) == [("A", 0, 3), ("B", 3, 6)]


def test_stillness_keeps_an_action_open_unless_it_is_plainly_gone():
    assert segments("AA______....") == [("A", 0, 2)]
    assert segments("AA______....", still=True) == [("A", 0, 8)]


def test_a_still_picture_holds_a_label_that_it_singles_out_but_starts_none():
    def among_400(probability, presence):
        return Scores.among(np.array([probability, *[(1 - probability) / 399] * 399]), presence)

    def ends(moments):
        return [end_s for _, _, end_s in found(Segmenter({0: 2}, sensitivity=0.5), steps(moments, still=True))]

    seen = [among_400(0.9, 0.9)] * 2
    assert ends(seen + [among_400(0.13, 0)] * 6) == [8]
    assert ends(seen + [among_400(0.12, 0)] * 6) == [2]
    assert ends([among_400(0.9, 0)] * 6) == []


@given(st.text("ABa.", max_size=40))
def test_segments_are_long_enough_and_never_overlap(seconds):
    found = segments(seconds)
    assert all(end - start >= 2 for _, start, end in found) and all(a[2] <= b[1] for a, b in pairwise(found))


def test_a_rival_takes_over_although_the_first_label_lingers():
    climbing = Scores.among(np.array([0.25, 0.75]), 0.9)
    moments = steps([scores("A")] * 4 + [climbing] * 60)
    assert found(Segmenter({0: 2, 1: 2}, sensitivity=0.5), moments) == [("A", 0, 4), ("B", 4, 64)]
    assert found(Segmenter({1: 2}, sensitivity=0.5), moments) == [("B", 4, 64)]


def test_an_unwanted_label_does_not_hide_a_wanted_one_that_happens_too():
    both = Scores(np.array([0.9, 0.1]), np.array([0.95, 0.7]))
    assert found(Segmenter({1: 2}, sensitivity=0.5), steps([both] * 3)) == [("B", 0, 3)]


def test_the_least_length_counts_only_the_time_seen():
    glimpses = steps(map(scores, "A...." * 19), step_s=0.5)
    assert found(Segmenter({0: 10}, sensitivity=0.5), glimpses) == []
    assert found(Segmenter({0: 9.5}, sensitivity=0.5), glimpses) == [("A", 0, 45.5)]


def test_the_two_ends_of_a_brief_action_count_only_if_it_came_out_of_stillness():
    def brief(*, after_stillness):
        seen = [Step(0.5, 0.25, 1.25, scores("A")), Step(0.5, 0.75, 1.75, scores("A"))]
        return found(Segmenter({0: 1.5}, sensitivity=0.5), [Step(0.5, 0, 0.75, scores("."), after_stillness), *seen])

    assert brief(after_stillness=True) == [("A", 0.25, 1.75)]
    assert brief(after_stillness=False) == []


def test_independent_labels_overlap_and_a_latched_one_is_not_bridged():
    moments = steps(Scores(np.array([0.5, 0.5]), np.array([0.9, 0.9]) * seen) for seen in (1, 1, 0, 1, 1))
    segmenter = Segmenter({0: 2, 1: 2}, sensitivity=0.5, rivals=False, latched=[1])
    assert found(segmenter, moments) == [("B", 0, 2), ("A", 0, 5), ("B", 3, 5)]


def test_a_detector_dates_an_action_from_when_it_first_saw_it():
    actor = ActorScores((0.1, 0.2, 0.3, 0.4), np.array([0.9]), since_s=np.array([7.0]))
    step = Step(0.5, 8.5, 9, Scores(np.ones(1), actor.confidences, actors=[actor]))
    ((phase, episode),) = Segmenter({0: 1.5}, sensitivity=0.5, rivals=False).push(step)
    assert (phase, episode.start_s, episode.box) == ("start", 7, actor.box)


def alerts(seconds, **rules):
    zone = Alerts(None, ["A", "B"], Rules(**rules), partial(Segmenter, sensitivity=0.5))
    events = [(n, event) for n, step in enumerate(steps(map(scores, seconds))) for event in zone.push(step)]
    return [(n, event.phase, event.label) for n, event in events + [(len(seconds), e) for e in zone.close()]]


def test_only_wanted_labels_alert():
    assert alerts("AAABBB", alert_on=["b"]) == [(4, "start", "B"), (6, "end", "B")]


def test_a_cooldown_hides_a_repeat_but_not_one_that_outlasts_it():
    assert alerts("AA...AA...AAAAAA", cooldown_s=12) == [
        (1, "start", "A"),
        (4, "end", "A"),
        (13, "start", "A"),
        (16, "end", "A"),
    ]

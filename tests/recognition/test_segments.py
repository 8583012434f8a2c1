import asyncio
from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from actiond.live.zones import Alerts, Rules
from actiond.models.base import Encoded
from actiond.models.scores import Scores
from actiond.recognition.segments import Segmenter
from actiond.recognition.windows import sliding_windows


def scores(letter):
    """`A` and `B` are sure, `a` is too weak to start anything, `_` is weaker still, and `.` is nothing."""
    presence = {"a": 0.3, "_": 0.1, ".": 0}.get(letter, 0.9)
    return Scores.among(np.array([0.02, 0.98] if letter == "B" else [0.98, 0.02]), presence)


def segments(seconds, *, still=False, sensitivity=0.5):
    segmenter = Segmenter(sensitivity=sensitivity, min_length_s=2, max_gap_s=2)
    changes = [c for n, letter in enumerate(seconds) for c in segmenter.push(n, n + 1, scores(letter), still=still)]
    changes += segmenter.close()
    assert [phase for phase, _ in changes] == ["start", "end"] * (len(changes) // 2)
    return [("AB"[episode.label], episode.start_s, episode.end_s) for phase, episode in changes if phase == "end"]


def test_an_action_needs_more_to_start_than_to_go_on():
    assert segments("aaaAAaaa....") == [("A", 3, 8)]


def test_blips_are_dropped_and_short_gaps_closed():
    assert segments("B....AA..AABAA...AABBB") == [("A", 5, 14), ("A", 17, 19), ("B", 19, 22)]


def test_the_highest_sensitivity_still_tells_actions_apart():
    assert segments("AAABBB", sensitivity=1) == [("A", 0, 3), ("B", 3, 6)]


def test_stillness_keeps_an_action_open_unless_it_is_plainly_gone():
    assert segments("AA______....") == [("A", 0, 2)]
    assert segments("AA______....", still=True) == [("A", 0, 8)]


@given(st.text("ABa.", max_size=40))
def test_segments_are_long_enough_and_never_overlap(seconds):
    found = segments(seconds)
    assert all(end - start >= 2 for _, start, end in found) and all(a[2] <= b[1] for a, b in pairwise(found))


def alerts(seconds, **rules):
    zone = Alerts(None, ["A", "B"], 0.5, Rules(**rules))
    events = [(n, e) for n, letter in enumerate(seconds) for e in zone.push(n, n + 1, scores(letter), still=False)]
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


@given(st.integers(1, 40), st.integers(1, 16), st.integers(1, 16), st.integers(1, 9))
def test_sliding_windows_tile_the_span(frames, size, hop, batch):
    async def batches():
        for start in range(0, frames, batch):
            yield [Encoded(n + 0.5, n) for n in range(start, min(start + batch, frames))]

    async def collect():
        return [
            s async for some in sliding_windows(batches(), (0, frames), size=size, hop=min(hop, size)) for s in some
        ]

    steps = asyncio.run(collect())
    assert (steps[0].start_s, steps[-1].end_s) == (0, frames) and all(a.end_s == b.start_s for a, b in pairwise(steps))
    for step in steps:
        assert len(step.window) <= size
        assert set(range(int(step.start_s), int(step.end_s))) <= {frame.features for frame in step.window}

"""The index's parts that need no model."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from actiond.core.arrays import unit
from actiond.library import entries as codes
from actiond.library.exports import clip_name
from actiond.library.moments import LONGEST_S, Match, moments_of
from actiond.library.survey.looks import Look
from actiond.library.survey.process import survey
from harness.library import yard


def test_four_bits_keep_cosines_even_of_vectors_with_outliers():
    random = np.random.default_rng(0)
    pictures, motions = random.normal(size=(600, 768)), random.normal(size=(600, 512))
    pictures[:, 7] += 20
    pictures, motions = unit(pictures), unit(motions)
    entries = np.zeros(600, codes.ENTRY)
    codes.set_vectors(entries, pictures, motions)
    query = codes.Query(unit(random.normal(size=768)), unit(random.normal(size=512)), 0, 1)
    errors = codes.logits(entries, query) - (pictures @ query.picture + motions @ query.motion + 1)
    assert errors.std() < 0.007 and abs(errors.mean()) < 0.003
    for decoded, exact in zip(codes.vectors_of(entries), (pictures, motions), strict=True):
        assert (decoded * exact).sum(axis=1).min() > 0.985


def test_the_stored_form_changes_only_with_its_number():
    entries = np.zeros(1, codes.ENTRY)
    codes.set_vectors(entries, np.eye(768)[5:6], np.eye(512)[9:10])
    assert (codes.FORMAT, entries.itemsize, entries.tobytes()[:8].hex()) == (1, 672, "a5c4c4c4c4c4c4c4")


def test_neighbours_merge_and_a_setting_does_not_stretch_an_actor():
    matches = [
        Match("a", 10, 15, 3, False),
        Match("b", 40, 44, 2.5, True),
        Match("b", 0, 200, 2, False),
        Match("a", 15, 20, 0.5, follows_cut=True),
        Match("a", 20, 25, -0.4, follows_cut=True),
        Match("a", 5, 10, -2, False),
    ]
    spans = [(moment.start_s, moment.end_s) for moment in moments_of(matches)]
    assert spans == [(10, 20), (40, 44), (0, 200), (20, 25), (5, 10)]


@given(st.lists(st.tuples(st.integers(1, 60), st.floats(-8, 8)), min_size=1, max_size=40))
def test_a_videos_scenes_each_fall_in_exactly_one_moment(scenes):
    ends_s = np.cumsum([length_s for length_s, _ in scenes]).tolist()
    matches = [
        Match("a", end_s - length_s, end_s, logit, False)
        for (length_s, logit), end_s in zip(scenes, ends_s, strict=True)
    ]
    spans = sorted((m.start_s, m.end_s) for m in moments_of(sorted(matches, key=lambda match: -match.logit)))
    assert [start_s for start_s, _ in spans] == [0, *(end_s for _, end_s in spans[:-1])]
    assert spans[-1][1] == ends_s[-1] and max(end_s - start_s for start_s, end_s in spans) <= LONGEST_S


@given(st.text())
def test_a_clips_name_is_one_ordinary_files(source):
    name = clip_name(source, 1, 2)
    assert not set(name) & set('/\\<>:"|?*\n\r\0') and name[0] not in ".- " and len(name.encode()) < 200


@pytest.mark.anyio
async def test_a_fixed_camera_costs_one_look_and_a_few_for_each_visit(tmp_path):
    path = yard(tmp_path / "yard.mp4", seconds=400, visits=[100, 301], fps=2)
    stretches = [stretch async for stretch, _ in survey(path, (0, math.inf), patience_s=120)]
    looks = [look for stretch in stretches for look in stretch.looks if isinstance(look, Look)]
    assert [look.is_setting for look in looks].count(True) == 1 and len(looks) <= 5
    assert {round(look.start_s, -2) for look in looks if look.box} == {100, 300}
    assert stretches[-1].end_s == 400

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from actiond.core.arrays import unit
from actiond.models.background import against_background
from actiond.models.familiarity import USUAL_MARGINS, Familiarity, feature_space
from actiond.models.scores import Scores
from actiond.models.shots import TYPICAL_PROMINENCE, Shot, least_prominence, shot_of_frames
from actiond.video.frames import Frame


def near(vector, count, random):
    return unit(vector + random.normal(0, 0.2 / np.sqrt(len(vector)), (count, len(vector))))


@pytest.mark.parametrize("name", USUAL_MARGINS)
def test_a_window_must_be_nearer_to_its_labels_examples_than_to_ordinary_footage(name):
    space, random = feature_space(name), np.random.default_rng(0)
    first, second = unit(random.normal(size=(2, len(space.centre))))
    examples = np.concatenate([near(first, 3, random), near(second, 3, random)])
    familiarity = Familiarity(space, examples, np.repeat([0, 1], 3))
    (window,) = near(first, 1, random)
    assert familiarity.margin(window, 0) > space.usual_margin
    assert familiarity.margin(window, 0) > familiarity.margin(window, 1) + 0.3
    assert familiarity.margin(space.centre + space.ordinary[0] / 2, 0) < 0


def test_examples_that_look_ordinary_lower_the_margin_that_is_asked_for():
    space = feature_space("vtn")
    assert space.least_margin(np.full(10, 0.5)) == space.usual_margin
    assert space.least_margin(np.full(10, -0.2)) < -0.2
    assert space.least_margin(np.zeros(0)) < 0


def test_small_actors_count_against_a_window_unless_the_examples_had_them_too():
    distant, close = Shot(True, 0.005, 0.1), Shot(True, 0.2, 0.9)
    assert distant.log_odds(least_prominence([close] * 5)) < -5
    assert distant.log_odds(least_prominence([distant] * 5)) == pytest.approx(0, abs=1e-5)
    assert close.log_odds(TYPICAL_PROMINENCE) == Shot().log_odds(TYPICAL_PROMINENCE) == 0


def test_only_a_fixed_camera_can_be_known_to_be_still():
    picture = np.zeros((1, 1, 3), np.uint8)
    first, later = Frame(0, picture, activity=0), Frame(1, picture, fixed=True, activity=0)
    assert shot_of_frames([first]).movement_factor() == 1
    assert shot_of_frames([first, later]).movement_factor() < 0.5


@given(st.floats(0, 1), st.floats(0, 1))
def test_one_action_is_ranked_against_none_and_named_only_if_it_wins(probability, presence):
    scores = against_background(Scores.among(np.array([probability, 1 - probability]), presence), ("fall", "none"))
    fall, none = scores.confidences
    assert none == 0 and fall <= presence + 1e-9
    assert fall < 0.5 or probability >= 0.5
    assert fall >= presence * probability - 1e-6

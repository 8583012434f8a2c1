"""What the built-in models say of fixed cameras on which nothing that they know is happening."""

import pytest

from actiond.recognition.engine import Engine
from actiond.schema.options import ClassifyOptions

pytestmark = pytest.mark.anyio


async def classify(settings, path, **options):
    async with Engine.start(settings) as engine:
        return await engine.classify(path, ClassifyOptions(**options))


async def test_three_still_bottles_are_not_being_opened(settings, data):
    result = await classify(settings, data / "formats/intel_static_camera/bottle-detection.mp4", duration_s=4)
    assert "bottle" in result.predictions[0].label
    assert result.action is None


@pytest.mark.parametrize("model", ["vtn", "everyday", "nl-i3d", "conv-pool", "skeleton-gcn"])
async def test_traffic_on_a_camera_that_nothing_was_fitted_to_gives_no_segment(settings, data, model):
    road = data / "calm/nobody/highway_shadows.avi"
    result = await classify(settings, road, model=model, timeline=True, duration_s=4)
    assert result.segments == []


async def test_everyday_tells_push_ups_from_someone_lying_after_a_fall(settings, data):
    push_ups = await classify(settings, data / "ucf18/PushUps/v_PushUps_g01_c01.mp4", model="everyday")
    fall = await classify(settings, data / "urfall/fall-01.mp4", model="everyday")
    assert push_ups.action == "push ups"
    assert fall.action != "push ups"

"""What is kept about a taught model, and what is said about it."""

import cv2
import numpy as np
import pytest

from actiond.core.errors import ConflictError
from actiond.schema.examples import Example
from harness.drawing import draw


@pytest.fixture(scope="module")
def balls(tmp_path_factory):
    """Three balls that fall, then three that rise."""
    folder = tmp_path_factory.mktemp("balls")
    colours = [(230, 60, 40), (40, 200, 60), (240, 220, 30)]
    looks = [{"speed": (0, speed), "colour": colour} for speed in (0.3, -0.3) for colour in colours]
    return [draw(folder / f"{number}.mp4", seconds=1, **look) for number, look in enumerate(looks)]


@pytest.mark.anyio
async def test_an_upload_that_began_before_a_removal_does_not_bring_the_model_back(services):
    examples = services.examples
    example = Example(id="one", label="waving", source="one.mp4", base="vtn", window_s=2)
    assert await examples.states.create("mine", "vtn") and not await examples.states.create("mine", "vtn")
    began = await examples.states.get("mine")
    await examples.remove_all("mine")
    with pytest.raises(ConflictError, match="deleted"):
        await examples.add("mine", example, b"frames", removals=began.removals)
    assert await examples.models() == await examples.states.models() == []
    assert await services.blobs.names("example-reels") == []

    await examples.add("mine", example, b"frames", removals=(await examples.states.get("mine")).removals)
    assert await examples.states.models() == ["mine"]


def test_a_new_model_needs_a_free_name_and_clips_of_some_length(server, balls, tmp_path):
    assert server.upload("/models/fresh/examples", balls[0], label="a", create=False).status_code == 404
    statuses = [server.http.post("/models", json={"name": name}).status_code for name in ("fresh", "fresh", "vtn")]
    assert statuses == [201, 409, 409]
    blink = draw(tmp_path / "blink.mp4", seconds=0.04, fps=25)
    assert "too short" in server.upload("/models/fresh/examples", blink, label="a").text

    example = server.upload("/models/fresh/examples", balls[0], label="a", create=False).json()
    assert (example["previous_label"], example["duration_s"]) == (None, pytest.approx(1, abs=0.1))
    assert server.upload("/models/fresh/examples", balls[0], label="b").json()["previous_label"] == "a"
    picture = server.http.get(f"/models/fresh/examples/{example['id']}/picture").content
    assert cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_COLOR)[..., 2].max() > 200  # the red ball
    assert server.http.delete("/models/fresh").status_code == 204
    assert server.http.get(f"/models/fresh/examples/{example['id']}/picture").status_code == 404


def test_a_fit_is_reported_renamed_and_outdated_and_outlasts_its_examples(server, balls):
    http = server.http
    for path, label in zip(balls, ["down", "down", "down", "up", "up", "down"], strict=True):
        server.upload("/models/ways/examples", path, label=label).raise_for_status()
    report = http.post("/models/ways/fit").json()
    assert len(report["mistakes"]) == round(6 * (1 - report["accuracy"])) > 0  # the last clip is mislabelled
    for mistake in report["mistakes"]:
        assert mistake["answer"] != mistake["label"] == ("up" if mistake["source"] in ("3.mp4", "4.mp4") else "down")
    assert http.get("/models/ways/fit").json() == report
    server.upload("/models/ways/examples", balls[0], label="down")  # which changes nothing
    assert not http.get("/models/ways").json()["outdated"]

    camera = {"url": f"{server.url}/no-camera", "model": "ways", "alert_on": ["up"]}
    http.put("/cameras/stairs", json=camera).raise_for_status()
    model = http.post("/models/ways/rename-label", json={"label": "UP", "to": "rising"}).json()
    assert (model["labels"], model["outdated"], model["cameras"]) == (["down", "rising"], False, ["stairs"])
    assert http.get("/cameras/stairs").json()["alert_on"] == ["rising"]
    http.delete("/cameras/stairs")

    for example in http.get("/models/ways/examples").json()["items"]:
        http.delete(f"/models/ways/examples/{example['id']}")
    model = http.get("/models/ways").json()
    assert model["taught"] and model["outdated"] and not http.get("/models/everyday").json()["taught"]
    assert http.delete("/models/ways").status_code == 204 and http.get("/models/ways/fit").status_code == 404

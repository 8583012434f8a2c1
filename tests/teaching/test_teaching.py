import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from websockets.sync.client import connect

from actiond.models.cards import shipped_cards
from actiond.models.digests import description_digest
from actiond.models.taught.fitting import fit
from actiond.models.taught.head import Head
from actiond.models.taught.lesson import Lesson
from harness.drawing import draw, jpeg, picture
from harness.mocks import messages
from harness.service import Actiond

SPEEDS = {"fällt": (0, 0.3), "Rising": (0, -0.3)}


@pytest.fixture(scope="module")
def balls(tmp_path_factory):
    """Balls that differ by label only in which way they go. The last of each is for testing."""
    folder = tmp_path_factory.mktemp("balls")
    colours = [(230, 60, 40), (40, 200, 60), (240, 220, 30), (220, 130, 60)]
    return {
        label: [draw(folder / f"{speed[1]}-{n}.mp4", speed=speed, colour=colour) for n, colour in enumerate(colours)]
        for label, speed in SPEEDS.items()
    }


def teach(api, name, balls):
    for label, paths in balls.items():
        for group, path in enumerate(paths[:-1]):
            assert api.upload(f"/models/{name}/examples", path, label=label, group=group).status_code == 201
    return api.http.post(f"/models/{name}/fit").raise_for_status().json()


def test_a_taught_model_learns_motion_and_serves_everywhere(service, balls, tmp_path):
    api, other = service.api, service.other_api
    report = teach(api, "balls", balls)
    assert report["accuracy"] == 1 and report["confusion"]["Rising"] == {"Rising": 3}
    for label, paths in balls.items():
        assert other.upload("/classify", paths[-1], model="balls").json()["action"] == label
    assert api.classify(draw(tmp_path / "still.mp4", speed=(0, 0)), model="balls")["action"] is None
    with connect(f"{other.ws_url}/live?model=balls") as socket:
        socket.send(jpeg(picture(0)))
        assert len(messages(socket, lambda message: message["type"] == "prediction")[-1]["predictions"]) == 2
    assert "fixed labels" in api.upload("/classify", balls["Rising"][0], model="balls", labels="x").text

    for path in balls["Rising"][:2]:  # the same videos again, under another label
        api.upload("/models/balls/examples", path, label="None")
    examples = other.http.get("/models/balls/examples").json()["items"]
    assert sorted(example["label"] for example in examples) == ["Rising", *["fällt"] * 3, "none", "none"]
    rising = next(example for example in examples if example["label"] == "Rising")
    assert other.http.delete(f"/models/balls/examples/{rising['id']}").status_code == 204
    assert other.http.post("/models/balls/fit").json()["labels"] == ["fällt"]
    assert api.upload("/classify", balls["Rising"][-1], model="balls").json()["action"] is None
    assert api.http.delete("/models/balls").status_code == 204 and other.http.get("/models/balls").status_code == 404


def test_a_taught_model_survives_a_restart_and_refits_for_a_new_encoder(vtn, balls, tmp_path):
    with Actiond(tmp_path) as server:
        version = teach(server, "kept", balls)["version"]
    server.sql("UPDATE models SET card = json_set(card, '$.network.encoder', 'older')")
    for path in (server.data_dir / "descriptions/kept").iterdir():
        path.write_bytes(path.read_bytes().replace(description_digest(vtn.card).encode(), b"older-digest"))
    with Actiond(tmp_path) as server:
        result = server.classify(balls["Rising"][-1], model="kept")
    assert result["action"] == "Rising" and result["model_version"] != version
    assert server.sql("SELECT json_extract(card, '$.network.encoder') FROM models") == [(description_digest(vtn.card),)]


def test_mistakes_are_explained(server, videos):
    assert server.upload("/models/vtn/examples", videos.short, label="a").status_code == 409
    assert server.http.delete("/models/vtn").status_code == 409
    assert "lower-case" in server.upload("/models/My Model/examples", videos.short, label="a").text
    assert "label" in server.upload("/models/m/examples", videos.short).text
    assert server.http.post("/models/m/fit").status_code == 404
    server.upload("/models/m/examples", videos.short, label="none")
    assert "other than `none`" in server.http.post("/models/m/fit").text
    server.http.delete("/models/m")


def test_everyday_was_taught_on_the_encoder_that_ships(server, data):
    cards = shipped_cards()
    assert cards["everyday"].network["encoder"] == cards["vtn"].digest and len(cards["everyday"].labels) == 37
    assert server.classify(data / "ucf18/Biking/v_Biking_g01_c02.mp4", model="everyday")["action"] == "biking"


@given(st.lists(st.integers(1, 6), min_size=1, max_size=4), st.integers(0, 5))
def test_any_handful_of_examples_fits_and_recalls_itself(sizes, seed):
    random = np.random.default_rng(seed)
    classes = np.repeat(np.arange(len(sizes)), sizes)
    rows = random.normal(size=(len(sizes), 64))[classes] + random.normal(0, 0.1, (len(classes), 64))
    head, _ = fit(Lesson(rows, classes, np.arange(len(rows)), (), None, rows[:0], len(sizes)))
    stored = Head.from_bytes(head.to_bytes())
    for row, truth in zip(rows, classes, strict=True):
        probabilities, presence = stored.judge(row, (), len(sizes))
        assert probabilities.argmax() == truth and probabilities.sum() == pytest.approx(1) and presence > 0.5

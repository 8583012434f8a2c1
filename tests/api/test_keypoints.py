import json
import time

from websockets.sync.client import connect

from harness.figures import figure, jumping_jacks
from harness.mocks import messages

MODEL = "skeleton-gcn"


def frames(*people):
    """In pixels, at 8 frames a second."""
    return [
        {"width": 500, "height": 500, "time_s": n / 8, "people": [(p * [500, 500, 1]).tolist() for p in row]}
        for n, row in enumerate(zip(*people, strict=True))
    ]


def actions(result):
    return [person["action"] for person in sorted(result["people"], key=lambda person: person["box"])]


def test_keypoints_are_classified_person_by_person(server):
    body = {"frames": frames([figure(0.1)] * 16, jumping_jacks(0.7))}
    result = server.http.post("/classify", json=body | {"model": MODEL}).json()
    assert result["action"] == "jumping jack" and actions(result) == [None, "jumping jack"]
    assert "needs pictures" in server.http.post("/classify", json=body).json()["detail"]


def test_keypoints_stream(server):
    with connect(f"{server.ws_url}/live?model={MODEL}") as socket:
        for frame in frames(jumping_jacks() + jumping_jacks()):
            socket.send(json.dumps(frame))
            time.sleep(1 / 8)
        named = messages(socket, lambda message: message.get("action") == "jumping jack")[-1]
    assert actions(named) == ["jumping jack"]


def test_a_model_taught_on_poses_names_each_person(server, data):
    for label, name in {"jacks": "JumpingJack", "squats": "BodyWeightSquats"}.items():
        for video in sorted((data / "ucf18" / name).iterdir())[::4][:3]:
            server.upload("/models/drills/examples", video, label=label, base=MODEL).raise_for_status()
    server.http.post("/models/drills/fit").raise_for_status()
    body = {"frames": frames(jumping_jacks(0.2), jumping_jacks(0.8)), "model": "drills"}
    people = server.http.post("/classify", json=body).json()["people"]
    server.http.delete("/models/drills")
    assert [person["predictions"][0]["label"] for person in people] == ["jacks", "jacks"]

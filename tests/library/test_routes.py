"""The library over HTTP."""

import csv
import io
import json
import sqlite3
import time
from contextlib import closing
from itertools import cycle, islice

import av
import pytest
from ulid import ULID

from harness.crashes import restart
from harness.drawing import jpeg
from harness.library import SHAPES, add, overlap_share, scenes, shape
from harness.processes import wait_for
from harness.service import Actiond
from tests.conftest import need_module

AWKWARD_NAME = "=SUM(1) täpe * 7.mp4"


@pytest.fixture(scope="session")
def tape(tmp_path_factory):
    path = tmp_path_factory.mktemp("tape") / AWKWARD_NAME
    return scenes(path, ("a red ball", 4), ("a blue square", 9), ("a green triangle", 3))


@pytest.fixture(scope="module")
def library(vtn, tape, site, tmp_path_factory):
    """A server of its own, which holds the tape and a second video of the triangle."""
    folder = tmp_path_factory.mktemp("library")
    with Actiond(folder, allow_hosts="127.0.0.1") as server:
        assert "Nothing has been indexed" in server.wait_ready().http.get("/search?q=ball").json()["detail"]
        server.tape = add(server, tape, folder="/tapes//1994/")
        server.other = add(server, scenes(folder / "other.mp4", ("a green triangle", 2)))
        yield server


def find(server, text, **options):
    return server.http.get("/search", params={"q": text, **options}).raise_for_status().json()["items"]


def test_a_video_is_added_found_cut_and_deleted(service, tape):
    api, other = service.api, service.other_api
    accepted = api.upload("/videos", tape)
    assert (accepted.status_code, accepted.headers["location"]) == (202, f"/jobs/{accepted.json()['id']}")
    video = api.finished(accepted.json()["id"], 600)["result"]
    assert other.http.get(f"/videos/{video['id']}").json() == video
    assert (video["source"], video["status"], video["duration_s"]) == (AWKWARD_NAME, "ready", 16)
    assert "setting" in [tag["kind"] for tag in video["tags"]]

    hit = find(other, "a blue square", video=video["id"], since="2020-01-01")[0]
    assert overlap_share(hit, 4, 13) > 0.9
    assert other.http.get(hit["thumbnail_url"]).content.startswith(b"\xff\xd8")
    with av.open(io.BytesIO(other.http.get(hit["clip_url"]).content)) as clip:
        assert abs(clip.duration / av.time_base - 9) < 0.6
        red, _, blue = next(clip.decode(video=0)).to_ndarray(format="rgb24")[96, 128].tolist()
    assert blue > red + 100
    assert find(other, "a blue square", folder="elsewhere") == []

    assert other.http.delete(f"/videos/{video['id']}").status_code == 204
    assert [api.http.get(hit[name]).status_code for name in ("thumbnail_url", "clip_url")] == [404, 404]
    assert find(api, "a blue square", min_confidence=0) == []
    assert not [path for each in service.processes for path in each.data_dir.rglob(video["id"])]
    wait_for(lambda: not service.uploads(), 30, "the upload to be deleted")


@pytest.mark.parametrize("text", ["a red ball", "una pelota roja", "红色的球"])
def test_any_language_finds_the_moment(library, text):
    hit = find(library, text, min_confidence=0)[0]  # a flat drawing is not always sure to be a ball
    assert hit["video"] == library.tape["id"] and overlap_share(hit, 0, 4) > 0.8


def test_nothing_is_said_to_match_what_is_not_there(library):
    answer = library.http.get("/search?q=a giraffe in the savannah").json()
    assert answer["items"] == [] and "Nothing matches" in answer["detail"]
    assert find(library, "a giraffe in the savannah", min_confidence=0)


def test_filters_narrow_a_search(library):
    def found(**options):
        return {hit["source"] for hit in find(library, "a green triangle", **options)}

    assert found() == found(since=time.time() - 3600) == found(until="2100-01-01") == {AWKWARD_NAME, "other.mp4"}
    assert found(folder="tapes") == found(folder="tapes/1994") == found(folder="1994") == {AWKWARD_NAME}
    assert found(video=library.other["id"]) == {"other.mp4"}
    for nowhere in ({"folder": "tap"}, {"folder": "%"}, {"camera": "door"}, {"until": "2001-01-01"}):
        assert not found(**nowhere)


def test_a_photo_a_clip_or_a_hit_is_an_example(library, tmp_path):
    photo = library.http.post("/search", files={"file": ("photo.jpg", jpeg(shape("a blue square")))}).json()
    assert overlap_share(photo["items"][0], 4, 13) > 0.9
    clip = library.upload("/search", scenes(tmp_path / "ball.mp4", ("a red ball", 2))).json()
    assert overlap_share(clip["items"][0], 0, 4) > 0.8
    moment = {"video": library.tape["id"], "start_s": 13, "end_s": 16}
    assert library.http.post("/search", json=moment).json()["items"][0]["video"] == library.other["id"]


def test_names_stay_text_in_exports_and_headers(library):
    hits = find(library, "a green triangle")
    table = library.http.get("/search?q=a green triangle&format=csv").content.decode("utf-8-sig")
    assert {row["source"] for row in csv.DictReader(io.StringIO(table))} == {f"'{AWKWARD_NAME}", "other.mp4"}

    edl = library.http.get("/search", params={"q": "a green\ntriangle", "format": "edl", "fps": 25}).text
    timeline = need_module("opentimelineio").adapters.read_from_string(edl, "cmx_3600", rate=25)
    assert timeline.name == "a green triangle"
    for clip, hit in zip(timeline.find_clips(), hits, strict=True):
        assert clip.name == hit["source"]
        assert clip.source_range.start_time.to_seconds() == pytest.approx(hit["start_s"], abs=0.04)
        assert clip.source_range.end_time_exclusive().to_seconds() == pytest.approx(hit["end_s"], abs=0.04)

    part = library.http.get(f"/videos/{library.tape['id']}/clip?start_s=1&end_s=2", headers={"range": "bytes=0-99"})
    assert (part.status_code, len(part.content)) == (206, 100)
    assert part.headers["content-disposition"].endswith("%3DSUM%281%29%20t%C3%A4pe%20_%207%201.0-2.0.mp4")


def test_the_same_bytes_are_one_video(library, tape, site):
    site.pages["/tape.mp4"] = tape.read_bytes()
    job = library.http.post("/videos", json={"url": f"{site.url}/tape.mp4"}).json()
    assert library.finished(job["id"])["result"]["id"] == add(library, tape)["id"] == library.tape["id"]
    assert library.http.get(f"/jobs/{job['id']}/result").json()["id"] == library.tape["id"]
    assert len(library.http.get("/videos").json()["items"]) == 2


def test_bad_requests_are_explained_and_leave_nothing(library, tape):
    http, id = library.http, library.tape["id"]
    job = library.finished(http.post("/videos", content=b"no video at all").json()["id"])
    assert job["status"] == "failed" and "not a video" in job["error"]
    assert len(http.get("/videos").json()["items"]) == len(list((library.data_dir / "videos").iterdir())) == 2
    refusals = [
        http.post("/videos", json={"path": str(tape)}),
        http.post("/videos", json={"url": tape.as_uri()}),
        http.post("/videos", json={"url": "rtsp://127.0.0.1:9/camera"}),
        http.post("/search", json={}),
        http.post("/search", json={"like": str(tape)}),
        http.post("/search", json={"video": id, "start_s": 500}),
        http.post("/search", content=b"no video at all"),
        http.get("/search?q=%20"),
        http.get(f"/videos/{id}/clip?start_s=5&end_s=4"),
        http.get(f"/videos/{id}/clip?start_s=500"),
    ]
    assert [response.status_code for response in refusals] == [422] * len(refusals)
    assert http.post("/search", json={"video": "missing"}).status_code == 404


def test_an_upload_is_indexed_again_when_an_encoder_changes(library):
    id, runs = library.other["id"], "SELECT run FROM index_parts WHERE video = ?"
    before = library.sql(runs, id)
    library.sql("UPDATE videos SET version = 'earlier' WHERE id = ?", id)
    wait_for(lambda: library.sql(runs, id) != before, 120, "the video to be indexed again")
    assert len(library.sql(runs, id)) == len(before)
    assert len(find(library, "a green triangle", video=id)) == 1


def test_a_job_outlives_its_server_and_a_cancelled_one_leaves_nothing(library, tmp_path):
    path = scenes(tmp_path / "long.mp4", *((name, 2) for name in islice(cycle(SHAPES), 45)))

    def begin():
        id = library.upload("/videos", path).json()["id"]
        wait_for(lambda: library.sql("SELECT 1 FROM videos WHERE job = ? AND indexed_s > 0", id), 120, "a first part")
        return id

    assert library.http.delete(f"/jobs/{begin()}").json()["status"] == "cancelled"
    wait_for(lambda: len(library.http.get("/videos").json()["items"]) == 2, 60, "the video to be removed")
    assert len(list((library.data_dir / "videos").iterdir())) == 2

    job = begin()
    restart(library)
    id = library.finished(job, 280)["result"]["id"]
    starts_s = [hit["start_s"] for hit in find(library, "a blue square", video=id, top_k=15)]
    assert sorted(starts_s) == list(range(2, 90, 6))
    assert library.sql("SELECT count(*) FROM thumbnails JOIN index_parts ON id = part WHERE video = ?", id) == [(45,)]
    library.http.delete(f"/videos/{id}")
    assert library.http.get(f"/jobs/{job}").status_code == 404


def test_a_cameras_event_is_found_until_it_expires(library):
    id = str(ULID())
    snapshot = library.data_dir / "snapshots" / id[:5] / f"{id}.jpg"
    snapshot.parent.mkdir(parents=True)
    snapshot.write_bytes(jpeg(shape("a red ball")))
    event = {"id": id, "camera": "door", "phase": "start", "label": "person", "box": [0.25, 0.25, 0.75, 0.75]}
    columns = "id, camera, phase, label_key, record, has_files"
    library.sql(f"INSERT INTO events ({columns}) VALUES (?, 'door', 'start', 'person', ?, 1)", id, json.dumps(event))

    [hit] = wait_for(lambda: find(library, "a red ball", camera="door"), 60, "the event to be indexed")
    assert (hit["video"], hit["event"], hit["source"], hit["box"]) == (None, id, "door", event["box"])
    assert (hit["thumbnail_url"], hit["clip_url"]) == (f"/events/{id}/snapshot", f"/events/{id}/clip")
    assert library.http.post("/search", json={"event": id, "min_confidence": 0}).json()["items"][0]["end_s"] == 4

    with closing(sqlite3.connect(library.data_dir / "actiond.db", timeout=30)) as database:
        database.executescript("PRAGMA foreign_keys = ON; DELETE FROM events")  # as the service connects
    assert not library.sql("SELECT id FROM index_parts WHERE event IS NOT NULL")
    assert all(hit["video"] for hit in find(library, "a red ball"))

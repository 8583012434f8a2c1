import csv
import io
import math
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.drawing import draw
from harness.processes import wait_for
from harness.service import Actiond


def metric(service, name):
    lines = (line for worker in service.workers for line in worker.http.get("/metrics").text.splitlines())
    return sum(float(line.split()[-1]) for line in lines if line.startswith(name))


def test_real_clips_are_named(service, known):
    for label, path in known.items():
        result = service.api.classify(path)
        assert (result["action"], result["source"], result["warnings"]) == (label, path.name, [])


def test_multipart_raw_body_and_url_agree(service, videos, site):
    site.pages["/same.mp4"] = videos.short.read_bytes()
    fresh = {"cache-control": "no-cache"}
    form = service.api.classify(videos.short, top_k=400)
    raw = service.api.http.post("/classify?top_k=400", content=videos.short.read_bytes(), headers=fresh).json()
    url = service.api.http.post("/classify", json={"url": f"{site.url}/same.mp4", "top_k": 400}, headers=fresh).json()
    assert form["predictions"] == raw["predictions"] == url["predictions"]
    assert math.isclose(sum(each["score"] for each in form["predictions"]), 1, abs_tol=1e-3)
    assert form["video"] == {"duration_s": 2.0, "width": 160, "height": 120, "codec": "h264", "origin_s": 0.0}
    wait_for(lambda: not service.uploads())


def test_the_cache_is_keyed_by_content_and_options(service, tmp_path):
    video = draw(tmp_path / "first.mp4", colour=(1, 2, 3))
    first = service.api.upload("/classify", video).json()
    again = service.other_api.upload("/classify", video.rename(tmp_path / "renamed.mp4")).json()
    assert (first["cached"], again["cached"], again["source"]) == (False, True, "renamed.mp4")
    assert again["predictions"] == first["predictions"] and again["id"] != first["id"]
    assert not service.api.upload("/classify", tmp_path / "renamed.mp4", top_k=2).json()["cached"]
    assert not service.api.classify(tmp_path / "renamed.mp4")["cached"]


def test_identical_requests_in_flight_share_one_computation(service, tmp_path):
    video = draw(tmp_path / "shared.mp4", seconds=40, colour=(9, 9, 9))
    before = metric(service, 'actiond_stage_seconds_count{stage="model"}')
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda api: api.upload("/classify", video).json(), service.apis * 3))
    assert all(result["predictions"] == results[0]["predictions"] for result in results)
    assert metric(service, 'actiond_stage_seconds_count{stage="model"}') == before + 1


def test_scores_do_not_depend_on_what_else_is_served(service, tmp_path):
    clips = [draw(tmp_path / f"{n}.mp4", colour=(60 * n, 200, 0)) for n in range(4)]
    alone = [service.api.classify(clip)["predictions"] for clip in clips]
    with ThreadPoolExecutor(4) as pool:
        assert [result["predictions"] for result in pool.map(service.api.classify, clips)] == alone


def test_a_changed_file_at_the_same_url_is_not_answered_stale(service, site, tmp_path):
    def ask():
        return service.api.http.post("/classify", json={"url": f"{site.url}/changing.mp4?token=hunter2"}).json()

    site.pages["/changing.mp4"] = draw(tmp_path / "a.mp4", seconds=1).read_bytes()
    assert [ask()["cached"], ask()["cached"]] == [False, True]
    site.pages["/changing.mp4"] = draw(tmp_path / "b.mp4", seconds=3).read_bytes()
    result = ask()
    assert (result["cached"], result["video"]["duration_s"]) == (False, 3)
    assert "hunter2" not in str(result) + service.logs()


def test_a_caller_who_hangs_up_stops_its_work(service, videos):
    body = videos.long.read_bytes()
    head = f"POST /classify?timeline=true HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"

    def busy():
        before = sum(worker.cpu_s() for worker in service.workers)
        time.sleep(0.5)
        return sum(worker.cpu_s() for worker in service.workers) - before > 0.15

    finished = metric(service, "actiond_stage_seconds_count")
    with socket.create_connection(("127.0.0.1", service.api.port)) as line:
        line.sendall(head.encode() + body)
        wait_for(busy)
    wait_for(lambda: not busy() and not service.uploads())
    assert metric(service, "actiond_stage_seconds_count") == finished


@pytest.mark.parametrize(
    ("body", "query", "cause"),
    [
        (b"", "", "empty"),
        (b"not a video at all\n" * 99, "", "not a video"),
        (b'{"url": "https://example.com/a.mp4"}', "", "application/json"),
        (None, "model=nope", "no model 'nope'"),
        (None, "top_k=0", "top_k"),
        (None, "topk=3", "no such option"),
        (None, "top_k=1&top_k=2", "twice"),
        (None, "region=1,1,0,0", "region"),
        (None, "sensitivity=nan", "sensitivity"),
        (None, "start_s=99", "ends at 2.00 s"),
        (None, "labels=a&labels=+", "empty"),
        (None, "labels=[oops", "JSON list"),
        (None, "labels=" + "long+" * 50, "200 characters"),
    ],
)
def test_bad_input_is_told_the_cause(service, videos, body, query, cause):
    response = service.api.http.post(f"/classify?{query}", content=videos.short.read_bytes() if body is None else body)
    assert (response.status_code, response.headers["content-type"]) == (422, "application/problem+json")
    assert cause in response.json()["detail"]
    wait_for(lambda: not service.uploads())


def test_a_playlist_cannot_make_ffmpeg_open_anything(server, videos, site):
    site.pages["/part.ts"] = videos.short.read_bytes()
    playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n"
    scripts = [playlist.format(f"{site.url}/part.ts"), playlist.format(videos.short)]
    for script in [*scripts, f"ffconcat version 1.0\nfile '{videos.short}'\n"]:
        response = server.http.post("/classify", files={"file": ("list.m3u8", script.encode())})
        assert response.status_code == 422 and "playlist" in response.text
    assert not site.received("/part.ts")


def test_malformed_forms_are_refused(server, videos):
    clip = videos.short.read_bytes()
    assert "field `file`" in server.http.post("/classify", files={"video": clip}).text
    assert "two files" in server.http.post("/classify", files=[("file", clip), ("file", clip)]).text
    cut = b'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\n' + clip
    headers = {"content-type": "multipart/form-data; boundary=b"}
    assert "cut short" in server.http.post("/classify", content=cut, headers=headers).text
    deep = server.http.post("/classify", content=b"[" * 100_000, headers={"content-type": "application/json"})
    assert "nested" in deep.text


def test_size_and_disk_limits(vtn, videos, tmp_path):
    with Actiond(tmp_path / "small", max_upload="1KB") as small:
        assert small.upload("/classify", videos.short).status_code == 413
        assert small.http.post("/jobs", content=iter([b"x" * 700] * 2)).status_code == 413
        assert not list((small.data_dir / "uploads").iterdir())
    with Actiond(tmp_path / "full", min_free_disk="1000PB") as full:
        response = full.upload("/jobs", videos.short)
        assert response.status_code == 503 and "disk" in response.text and response.headers["retry-after"]


def test_named_labels(server, known):
    path = known["juggling fire"]
    result = server.classify(path, labels=["Playing with flames", "reading a book", "playing  with_flames"])
    assert result["action"] == "Playing with flames" and len(result["predictions"]) == 2
    wrong = ["reading a book", "driving a forklift", "swimming", "washing dishes", "feeding goats"]
    actions = [server.classify(clip, labels=f'["{label}"]')["action"] for clip in known.values() for label in wrong]
    assert actions.count(None) >= 0.85 * len(actions)


def test_vtt_and_csv_keep_text_as_text(server, known):
    label = "=juggling fire <b> --> &"
    vtt = server.upload("/classify", known["juggling fire"], labels=label, timeline=True, format="vtt")
    assert vtt.text.startswith("WEBVTT\n\n00:00:00.000 --> 00:00:") and "&lt;b&gt; --&gt; &amp;" in vtt.text
    table = server.upload("/classify", known["juggling fire"], {"accept": "text/csv"}, labels=label)
    (row,) = csv.DictReader(io.StringIO(table.content.decode("utf-8-sig")))
    assert row["label"] == f"'{label}"

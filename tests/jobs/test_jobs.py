import json
import socket

import pytest
from standardwebhooks import Webhook

from harness.drawing import draw
from harness.processes import wait_for
from harness.service import Actiond


def test_a_job_sent_to_one_api_is_read_from_another(service, videos):
    response = service.api.upload("/jobs", videos.short, timeline=True, metadata='{"tape": [12]}')
    id = response.json()["id"]
    assert (response.status_code, response.headers["location"]) == (202, f"/jobs/{id}")
    job = service.other_api.finished(id)
    assert (job["status"], job["progress"], job["metadata"], job["error"]) == ("done", 1, {"tape": [12]}, None)
    assert job["result"]["predictions"] == service.api.classify(videos.short, timeline=True)["predictions"]
    assert service.other_api.http.get(f"/jobs/{id}/result?format=vtt").text.startswith("WEBVTT")
    wait_for(lambda: not service.uploads())
    assert service.api.http.delete(f"/jobs/{id}").status_code == 200
    assert service.other_api.http.get(f"/jobs/{id}").status_code == 404


def test_a_long_job_shows_progress_lets_requests_by_and_can_be_cancelled(service, videos):
    id = service.api.upload("/jobs", videos.long, timeline=True).json()["id"]
    wait_for(lambda: service.other_api.http.get(f"/jobs/{id}").json()["progress"] > 0)
    assert service.api.classify(videos.short)["predictions"]
    assert service.api.http.get(f"/jobs/{id}").json()["status"] == "running"
    assert service.other_api.http.delete(f"/jobs/{id}").json()["status"] == "cancelled"
    wait_for(lambda: not any(child.nice() for worker in service.workers for child in busy_children(worker)))
    assert service.api.http.get(f"/jobs/{id}").json()["result"] is None
    wait_for(lambda: not service.uploads())


def busy_children(worker):
    return [child for child in worker.family() if any("uploads" in file.path for file in child.open_files())]


def test_a_bad_file_fails_with_its_cause(service):
    job = service.api.finished(service.api.http.post("/jobs", content=b"junk" * 500).json()["id"])
    assert job["status"] == "failed" and "not a video" in job["error"]


def test_an_idempotency_key_makes_one_job(service, videos):
    key = {"idempotency-key": "tape-12"}
    first, again = (api.upload("/jobs", videos.short, key).json() for api in (service.api, service.other_api))
    assert first["id"] == again["id"] and service.api.finished(first["id"])["status"] == "done"
    assert service.api.upload("/jobs", videos.short, key, top_k=1).status_code == 409


def test_jobs_are_listed_newest_first_in_pages(service, videos):
    ids = [service.api.upload("/jobs", videos.short).json()["id"] for _ in range(3)]
    first = service.api.http.get("/jobs?limit=2").json()
    second = service.api.http.get(f"/jobs?limit=2&cursor={first['next']}").json()
    assert [job["id"] for job in first["items"] + second["items"]][:3] == ids[::-1]


def test_webhooks_are_retried_under_one_id(service, videos, site):
    path = f"/hook-{service.api.port}"
    site.pages[path] = [(500, {}), b""]
    id = service.api.upload("/jobs", videos.short, webhook_url=site.url + path).json()["id"]
    wait_for(lambda: len(site.received(path)) >= 2)
    assert {headers["webhook-id"] for headers, _ in site.received(path)} == {id}
    body = json.loads(site.received(path)[-1][1])
    assert (body["type"], body["data"]["id"], body["data"]["status"]) == ("job.done", id, "done")


def test_a_receiver_that_never_answers_holds_up_no_other(vtn, tmp_path, videos, site):
    site.pages["/prompt"] = b""
    with Actiond(tmp_path, allow_hosts="127.0.0.1") as server, socket.create_server(("127.0.0.1", 0)) as mute:
        server.upload("/jobs", videos.short, webhook_url=f"http://127.0.0.1:{mute.getsockname()[1]}")
        with mute.accept()[0] as held:
            server.upload("/jobs", videos.short, webhook_url=f"{site.url}/prompt")
            wait_for(lambda: site.received("/prompt"))
            held.setblocking(False)
            with pytest.raises(BlockingIOError):  # the first is still waiting for its answer
                while held.recv(65536):
                    pass


def test_webhooks_are_signed_and_old_jobs_expire(vtn, tmp_path, videos, site):
    secret, site.pages["/signed"] = "whsec_c2VjcmV0LXNlY3JldC1zZWNyZXQtc2VjcmV0", b""
    with Actiond(tmp_path, allow_hosts="127.0.0.1", webhook_secret=secret) as server:
        id = server.upload("/jobs", videos.short, webhook_url=f"{site.url}/signed").json()["id"]
        headers, body = wait_for(lambda: site.received("/signed"))[0]
        assert Webhook(secret).verify(body, dict(headers))["data"]["id"] == id
    with Actiond(tmp_path, job_retention_days=1e-9) as server:
        wait_for(lambda: server.http.get(f"/jobs/{id}").status_code == 404)


def test_a_full_queue_says_when_to_retry(vtn, tmp_path, videos):
    with Actiond(tmp_path, max_jobs=1, workers=1, drain_s=0) as server:
        responses = [server.upload("/jobs", videos.long, timeline=True) for _ in range(5)]
    assert responses[0].status_code == 202
    refused = [response for response in responses if response.status_code == 429]
    assert refused and refused[0].headers["retry-after"]


def test_sigterm_lets_a_running_job_finish(vtn, tmp_path):
    with Actiond(tmp_path) as server:
        id = server.upload("/jobs", draw(tmp_path / "minute.mp4", seconds=60, fps=2), timeline=True).json()["id"]
        wait_for(lambda: server.http.get(f"/jobs/{id}").json()["status"] == "running")
    assert server.sql("SELECT status FROM jobs") == [("done",)]

"""Jobs that are accepted just before a part of the service fails."""

from collections import Counter

from harness.processes import wait_for


def restart(victim):
    victim.kill()
    victim.start()


def survives(service, harm, video, *, jobs):
    """How the jobs ended after `harm()`, once no upload is left."""
    fresh = {"cache-control": "no-cache"}
    ids = [service.api.upload("/jobs", video, fresh).raise_for_status().json()["id"] for _ in range(jobs)]
    assert service.api.http.get(f"/jobs/{ids[-1]}").json()["status"] in ("queued", "running")
    harm()
    endings = Counter(service.api.finished(id)["status"] for id in ids)
    wait_for(lambda: not service.uploads(), 60, "the uploads to be deleted")
    return dict(endings)

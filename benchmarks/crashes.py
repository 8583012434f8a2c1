"""`kill -9` each part of the service while it holds 200 accepted jobs, and see that all of them finish."""

import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.data import clips
from benchmarks.harness import deploy, wait_for


def survives(service, victim, video, *, jobs):
    """How the jobs ended, once no upload is left."""
    fresh = {"cache-control": "no-cache"}
    ids = [service.api.upload("/jobs", video, fresh).raise_for_status().json()["id"] for _ in range(jobs)]
    assert service.api.http.get(f"/jobs/{ids[-1]}").json()["status"] in ("queued", "running")
    victim.kill()
    victim.start()
    endings = Counter(service.api.finished(id)["status"] for id in ids)
    wait_for(lambda: not service.uploads(), 60, "the uploads to be deleted")
    return dict(endings)


def main():
    video = clips("ucf18", "train")[0].path
    with tempfile.TemporaryDirectory() as scratch, deploy("redis", Path(scratch)) as service:
        for name, victim in {"worker": service.workers[0], "API": service.api, "Redis": service.redis}.items():
            print(name, survives(service, victim, video, jobs=200), flush=True)
    with tempfile.TemporaryDirectory() as scratch, deploy("embedded", Path(scratch)) as service:
        print("embedded", survives(service, service.api, video, jobs=200))


if __name__ == "__main__":
    main()

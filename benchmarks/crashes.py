"""`kill -9` each part of the service while it holds 200 accepted jobs, and see that all of them finish."""

import tempfile
from pathlib import Path

from harness.crashes import survives
from harness.data import clips
from harness.deployments import deploy


def main():
    video = clips("ucf18", "train")[0].path
    with tempfile.TemporaryDirectory() as scratch, deploy("redis", Path(scratch)) as service:
        for name, victim in {"worker": service.workers[0], "API": service.api, "Redis": service.redis}.items():
            print(name, survives(service, victim, video, jobs=200), flush=True)
    with tempfile.TemporaryDirectory() as scratch, deploy("embedded", Path(scratch)) as service:
        print("embedded", survives(service, service.api, video, jobs=200))


if __name__ == "__main__":
    main()

"""Harm each part of the service while it holds 200 accepted jobs, and see that all of them finish.

`full_disk` mounts a small tmpfs, and so needs root.
"""

import subprocess
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from harness.crashes import restart, survives
from harness.deployments import deploy
from harness.drawing import draw

JOBS = 200
FROZEN_S, FULL_S = 45, 15


def report(name, service, harm, folder):
    print(name, survives(service, harm, draw(folder / "clip.mp4"), jobs=JOBS), flush=True)


def embedded(folder):
    with deploy("embedded", folder) as service:
        report("embedded server killed", service, partial(restart, service.api), folder)


def processes(folder):
    with deploy("redis", folder) as service:
        for name, victim in {"worker": service.workers[0], "API": service.api, "Redis": service.redis}.items():
            report(f"{name} killed", service, partial(restart, victim), folder)


def frozen_redis(folder):
    def freeze():
        with service.redis.frozen():
            time.sleep(FROZEN_S)

    with deploy("redis", folder) as service:
        report(f"Redis frozen for {FROZEN_S} s", service, freeze, folder)


def postgres(folder):
    with deploy("s3", folder) as service:
        report("PostgreSQL killed", service, partial(restart, service.postgres), folder)


def full_disk(folder):
    def fill():
        until = time.monotonic() + FULL_S
        with (disk / "filler").open("wb", buffering=0) as filler:
            while time.monotonic() < until:  # also take whatever room finished jobs give back
                with suppress(OSError):
                    while True:
                        filler.write(bytes(4096))
                time.sleep(0.01)
        (disk / "filler").unlink()

    disk = folder / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", disk], check=True)
    try:
        with deploy("embedded", folder, data_dir=disk / "data", min_free_disk="1MB") as service:
            report(f"disk full for {FULL_S} s", service, fill, folder)
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def main():
    for part in (embedded, processes, frozen_redis, postgres, full_disk):
        with tempfile.TemporaryDirectory() as scratch:
            part(Path(scratch))


if __name__ == "__main__":
    main()

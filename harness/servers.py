"""The servers that actiond keeps its state in."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import psycopg

from harness.processes import Process, free_port, wait_for


def redis_server(folder):
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    server = Process(command, folder / "redis.log", port=port)
    server.url = f"redis://127.0.0.1:{port}"
    return server


def postgres_program(name):
    """Debian keeps PostgreSQL's programs off the path."""
    return shutil.which(name) or max(map(str, Path("/usr/lib/postgresql").glob(f"*/bin/{name}")), default=None)


class Postgres(Process):
    """A new PostgreSQL cluster. `url` reaches its first database."""

    PASSWORD = "test-only"

    def __init__(self, folder):
        # It refuses to run as root, and another user cannot enter `folder`.
        user = "nobody" if os.geteuid() == 0 else None
        self._home = Path(tempfile.mkdtemp(prefix="actiond-postgres-"))
        if user:
            shutil.chown(self._home, user)
        (self._home / "password").write_text(self.PASSWORD)
        data, port = self._home / "data", free_port()
        create = [postgres_program("initdb"), "-D", data, "-U", "actiond", "-E", "UTF8", "--no-locale", "--no-sync"]
        create += ["--auth=scram-sha-256", f"--pwfile={self._home / 'password'}"]
        subprocess.run(create, user=user, cwd=self._home, check=True, capture_output=True)
        self.url = f"postgresql://actiond:{self.PASSWORD}@127.0.0.1:{port}/postgres"
        command = [postgres_program("postgres"), "-D", data, "-h", "127.0.0.1", "-p", port, "-k", "", "-c", "fsync=off"]
        super().__init__(command, folder / "postgres.log", port=port, user=user)

    def new_database(self):
        """The URL of a further, empty database."""
        name = f"db{uuid.uuid4().hex}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url.removesuffix("postgres") + name

    def start(self):
        super().start()
        wait_for(self._accepts_logins, 120, "PostgreSQL to recover")

    def _accepts_logins(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True

    def kill(self):
        """Each connection has a process of its own."""
        with suppress(psutil.NoSuchProcess):
            self.signal(signal.SIGSTOP)  # or it might start more
            for child in self.family()[1:]:
                child.kill()
        super().kill()

    def stop(self):
        self.signal(signal.SIGQUIT)  # SIGTERM would wait for every client to leave
        self.popen.wait(30)
        shutil.rmtree(self._home)


def s3_server(folder):
    """SeaweedFS with one bucket. `client_env` reaches it."""
    port = free_port()
    (folder / "s3").mkdir()
    actions, keys = ["Admin", "Read", "Write", "List"], {"accessKey": "actiond", "secretKey": "test-only"}
    identities = [
        {"name": "anonymous", "actions": actions},
        {"name": "actiond", "actions": actions, "credentials": [keys]},
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    ports = [f"-{part}.port{grpc}={free_port()}" for part in ("master", "volume", "filer") for grpc in ("", ".grpc")]
    command = ["weed", "server", f"-dir={folder / 's3'}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", *ports, "-s3"]
    command += [
        f"-s3.port={port}",
        f"-s3.port.grpc={free_port()}",
        "-s3.port.iceberg=0",
        "-master.volumeSizeLimitMB=64",
    ]
    command += [f"-s3.config={folder / 's3.json'}", "-volume.preStopSeconds=0", "-volume.max=100"]
    server = Process(command, folder / "s3.log", port=port)
    endpoint = f"http://127.0.0.1:{port}"
    server.stop = server.kill  # it takes half a minute to stop politely
    wait_for(lambda: httpx.put(f"{endpoint}/actiond").status_code in (200, 409), 60, "a bucket")
    server.client_env = {"AWS_ENDPOINT": endpoint, "AWS_ACCESS_KEY_ID": "actiond", "AWS_SECRET_ACCESS_KEY": "test-only"}
    return server

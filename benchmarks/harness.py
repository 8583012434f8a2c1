"""Real processes on loopback, for the benchmarks and the tests: actiond, Redis, an RTSP server, MQTT and S3."""

import asyncio
import base64
import hashlib
import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

import httpx
import psutil

from actiond.recognition.catalog import Catalog
from actiond.settings import Settings
from actiond.store import Store


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, timeout_s=30, what="the condition"):
    """The first truthy value of `condition()`, which may fail to connect in the meantime."""
    deadline = time.monotonic() + timeout_s
    while time.monotonic() < deadline:
        with suppress(OSError, httpx.TransportError):
            if value := condition():
                return value
        time.sleep(0.05)
    raise TimeoutError(f"Waited {timeout_s} s for {what}")


class Process:
    """A program with its output in `log`, which can be killed and started again."""

    def __init__(self, command, log, *, env=None, port=None):
        self.command, self.log, self.env, self.port = [str(part) for part in command], log, env, port
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self.popen = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=self.env, cwd=self.log.parent
            )
        if self.port:
            wait_for(self._listening, 120, f"{self.command[0]} to listen")

    def _listening(self):
        assert self.popen.poll() is None, self.log.read_text()
        socket.create_connection(("127.0.0.1", self.port), 1).close()
        return True

    def signal(self, number):
        self.popen.send_signal(number)

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def stop(self):
        self.signal(signal.SIGCONT)
        self.popen.terminate()
        try:
            self.popen.wait(30)
        finally:
            self.kill()

    def family(self):
        parent = psutil.Process(self.popen.pid)
        return [parent, *parent.children(recursive=True)]

    def total(self, measure):
        """The sum of `measure` over the process and its descendants."""
        values = []
        for member in self.family():
            with suppress(psutil.Error):
                values.append(measure(member))
        return sum(values)

    def cpu_s(self):
        return self.total(lambda member: sum(member.cpu_times()[:4]))

    def megabytes(self, kind="rss"):
        """`rss` counts shared pages once per process, and `pss` once in all."""
        return self.total(lambda member: getattr(member.memory_full_info(), kind)) / 1e6

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


class Actiond(Process):
    """`actiond serve` or `actiond worker` with its data in `folder`. Keywords are settings."""

    def __init__(self, folder, command="serve", *, prefix=(), python=sys.executable, env=(), **settings):
        folder.mkdir(parents=True, exist_ok=True)
        port = free_port()
        self.url, self.data_dir = f"http://127.0.0.1:{port}", settings.setdefault("data_dir", folder / "data")
        self.ws_url = self.url.replace("http", "ws")
        headers = {"authorization": f"Bearer {settings['api_key']}"} if "api_key" in settings else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=600, trust_env=False)
        arguments = [*prefix, python, "-m", "actiond", command, "--port", port]
        super().__init__(
            arguments, folder / f"{command}-{port}.log", env=environment(**settings) | dict(env), port=port
        )

    def wait_ready(self):
        wait_for(lambda: self.http.get("/readyz").is_success, 600, "a ready worker")
        return self

    def upload(self, route, path, headers=None, **options):
        with path.open("rb") as file:
            return self.http.post(route, files={"file": (path.name, file)}, data=options, headers=headers)

    def classify(self, path, **options):
        """A result computed afresh."""
        response = self.upload("/classify", path, {"cache-control": "no-cache"}, **options)
        assert response.is_success, response.text
        return response.json()

    def finished(self, job_id, timeout_s=120):
        def ended():
            job = self.http.get(f"/jobs/{job_id}").json()
            return job if job.get("finished_at") else None

        return wait_for(ended, timeout_s, "the job to end")


def load_model(name):
    """A model in this process, downloaded and built first if need be."""

    async def load():
        with tempfile.TemporaryDirectory() as folder:
            settings = Settings(data_dir=folder, store_url=None)
            catalog = Catalog(settings, Store(settings))
            return await catalog.load(await catalog.card(name))

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, load()).result()


def environment(**settings):
    """This process's environment with only the given actiond settings, and its model cache."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith("ACTIOND_") or k == "ACTIOND_CACHE_DIR"}
    return kept | {f"ACTIOND_{name.upper()}": str(value) for name, value in settings.items()}


def redis_server(folder):
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    server = Process(command, folder / "redis.log", port=port)
    server.url = f"redis://127.0.0.1:{port}"
    return server


def mosquitto(folder):
    port = free_port()
    (folder / "mosquitto.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n")
    return Process(["mosquitto", "-c", folder / "mosquitto.conf"], folder / "mosquitto.log", port=port)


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


class RtspServer(Process):
    """mediamtx. Paths under `secure/` need the user `viewer` and `PASSWORD`."""

    PASSWORD = "p@ssw/rd#5%41"  # mediamtx cannot read a colon in one

    def __init__(self, folder, *, tls=None):
        """`tls` is a certificate and its key, for a second port that speaks rtsps."""

        port, self.tls_port = free_port(), free_port()
        hashed = base64.b64encode(hashlib.sha256(self.PASSWORD.encode()).digest()).decode()
        secure = f"rtspEncryption: optional\nrtspsAddress: 127.0.0.1:{self.tls_port}\n"
        secure = f"{secure}rtspServerCert: {tls[0]}\nrtspServerKey: {tls[1]}" if tls else ""
        (folder / "mediamtx.yml").write_text(f"""
logLevel: warn
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtmp: false
hls: false
webrtc: false
srt: false
{secure}
authInternalUsers:
  - {{user: any, permissions: [{{action: publish}}, {{action: read, path: "~^open/"}}]}}
  - {{user: viewer, pass: "sha256:{hashed}", permissions: [{{action: read}}]}}
paths:
  all_others:
""")
        self._publishers = {}
        super().__init__(["mediamtx", folder / "mediamtx.yml"], folder / "mediamtx.log", port=port)

    def url(self, path):
        return f"rtsp://127.0.0.1:{self.port}/{path}"

    def publish(self, path, video):
        """Play `video` in a loop at its own speed, as a camera at `path`."""
        if previous := self._publishers.get(path):
            previous.kill()
        command = ["ffmpeg", "-v", "error", "-re", "-stream_loop", "-1", "-i", video, "-an", "-c", "copy"]
        command += ["-f", "rtsp", "-rtsp_transport", "tcp", self.url(path)]
        self._publishers[path] = Process(command, self.log.with_name("publishers.log"))
        wait_for(lambda: self._is_live(path), 20, "the stream")
        return self.url(path)

    def _is_live(self, path):

        login = base64.b64encode(f"viewer:{self.PASSWORD}".encode()).decode()
        with socket.create_connection(("127.0.0.1", self.port), 2) as line:
            line.sendall(
                f"DESCRIBE {self.url(path)} RTSP/1.0\r\nCSeq: 1\r\nAuthorization: Basic {login}\r\n\r\n".encode()
            )
            return b" 200 " in line.recv(4096)

    def stop(self):
        for publisher in self._publishers.values():
            publisher.kill()
        super().stop()


@dataclass
class Deployment:
    apis: list
    workers: list
    redis: Process | None = None
    s3: Process | None = None

    @property
    def api(self):
        return self.apis[0]

    @property
    def other_api(self):
        return self.apis[-1]

    @property
    def processes(self):
        return list(dict.fromkeys(self.apis + self.workers))

    def uploads(self):
        """Every upload that is still on a disk or in the bucket."""
        files = [path.name for process in self.processes for path in (process.data_dir / "uploads").iterdir()]
        if self.s3:
            listing = httpx.get(f"{self.s3.client_env['AWS_ENDPOINT']}/actiond?list-type=2&prefix=uploads/").text
            files += re.findall("<Key>(.*?[^/])</Key>", listing)
        return files

    def logs(self):
        return "".join(process.log.read_text() for process in self.processes)


@contextmanager
def deploy(kind, folder, **settings):
    """`embedded`; `redis`, with an API and two workers on one folder; or `s3`, with two of each on their own."""
    with ExitStack() as stack:
        if kind == "embedded":
            server = stack.enter_context(Actiond(folder, **settings)).wait_ready()
            yield Deployment([server], [server])
            return
        redis = stack.enter_context(redis_server(folder))
        s3 = stack.enter_context(s3_server(folder)) if kind == "s3" else None
        settings |= {"redis_url": redis.url} | ({"store_url": "s3://actiond", "env": s3.client_env} if s3 else {})

        def start(name, command, workers):
            return stack.enter_context(Actiond(folder / name if s3 else folder, command, workers=workers, **settings))

        apis = [start(f"api{number}", "serve", 0) for number in range(2 if s3 else 1)]
        workers = [start(f"worker{number}", "worker", 1) for number in range(2)]
        for worker in workers:
            wait_for(lambda worker=worker: "Ready" in worker.log.read_text(), 600, "a ready worker")
        apis[0].wait_ready()
        yield Deployment(apis, workers, redis, s3)

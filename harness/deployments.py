"""actiond in each way that it is deployed."""

import re
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import httpx

from harness.processes import Process, wait_for
from harness.servers import Postgres, redis_server, s3_server
from harness.service import Actiond


@dataclass
class Deployment:
    apis: list
    workers: list
    redis: Process | None = None
    s3: Process | None = None
    postgres: Process | None = None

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
    """`embedded`; `redis`, with an API and two workers that share a folder and its SQLite; or `s3`, with two of each
    in folders of their own, sharing a bucket and PostgreSQL."""
    with ExitStack() as stack:
        if kind == "embedded":
            server = stack.enter_context(Actiond(folder, **settings)).wait_ready()
            yield Deployment([server], [server])
            return
        redis = stack.enter_context(redis_server(folder))
        settings |= {"redis_url": redis.url}
        s3 = postgres = None
        if kind == "s3":
            s3, postgres = stack.enter_context(s3_server(folder)), stack.enter_context(Postgres(folder))
            settings |= {"store_url": "s3://actiond", "env": s3.client_env, "database_url": postgres.url}

        def start(name, command, workers):
            return stack.enter_context(Actiond(folder / name if s3 else folder, command, workers=workers, **settings))

        apis = [start(f"api{number}", "serve", 0) for number in range(2 if s3 else 1)]
        workers = [start(f"worker{number}", "worker", 1) for number in range(2)]
        for worker in workers:
            wait_for(lambda worker=worker: "Ready" in worker.log.read_text(), 600, "a ready worker")
        apis[0].wait_ready()
        yield Deployment(apis, workers, redis, s3, postgres)

"""The `actiond` command as a process."""

import os
import sqlite3
import sys
from contextlib import closing

import httpx

from harness.processes import Process, free_port, wait_for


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

    def sql(self, statement, *values):
        """Run a statement on the SQLite database in the data folder, and give its rows."""
        with closing(sqlite3.connect(self.data_dir / "actiond.db", timeout=30)) as database, database:
            return database.execute(statement, values).fetchall()

    def finished(self, job_id, timeout_s=120):
        def ended():
            job = self.http.get(f"/jobs/{job_id}").json()
            return job if job.get("finished_at") else None

        return wait_for(ended, timeout_s, "the job to end")


def environment(**settings):
    """This process's environment with only the given actiond settings, and its model cache."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith("ACTIOND_") or k == "ACTIOND_CACHE_DIR"}
    return kept | {f"ACTIOND_{name.upper()}": str(value) for name, value in settings.items()}

"""Time every list and filter over HTTP with 1,000,000 events and 100,000 jobs, and an idle server's CPU."""

import asyncio
import itertools
import json
import statistics
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import insert, text
from ulid import ULID

from actiond.core.settings import Settings
from actiond.storage.database import Database
from actiond.storage.tables.cameras import events
from actiond.storage.tables.jobs import jobs
from benchmarks import chosen
from harness.drawing import draw
from harness.servers import Postgres
from harness.service import Actiond

EVENTS, JOBS, BATCH = 1_000_000, 100_000, 10_000
SPAN_S = 6 * 86400
BEGAN = time.time() - SPAN_S
IDLE_S = 15


def id_of(number, count):
    milliseconds = round((BEGAN + SPAN_S * number / count) * 1000)
    return str(ULID.from_int((milliseconds << 80) + number))


def event_row(number):
    """Half are `busy`'s, which only ever sees `person`. The others never do. The rare ones are the oldest."""
    pair, is_end = divmod(number, 2)
    camera, label = ("busy", "person") if pair % 2 else (f"camera-{pair % 50}", "fight")
    phases = "start", "end"
    if pair == 0:
        camera, label = "rare", "fall"
    elif pair == 1:
        label, phases = None, ("offline", "online")
    id, moment = id_of(number, EVENTS), datetime.fromtimestamp(BEGAN + SPAN_S * number / EVENTS, UTC).isoformat()
    known = {"id": id, "camera": camera, "phase": phases[is_end]}
    record = json.dumps({**known, "label": label, "score": 0.9, "at_s": 1.5, "time": moment})
    return {**known, "label_key": label or "", "record": record, "has_files": False}


async def fill(settings, result):
    def job_row(number):
        ended = {"status": "done", "result": result, "finished_at": BEGAN + SPAN_S * number / JOBS}
        return {"id": id_of(number, JOBS), "source": "clip.mp4", "metadata": "null", **ended}

    database = Database(settings)
    for table, row, count in ((events, event_row, EVENTS), (jobs, job_row, JOBS)):
        for start in range(0, count, BATCH):
            rows = [row(number) for number in range(start, start + BATCH)]
            async with database.transaction() as transaction:
                await transaction.execute(insert(table), rows)
    if settings.database_url:
        await database.execute(text("VACUUM ANALYZE"))  # as PostgreSQL would have done by itself along the way
    await database.close()


def requests():
    middle = {"cursor": id_of(EVENTS // 2, EVENTS)}
    cameras = [{}, {"camera": "busy"}, {"camera": "rare"}, {"camera": "absent"}]
    labels = [{}, {"label": "fight"}, {"label": "fall"}]
    phases = [{}, {"phase": "start"}, {"phase": "offline"}]
    times = [{}, middle, {"since": BEGAN + 86400, "until": BEGAN + 3 * 86400}]
    for parts in itertools.product(cameras, labels, phases, times):
        yield "/events", {name: value for part in parts for name, value in part.items()}
    yield "/events", {"limit": 1000}
    yield f"/events/{middle['cursor']}", {}
    yield from (("/jobs", {}), ("/jobs", middle), (f"/jobs/{id_of(7, JOBS)}", {}), ("/cameras", {}), ("/models", {}))


def median_ms(server, path, query):
    times = [server.http.get(path, params=query).raise_for_status().elapsed.total_seconds() for _ in range(3)]
    return 1000 * statistics.median(times)


def idle_percent(processes):
    before = sum(process.cpu_s() for process in processes)
    time.sleep(IDLE_S)
    return 100 * (sum(process.cpu_s() for process in processes) - before) / IDLE_S


def measure(folder, others=(), **settings):
    with Actiond(folder, **settings) as server:
        result = json.dumps(server.wait_ready().classify(draw(folder / "clip.mp4")))
        print(f"idle and empty: {idle_percent([server, *others]):.1f} % of a core", flush=True)
    asyncio.run(fill(Settings(data_dir=server.data_dir, **settings), result))
    with Actiond(folder, **settings) as server:
        server.wait_ready()
        timed = [(median_ms(server, path, query), path, query) for path, query in requests()]
        timed.sort(key=lambda each: -each[0])
        print(f"{len(timed)} lists and filters: median {timed[len(timed) // 2][0]:.1f} ms; the slowest:")
        for milliseconds, path, query in timed[:5]:
            print(f"  {milliseconds:.1f} ms {path} {query}")
        print(f"idle and full: {idle_percent([server, *others]):.1f} % of a core")


def sqlite(folder):
    measure(folder)


def postgres(folder):
    with Postgres(folder) as database:
        measure(folder, [database], database_url=database.url)


def main():
    for check in chosen(__doc__, sqlite, postgres):
        with tempfile.TemporaryDirectory() as scratch:
            check(Path(scratch))


if __name__ == "__main__":
    main()

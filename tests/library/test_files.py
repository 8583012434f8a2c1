"""Files that are indexed where they lie: from the command line, from Python, and as they move and change."""

import csv
import io
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np
import pytest
from sqlalchemy import update

import actiond as package
from actiond.core.errors import ConflictError
from actiond.library.entries import ENTRY
from actiond.schema.library import LocalSearch
from actiond.schema.pages import Paging
from actiond.storage.tables.library import videos
from actiond.worker.runner import Runner
from actiond.worker.searches import search_here
from harness.library import SHAPES, actiond, scenes, search, yard
from harness.processes import wait_for
from harness.service import environment


def stored(data_dir, query):
    with closing(sqlite3.connect(data_dir / "actiond.db", timeout=30)) as database:
        return database.execute(query).fetchall()


def test_an_archive_is_indexed_searched_and_cut_with_no_server(vtn, tmp_path, monkeypatch):
    data, archive = tmp_path / "data", tmp_path / "private" / "archive"
    ball = scenes(archive / "1994" / "-ball [x].mp4", ("a green triangle", 2), ("a red ball", 3))
    scenes(archive / os.fsdecode(b"caf\xe9.mp4"), ("a blue square", 2))
    shutil.copy(ball, archive / "1994" / "copy.mp4")
    (archive / "broken.mp4").write_bytes(b"no video at all")
    before = {path: path.stat().st_mtime_ns for path in archive.rglob("*")}

    first = actiond(data, "index", archive, "--csv")
    assert first.returncode == 1 and "broken.mp4: This is not a video" in first.stderr
    assert "2 indexed" in first.stderr and "1 already indexed" in first.stderr
    rows = list(csv.DictReader(io.StringIO(first.stdout.lstrip("\ufeff"))))
    assert {(row["folder"], row["duration_s"]) for row in rows} == {("archive", "2.0"), ("archive/1994", "5.0")}
    assert all(row["setting"] for row in rows)
    assert before == {path: path.stat().st_mtime_ns for path in archive.rglob("*")}

    hit = search(data, "a red ball", "--folder", archive / "1994", "--export", tmp_path / "out", "--top-k", 1)[0]
    assert (hit["start_s"], hit["end_s"], Path(hit["path"]).parent) == (2, 5, ball.parent)
    [clip] = (tmp_path / "out").iterdir()
    with av.open(clip) as container:
        assert container.duration / av.time_base == pytest.approx(3, abs=0.2)

    archive.rename(tmp_path / "unplugged")
    assert actiond(data, "index", "--prune", archive).returncode == 1
    monkeypatch.setenv("ACTIOND_DATA_DIR", str(data))
    assert package.search("a blue square").items[0].source == "caf\ufffd.mp4"
    assert package.search(like=clip).items[0].video == hit["video"]
    with pytest.raises(package.ActiondError, match="either a text"):
        package.search()


@pytest.mark.anyio
async def test_files_are_known_by_their_content(vtn, settings, tmp_path):
    drive = tmp_path / "drive"
    path = scenes(drive / "a.mp4", ("a red ball", 1))
    async with Runner.alone(settings) as runner:
        library, records = runner.library, runner.services.videos

        async def index(path):
            id = await library.files.register(path, path.parent.relative_to(tmp_path))
            return id, await library.index(id, path)

        async def found():
            return [hit.source for hit in (await search_here(runner, LocalSearch(text="a red ball"))).items]

        id, _ = await index(path)
        assert await index(path) == (id, False)
        moved = path.rename(drive / "b.mp4")
        assert await index(moved) == (id, False)
        assert await found() == ["b.mp4"]

        # Unplugged, even while the encoders change.
        drive.rename(tmp_path / "away")
        await runner.services.database.execute(update(videos).values(version="earlier"))
        await library.keep_up()
        await records.remove_fileless()
        assert await found() == ["b.mp4"]
        with pytest.raises(ConflictError, match="Plug its drive") as refusal:
            await runner.services.clips.clip(id, 0, 1)
        assert str(tmp_path) not in str(refusal.value)
        (tmp_path / "away").rename(drive)
        assert await index(moved) == (id, True)
        assert await found() == ["b.mp4"]

        # One byte is changed, and the size and the time are kept.
        facts = moved.stat()
        moved.write_bytes(moved.read_bytes().replace(b"x264", b"y264", 1))
        os.utime(moved, ns=(facts.st_atime_ns, facts.st_mtime_ns))
        changed, was_computed = await index(moved)
        await records.remove_fileless()
        assert was_computed and [video.id for video in (await records.page(Paging())).items] == [changed] != [id]

        moved.unlink()
        assert (await library.files.prune(drive), await records.remove_fileless(), await found()) == (1, 1, [])


def test_a_kill_loses_and_doubles_nothing(vtn, tmp_path):
    """After the kill, two commands carry on with the same video at once."""
    data, path = tmp_path / "data", scenes(tmp_path / "long.mp4", *((name, 2) for name in islice(cycle(SHAPES), 48)))

    def start():
        command = [sys.executable, "-m", "actiond", "index", path]
        return subprocess.Popen(command, env=environment(data_dir=data, workers=1))

    def parts():
        try:
            return stored(data, "SELECT id, entries FROM index_parts ORDER BY id")
        except sqlite3.OperationalError:  # the tables are not there yet
            return []

    with start() as victim:
        wait_for(parts, 280, "a first part")
        victim.kill()
    kept = parts()
    assert stored(data, "SELECT is_finished FROM videos") == [(0,)]
    with start() as one, start() as other:
        assert (one.wait(), other.wait()) == (0, 0)

    assert parts()[: len(kept)] == kept
    entries = np.frombuffer(b"".join(entries for _, entries in parts()), ENTRY)
    assert entries["start_s"].tolist() == list(range(0, 96, 2))
    assert entries["end_s"].tolist() == list(range(2, 98, 2))
    assert stored(data, "SELECT count(*) FROM thumbnails") == [(48,)]


@pytest.mark.anyio
async def test_a_small_actor_on_a_fixed_camera_is_found_when_it_passes(vtn, settings, tmp_path):
    path = yard(tmp_path / "yard.mp4", seconds=100, visits=[61], fps=4)
    async with Runner.alone(settings) as runner:
        await runner.library.index(await runner.library.files.register(path, tmp_path), path)
        hit = (await search_here(runner, LocalSearch(text="a red ball"))).items[0]
    assert (hit.start_s, hit.end_s) == pytest.approx((61, 67), abs=1.5)
    assert hit.box[1] < 200 / 360 < hit.box[3] < 0.7

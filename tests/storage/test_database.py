import asyncio
import importlib
import pkgutil
import shutil
import stat
from types import SimpleNamespace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from pydantic import SecretStr
from sqlalchemy import insert, select, text

from actiond.core.concurrency import cancel
from actiond.core.errors import ActiondError, ConflictError
from actiond.storage import tables
from actiond.storage.backends import choose_backend
from actiond.storage.database import Database
from actiond.storage.migrations import revisions
from actiond.storage.tables.cameras import fences
from actiond.storage.tables.columns import metadata
from harness.processes import free_port

pytestmark = pytest.mark.anyio


async def names(database):
    return list((await database.execute(select(fences.c.name))).scalars())


async def test_the_migrations_make_exactly_the_tables(database_settings):
    for module in pkgutil.iter_modules(tables.__path__):
        importlib.import_module(f"{tables.__name__}.{module.name}")
    await Database(database_settings, pooled=False).open()
    async with choose_backend(database_settings, pooled=False).engine.connect() as connection:
        differences = await connection.run_sync(lambda c: compare_metadata(MigrationContext.configure(c), metadata))
        version = await connection.scalar(text("SELECT version_num FROM alembic_version"))
    assert differences == []
    assert revisions() == [f"{number:04}" for number in range(1, int(version) + 1)]


async def test_several_may_start_at_once(database_settings):
    databases = [Database(database_settings, pooled=False) for _ in range(5)]
    await asyncio.gather(*(d.execute(insert(fences).values(name=str(n), holder="")) for n, d in enumerate(databases)))
    assert len(await names(databases[0])) == 5


async def test_a_transaction_is_whole_wherever_it_is_cancelled(services):
    async def write_pairs(prefix):
        for number in range(1000):
            async with services.database.transaction() as transaction:
                for half in "ab":
                    await transaction.execute(insert(fences).values(name=f"{prefix}-{number}{half}", holder=""))
            has_begun.set()

    has_begun = asyncio.Event()
    for step in range(30):
        writer = asyncio.create_task(write_pairs(step))
        await has_begun.wait()
        await asyncio.sleep(step / 5000)
        await cancel([writer])
        has_begun.clear()
    other_process = Database(services.settings, pooled=False)
    await other_process.execute(insert(fences).values(name="no lock is left", holder=""))
    endings = [name[-1] for name in await names(other_process)]
    assert endings.count("a") == endings.count("b") > 0


async def test_any_text_can_be_stored_and_asked_for(services):
    await services.database.execute(insert(fences).values(name="走\0\ud800", holder=""))
    assert (await services.database.execute(select(fences).where(fences.c.name == "走\0\ud800"))).first()


async def test_sqlite_is_in_wal_mode_and_only_its_owner_may_read_it(settings):
    settings.data_dir.mkdir(mode=0o755)
    database = Database(settings)
    assert (await database.execute(text("PRAGMA journal_mode"))).scalar() == "wal"
    assert {stat.S_IMODE(path.stat().st_mode) for path in settings.data_dir.glob("actiond.db*")} == {0o600}
    await database.close()


async def test_a_newer_database_is_refused(services):
    await services.database.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(ConflictError, match="newer actiond"):
        await Database(services.settings, pooled=False).open()


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://me:hunter2@127.0.0.1:{port}/actiond", "refused"),
        ("postgresql://me:p@hunter2@127.0.0.1:{port}/actiond", "%40"),
        ("postgresql://me:hunter2/actiond", "must be like"),
        ("mysql://me:hunter2@127.0.0.1/actiond", "must be like"),
        ("sqlite://", "must be like"),
    ],
)
async def test_a_bad_url_is_explained_without_its_password(settings, url, cause):
    settings.database_url = SecretStr(url.format(port=free_port()))
    with pytest.raises(ActiondError, match=cause) as error:
        await Database(settings).open()
    assert "hunter2" not in str(error.value)


async def test_room_is_held_back_for_a_start_on_a_full_disk(settings, monkeypatch):
    reserve = settings.data_dir / "actiond.db.reserve"
    await Database(settings, pooled=False).open()
    assert reserve.stat().st_size > 100_000
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    await Database(settings, pooled=False).open()
    assert not reserve.exists()

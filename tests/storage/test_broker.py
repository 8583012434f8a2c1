import asyncio
import uuid

import pytest

from actiond.core.errors import UnavailableError
from actiond.storage.broker.base import INBOX_SIZE
from actiond.storage.broker.leases import exclusively
from actiond.storage.broker.memory import MemoryBroker
from actiond.storage.broker.redis import RedisBroker
from harness.servers import redis_server
from tests.conftest import need_program

pytestmark = pytest.mark.anyio


@pytest.fixture(params=["memory", "redis"])
async def broker(request, tmp_path):
    if request.param == "memory":
        yield MemoryBroker()
        return
    need_program("redis-server")
    with redis_server(tmp_path) as server:
        broker = RedisBroker(server.url)
        yield broker
        await broker.close()


async def test_values_members_and_leases_expire(broker):
    await broker.set("brief", b"1", 0.1)
    await broker.set("lasting", b"2", 60)
    await broker.announce("group", "brief", 0.1)
    await broker.announce("group", "lasting", 60)
    assert await broker.claim("lease", "first", 0.1)
    await asyncio.sleep(0.2)
    assert await broker.get_many(["brief", "lasting"]) == [None, b"2"]
    assert await broker.members("group") == ["lasting"]
    assert await broker.claim("lease", "second", 60) and not await broker.claim("lease", "first", 60)
    await broker.release("lease", "first")
    assert await broker.get("lease") == b"second"


async def test_a_queue_keeps_order_and_holds_an_id_once(broker):
    for id in "cabcd":
        await broker.enqueue("queue", id)
    await broker.withdraw("queue", "d")
    assert await broker.depth("queue") == 3
    assert [await broker.dequeue("queue", 0.05) for _ in range(4)] == ["c", "a", "b", None]
    waiting = asyncio.create_task(broker.dequeue("queue", 3))
    await broker.enqueue("queue", "e")
    assert await waiting == "e"


async def test_a_pipe_is_bounded_and_ordered(broker):
    assert [await broker.push("pipe", bytes([n]), 2) for n in range(3)] == [True, True, False]
    assert [await broker.pull("pipe", 0.05) for _ in range(3)] == [b"\0", b"\1", None]


async def test_a_slow_subscriber_keeps_only_the_newest_messages(broker):
    async with broker.subscribe("channel") as inbox:
        assert await broker.listeners("channel") == 1
        for number in range(2 * INBOX_SIZE):
            await broker.publish("channel", b"%d" % number)
        await asyncio.sleep(0.3)
        assert inbox.qsize() == INBOX_SIZE and await inbox.get() == b"%d" % INBOX_SIZE


async def test_exclusive_work_runs_once_and_stops_when_unwanted(broker):
    started = []

    async def work():
        started.append(uuid.uuid4())
        await asyncio.sleep(60)

    async def wanted():
        return False

    await asyncio.wait_for(asyncio.gather(*(exclusively(broker, "x", work, wanted=wanted) for _ in range(3))), 10)
    assert len(started) == 1


async def test_a_dead_redis_is_an_error_without_its_password(tmp_path):
    need_program("redis-server")
    with redis_server(tmp_path) as server:
        broker = RedisBroker(server.url.replace("//", "//:hunter2@"))
    with pytest.raises(UnavailableError) as error:
        await broker.get("key")
    assert "hunter2" not in str(error.value)

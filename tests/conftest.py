"""Fixtures for real components. A test is skipped when one is missing, unless CI=true, where that is a failure."""

import importlib
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings as hypothesis_settings
from pydantic import SecretStr

from actiond.core.settings import Settings
from actiond.services import Services
from harness.cameras import RtspServer
from harness.data import DATA
from harness.deployments import deploy
from harness.drawing import draw
from harness.mocks import Site
from harness.models import load_model
from harness.servers import Postgres, postgres_program
from harness.service import Actiond

KNOWN_CLIPS = {
    "juggling fire": "juggling_fire/pXeIA1ZHrnk.mp4",
    "bungee jumping": "bungee_jumping/dAeUFSdYG1I_000010_000020.mp4",
    "clay pottery making": "clay_pottery_making/NmIOEqpqrzY.mp4",
}

hypothesis_settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis_settings.load_profile("quick")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep each deployment's tests in one process, and each file's others, so that fixtures are set up once."""
    for item in items:
        deployment = item.callspec.params.get("service") if hasattr(item, "callspec") else None
        item.add_marker(pytest.mark.xdist_group(deployment or f"{item.path.parent.name}-{item.path.stem}"))


def missing(what):
    if os.environ.get("CI") == "true":
        pytest.fail(f"CI must provide {what}")
    pytest.skip(f"needs {what}", allow_module_level=True)


def need_program(name):
    return shutil.which(name) or postgres_program(name) or missing(f"the {name} program")


def need_module(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        return missing(f"the {name} package")


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def data() -> Path:
    """The folder of real labelled video."""
    return DATA if DATA.is_dir() else missing("the labelled video in ACTIOND_BENCH_DATA")


@pytest.fixture
def settings(tmp_path):
    """An empty store. Built models are shared with the user's own cache, since building takes a download."""
    return Settings(data_dir=tmp_path / "data", workers=2, redis_url=None, api_key=None, mqtt_url=None)


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    need_program("initdb")
    with Postgres(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def database_settings(request, settings):
    """`settings`, with an empty database of each kind."""
    if request.param == "postgres":
        settings.database_url = SecretStr(request.getfixturevalue("postgres").new_database())
    return settings


@pytest.fixture
async def services(database_settings):
    """The records and their logic in this process, on each kind of database."""
    services = Services(database_settings)
    yield services
    await services.close()


@pytest.fixture(scope="session")
def vtn():
    """The default model, downloaded and built if this is the first run."""
    return load_model("vtn")


@pytest.fixture(scope="session")
def videos(tmp_path_factory):
    """Small drawn videos: `short` lasts 2 s, and `long` ten minutes."""
    folder = tmp_path_factory.mktemp("videos")
    return SimpleNamespace(short=draw(folder / "short.mp4"), long=draw(folder / "long.mp4", seconds=600, fps=2))


@pytest.fixture(scope="session")
def known(data):
    """Real clips that vtn is sure of, by label."""
    return {label: data / "kinetics400" / path for label, path in KNOWN_CLIPS.items()}


@pytest.fixture(scope="session")
def site():
    with Site() as site:
        yield site


@pytest.fixture(scope="session")
def rtsp(tmp_path_factory):
    need_program("mediamtx"), need_program("ffmpeg")
    with RtspServer(tmp_path_factory.mktemp("rtsp")) as server:
        yield server


@pytest.fixture(scope="session", params=["embedded", "redis", "s3"])
def service(request, vtn, tmp_path_factory):
    """actiond in each way that it is deployed."""
    for program in {"embedded": [], "redis": ["redis-server"], "s3": ["redis-server", "weed", "initdb"]}[request.param]:
        need_program(program)
    with deploy(request.param, tmp_path_factory.mktemp(request.param), allow_hosts="127.0.0.1") as service:
        yield service


@pytest.fixture(scope="session")
def server(vtn, tmp_path_factory):
    """The embedded default, for tests that the deployment makes no difference to."""
    with Actiond(tmp_path_factory.mktemp("server"), allow_hosts="127.0.0.1") as server:
        yield server.wait_ready()

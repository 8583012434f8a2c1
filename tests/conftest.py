"""Fixtures for real components. A test is skipped when one is missing, unless CI=true, where that is a failure."""

import importlib
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

from actiond.settings import Settings
from benchmarks.data import DATA

hypothesis_settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis_settings.load_profile("quick")


def missing(what):
    if os.environ.get("CI") == "true":
        pytest.fail(f"CI must provide {what}")
    pytest.skip(f"needs {what}", allow_module_level=True)


def need_program(name):
    return shutil.which(name) or missing(f"the {name} program")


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

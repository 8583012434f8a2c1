import subprocess
import sys

import pytest

from actiond.core.errors import ConflictError
from actiond.models.cards import shipped_cards
from actiond.models.catalog import Catalog

pytestmark = pytest.mark.anyio


def card(version):
    return shipped_cards()["everyday"].model_copy(update={"name": "mine", "version": version, "weights": version})


async def test_an_older_fit_cannot_replace_a_newer_one_or_bring_back_a_removed_model(services):
    catalog, own = services.catalog, services.catalog.own
    await catalog.add(card("first"), b"first")
    older, newer, late = [await own.begin_fit("mine") for _ in range(3)]
    await own.finish_fit(newer, card("newer"), b"newer")
    with pytest.raises(ConflictError):
        await own.finish_fit(older, card("older"), b"older")
    assert await catalog.weights(await catalog.card("mine")) == b"newer"
    assert len(await services.blobs.names("weights")) == 1
    await catalog.remove("mine")
    with pytest.raises(ConflictError):
        await own.finish_fit(late, card("late"), b"late")
    assert await catalog.find("mine") is None and not await services.blobs.names("weights")


async def test_a_shipped_model_needs_no_data_folder(settings):
    assert (await Catalog(settings).card("vtn")).name == "vtn" and not settings.data_dir.exists()


def test_the_command_line_starts_without_the_database():
    code = "import sys, actiond.cli; sys.exit('sqlalchemy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

from functools import cache

import pytest

from actiond.models.fetch import fetch
from actiond.models.resnet.imagenet import FILE, SOURCES


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    """Gives the path of a backbone's ImageNet weights."""
    return cache(lambda backbone: fetch(SOURCES[backbone], folder=None, scratch=tmp_path_factory.mktemp("hub"))[FILE])

"""Named labels in this process, and the phrases that they are fitted and tested on."""

import asyncio
import tomllib
from pathlib import Path

from harness.data import DATA

PHRASES = tomllib.loads(Path(__file__).with_name("names.toml").read_text("utf-8"))
LANGUAGES = ("English", "Spanish", "German", "Chinese")


def translated(label, language):
    """A label of JHMDB or ucf18."""
    return [label, *PHRASES["translations"][label]][LANGUAGES.index(language)]


def calm_cameras(split):
    """Pairs of a file of `calm` and its kind of scenery."""
    sceneries = PHRASES["cameras"][split]
    return [(path, sceneries[path.stem]) for path in sorted(DATA.glob("calm/*/*")) if path.stem in sceneries]


async def at_once(work):
    """Stands in for the inference pool."""
    return work()


def read_all(reader, labels):
    async def read():
        return [await reader.read(label, at_once) for label in labels]

    return asyncio.run(read())
